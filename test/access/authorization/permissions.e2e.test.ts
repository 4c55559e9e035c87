import { expect, test } from "vitest";
import { startApi } from "../../support/api.ts";
import { runCli } from "../../support/cli.ts";
import { createTempDirectory } from "../../support/files.ts";
import {
  handleMultiUserRequest,
  IDENTITY_SETTINGS,
  MULTI_USER_API_SPEC,
  ROLES,
  readJsonLines,
} from "../../support/multi-user-api.ts";

test("the command line applies roles and VITRINE_AGENT_ID, and warns of a pattern that matches no tool", async () => {
  const api = await startApi(handleMultiUserRequest);
  const settings = {
    spec: "api.json",
    upstream: { url: api.url },
    audit: { path: "log" },
    identity: IDENTITY_SETTINGS,
    roles: { ...ROLES, typo: ["invoces.*"] },
    agents: { retired: { tools: ["*"], active: false } },
  };
  const cwd = createTempDirectory({ "api.json": MULTI_USER_API_SPEC, "vitrine.json": settings });
  const runCall = (tool, env) => runCli(["call", tool], { cwd, env: { VITRINE_API_KEY: "bob-token", ...env } });
  expect(await runCall("invoices.list")).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/roles\.typo.*invoces\.\*/),
  });
  expect(await runCall("salaries.list")).toMatchObject({ code: 1, stderr: expect.stringContaining('role "clerk"') });
  expect(await runCall("invoices.list", { VITRINE_AGENT_ID: "retired" })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/"retired".*403/),
  });
  expect(readJsonLines(`${cwd}/log`).map(({ outcome }) => outcome)).toEqual(["ok", "denied", "denied"]);
});
