import { expect, test } from "vitest";
import { toQueryErrorWithHints } from "../../../src/sql/worker/error-hints.ts";

const convertError = (message) => toQueryErrorWithHints(new Error(message), {}, new Map());

test.each(["columnTypeMismatch", "invalidFunctionArgument"])("converts a leading marker to the code %s", (code) => {
  expect(convertError(`Invalid Input Error: [vitrine:${code}] Details.`)).toMatchObject({ code, message: "Details." });
});

test.each([
  ["in a quoted value", "Conversion Error: Could not convert string '[vitrine:columnTypeMismatch] ' to INT32"],
  ["with a code that SQL does not raise", "[vitrine:invalidToken] Details."],
])("ignores a marker %s", (_, message) => {
  expect(convertError(message)).toMatchObject({ code: "queryFailed", message });
});
