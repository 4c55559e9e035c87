/** fast-check arbitraries for OData literals. */
import fc from "fast-check";
import { createTextArbitrary } from "./fuzzing.ts";

const EDM_TYPE_NAMES = "String Int32 Int64 Decimal Double Boolean Guid Date DateTime DateTimeOffset Duration Binary";
const CORE_VALUES = ["12", "-1.5", "true", "2026-01-31", "/Date(999999999999999)/", "PT1H", "'a'", "guid'", "12L"];
const AFFIX_ARBITRARY = fc.oneof(
  fc.constant(""),
  createTextArbitrary(..."'')(,=/%\n#?&é", " or ").map((text) => text.slice(0, 4)),
);

/** Matches exactly one literal: a quoted string with an optional type prefix, or an unquoted value. */
export const SINGLE_LITERAL_PATTERN = /^(?:[\w.]*'(?:[^']|'')*'|[\w.:+-]+)$/;

/** An arbitrary for `{ value, edmType, version }`, where `value` may have OData or URL syntax at either end. */
export const ODATA_LITERAL_ARBITRARY = fc.record({
  value: fc.tuple(AFFIX_ARBITRARY, fc.constantFrom(...CORE_VALUES), AFFIX_ARBITRARY).map((parts) => parts.join("")),
  edmType: fc.constantFrom(...EDM_TYPE_NAMES.split(" ").map((name) => `Edm.${name}`), "Sales.Status"),
  version: fc.constantFrom(2, 3, 4),
});
