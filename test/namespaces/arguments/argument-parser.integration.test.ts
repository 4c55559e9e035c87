import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { startProxy } from "../../support/vitrine.ts";

const buildRangeSchema = (operator) => ({ type: "object", properties: { [operator]: { type: "integer" } } });
const SPEC = buildSpec({
  "/invoices": {
    parameters: [
      buildQueryParameter("n", "integer"),
      buildQueryParameter("amount", "number"),
      buildQueryParameter("text"),
      buildQueryParameter("code", { type: "string", pattern: "^\\d+$" }),
      buildQueryParameter("ids", { type: "array", items: { type: "integer" } }),
      buildQueryParameter("__proto__"),
      buildQueryParameter("constructor"),
      buildQueryParameter(
        "range",
        { anyOf: [buildRangeSchema("gt"), buildRangeSchema("l.t")] },
        { style: "deepObject" },
      ),
    ],
  },
});

test.each([
  ["{}", ""],
  ['{"n": 9007199254740993, "amount": 12345678901234567.89}', "n=9007199254740993&amount=12345678901234567.89"],
  ['{"n": "9007199254740993", "amount": "1.10"}', "n=9007199254740993&amount=1.10"],
  ['{"text": "007", "n": null}', "text=007"],
  ['{"text": 12345678901234567890}', "text=12345678901234567890"],
  ['{"ids": "12"}', "ids=12"],
  ['{"__proto__": "a", "constructor_": "b"}', "__proto__=a&constructor=b"],
  ['{"range": {"l_t": "5"}}', "range[l.t]=5"],
])("sends the arguments %s as the query %j", async (argumentsJson, expectedQuery) => {
  const { api, call } = await startProxy(SPEC, () => []);
  const { failed, text } = await call("invoices.list", argumentsJson);
  expect(failed, text).toBe(false);
  expect(decodeURIComponent(api.requests[0].query.toString())).toBe(expectedQuery);
});

test.each([
  ["an unknown name", '{"amout": 1}', "unknownArgument", /"amout".*"amount"/],
  [
    "a fraction that a double would round to an integer",
    '{"n": 9007199254740993.5}',
    "invalidArgument",
    /"n".*integer/,
  ],
  [
    "two aliases of one argument",
    '{"constructor": "a", "constructor_": "b"}',
    "conflictingArguments",
    /"constructor_"/,
  ],
  ["two aliases of one nested property", '{"range": {"l_t": 1, "l.t": 2}}', "conflictingArguments", /"l_t"/],
  ["a string too long for its pattern", `{"code": "${"1".repeat(9000)}"}`, "argumentTooLong", /"code".*9000.*8 KiB/],
])("rejects %s without sending a request", async (_, argumentsJson, errorCode, textPattern) => {
  const { api, call } = await startProxy(SPEC, () => []);
  expect(await call("invoices.list", argumentsJson)).toMatchObject({
    errorCode,
    text: expect.stringMatching(textPattern),
  });
  expect(api.requests).toEqual([]);
});
