import { expect, test } from "vitest";
import {
  createResponseFingerprint,
  hasStableDifference,
  type ResponseFingerprint,
} from "../../../src/proxy/token-form/response-fingerprint.ts";

function createFingerprint(body: unknown, headers: Record<string, string> = {}): ResponseFingerprint {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return createResponseFingerprint({ status: 200, headers, body: Buffer.from(text) }, "secret");
}

test.each<[string, unknown[], boolean]>([
  [
    "a total",
    [
      { count: 9, rows: [1] },
      { count: 4, rows: [1] },
      { count: 9, rows: [1] },
    ],
    true,
  ],
  ["a private field", [[{ id: 1, cost: 2 }], [{ id: 1 }], [{ id: 1, cost: 2 }]], true],
  [
    "rows with a nonce",
    [
      { n: 1, timeEntries: [1, 2] },
      { n: 2, timeEntries: [1] },
      { n: 3, timeEntries: [1, 2] },
    ],
    true,
  ],
  ["a CSV row", ["id\n1", "id\n1\n2", "id\n1"], true],
  [
    "a nonce",
    [
      { n: 1, rows: [1] },
      { n: 2, rows: [1] },
      { n: 3, rows: [1] },
    ],
    false,
  ],
  ["a duration that repeats by chance", [{ tookMs: 3 }, { tookMs: 4 }, { tookMs: 3 }], false],
  [
    "the order of rows",
    [
      [1, 2],
      [2, 1],
      [1, 2],
    ],
    false,
  ],
  ["a row that was just added", [[1], [1, 2], [1, 2]], false],
  ["an echo of the header", [{ auth: "Bearer secret" }, { auth: null }, { auth: "Bearer secret" }], false],
  ["a time in XML", ["<a><t>1</t></a>", "<a><t>2</t></a>", "<a><t>3</t></a>"], false],
])("decides whether responses that differ by %s show different views", (_, [before, middle, after], expected) => {
  expect(hasStableDifference(createFingerprint(before), createFingerprint(middle), createFingerprint(after))).toBe(
    expected,
  );
});

test.each([
  ["x-total-count", true],
  ["x-request-id", false],
])("decides whether a different %s header shows a different view", (name, expected) => {
  const outer = createFingerprint([1], { [name]: "9" });
  expect(hasStableDifference(outer, createFingerprint([1], { [name]: "4" }), outer)).toBe(expected);
});

test.each([
  [{ error: { text: "No" } }, true],
  [{ success: false }, true],
  [{ status: "error", message: "No" }, true],
  [{ errcode: 40001 }, true],
  [{ statusCode: 401 }, true],
  [{ message: "Invalid API key" }, true],
  [{ error: false, errors: [], errcode: 0, errmsg: "ok", rows: [] }, false],
  [{ id: 1, status: "failed" }, false],
  [{ status: "error", rows: [1] }, false],
])("decides whether the body %j of a 200 is an error report", (body, expected) => {
  expect(createFingerprint(body).isErrorBody).toBe(expected);
});
