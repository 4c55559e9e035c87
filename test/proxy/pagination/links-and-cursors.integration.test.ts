import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeCursor, encodeCursor } from "../../../src/tools/endpoint/cursor.ts";
import { buildQueryParameter, buildSpec, startApi } from "../../support/api.ts";
import { COMMON_CONVENTIONS } from "../../support/pagination/conventions.ts";
import { buildRows, startPaginatedProxy } from "../../support/pagination/list-client.ts";
import { startProxy, startVitrine } from "../../support/vitrine.ts";

const spec = buildSpec({ "/things": { parameters: [buildQueryParameter("state")] }, "/salaries": {} });
const buildErrorMatcher = (errorCode, name) => ({ errorCode, text: expect.stringContaining(name) });
const createTwoPageHandler = (nextLink) => (request) =>
  request.query.has("o") ? { data: buildRows(2, 4), next: null } : { data: buildRows(3), next: nextLink };

test("never sends the credential to another host that a next link names", async () => {
  const otherApi = await startApi(() => []);
  const { call, api } = await startProxy(spec, createTwoPageHandler(`${otherApi.url}/things?o=3`));
  expect((await call("things.list", { _rows: 9 })).data).toMatchObject({
    complete: true,
    items: buildRows(3).concat(buildRows(2, 4)),
  });
  expect(otherApi.requests).toEqual([]);
  expect(api.requests.map(({ url }) => url)).toEqual(["/things", "/things?o=3"]);
});

test.each(["/salaries?o=3", "/things/../salaries?o=3", "/things/1/delete?o=3"])(
  "does not follow a next link to %s",
  async (nextLink) => {
    const { call, api } = await startProxy(spec, createTwoPageHandler(nextLink));
    expect((await call("things.list", { _rows: 9 })).data).toMatchObject({
      complete: false,
      next: null,
      note: expect.any(String),
    });
    expect(new Set(api.requests.map(({ path }) => path))).toEqual(new Set(["/things"]));
  },
);

test("does not let a next link change the operator's parameters or the caller's filters", async () => {
  const api = await startApi(createTwoPageHandler("/things?o=3&Company=other&_method=DELETE&state=all"));
  const { call } = await startVitrine({ spec, upstream: { url: `${api.url}?company=acme` } });
  await call("things.list", { _rows: 9, state: "open" });
  expect(api.requests[1].url).toBe("/things?state=open&o=3&company=acme");
});

test("resumes from a cursor on another replica, with the same filters and fields", async () => {
  const convention = COMMON_CONVENTIONS["Hydra with its prefix"];
  const parameters = [...convention.parameters, buildQueryParameter("above", "number")];
  const firstReplica = await startPaginatedProxy(
    { ...convention, parameters },
    { rows: buildRows(15), maxPageSize: 10 },
  );
  const secondReplica = await startVitrine({
    spec: buildSpec({ "/things": { parameters } }),
    upstream: { url: firstReplica.api.url },
  });
  const { next } = (await firstReplica.call("things.list", '{"above":12345678901234567.89,"_fields":["id"]}')).data;

  expect((await secondReplica.call("things.list", { _cursor: next })).data.items).toEqual(
    buildRows(5, 11).map(({ id }) => ({ id })),
  );
  expect(firstReplica.api.requests.at(-1).query.get("above")).toBe("12345678901234567.89");
  expect(await secondReplica.call("things.list", { _cursor: next, above: 1 })).toMatchObject(
    buildErrorMatcher("conflictingArguments", '"above"'),
  );
});

test("rejects a cursor issued for another caller, tenant or tool", async () => {
  const { call, api } = await startProxy(spec, createTwoPageHandler("/things?o=3"));
  const _cursor = (await call("things.list")).data.next;
  for (const options of [{ token: "another" }, { headers: { instance: "another" } }]) {
    expect(await call("things.list", { _cursor }, options)).toMatchObject(
      buildErrorMatcher("invalidCursor", '"_cursor"'),
    );
  }
  expect(await call("salaries.list", { _cursor })).toMatchObject(buildErrorMatcher("invalidCursor", "things.list"));
  expect(api.requests).toHaveLength(1);
});

test("validates the arguments and the pointer of a cursor that the caller has modified", async () => {
  const api = await startApi(createTwoPageHandler("/things?o=3"));
  const { call, service } = await startVitrine({ spec, upstream: { url: `${api.url}?company=acme` } });
  const caller = await service.access.identifyCaller({ authorization: "Bearer test-token" });
  const { fingerprint } = service.profiles.all[0].api.upstream.target;
  const cursor = decodeCursor((await call("things.list")).data.next, "things.list", caller, fingerprint);
  const callWithModifiedCursor = (changes) =>
    call("things.list", { _cursor: encodeCursor({ ...cursor, ...changes }, caller, fingerprint) });
  const callWithPointerQuery = (...query) =>
    callWithModifiedCursor({ state: { ...cursor.state, nextPointers: [{ style: "link", query }] } });

  expect(await callWithModifiedCursor({ args: { secret: 1 } })).toMatchObject(
    buildErrorMatcher("unknownArgument", '"secret"'),
  );
  expect((await callWithPointerQuery(["o", "3&company=other"])).errorCode).toBe("invalidCursor");
  expect((await callWithPointerQuery(["o", "3 HTTP/1.1\r\n"])).errorCode).toBe("invalidCursor");
  expect(api.requests).toHaveLength(1);
  await callWithPointerQuery(["o", "3"], ["c%6Fmpany", "other"]);
  expect(api.requests[1].url).toBe("/things?o=3&company=acme");
});

test("rejects a cursor with any copying error", async () => {
  const { call, api } = await startProxy(spec, createTwoPageHandler("/things?o=3"));
  const { next } = (await call("things.list")).data;
  const editArbitrary = fc.tuple(fc.nat(next.length - 1), fc.nat(3), fc.string({ maxLength: 3 }));
  await fc.assert(
    fc.asyncProperty(editArbitrary, async ([index, deletedLength, insertedText]) => {
      const _cursor = next.slice(0, index) + insertedText + next.slice(index + deletedLength);
      fc.pre(_cursor !== next);
      expect(await call("things.list", { _cursor })).toMatchObject(buildErrorMatcher("invalidCursor", '"_cursor"'));
    }),
    { seed: 2027, numRuns: 60 },
  );
  expect(api.requests).toHaveLength(1);
});
