import { expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { startProxy } from "../../support/vitrine.ts";

const SPEC = buildSpec({ "/jobs/{id}": {}, "/jobs/purge": {}, "/jobs/{id}/delete": {} });

test.each(["purge", "purge.json", "purg%65", "7%2Fdelete"])(
  "a withheld GET cannot be reached through the id %s",
  async (id) => {
    const { api, call } = await startProxy(SPEC, () => ({}));
    expect((await call("jobs.get", { id })).errorCode).toBe("operationNotExposed");
    expect(api.requests).toEqual([]);
  },
);
