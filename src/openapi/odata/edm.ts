/** The primitive types of OData's Entity Data Model (EDM): inferring one from a schema, and formatting its literals. */
import type { RefResolver } from "../model.ts";
import { getComposedSchemas } from "../schema-fields.ts";
import type { ODataVersion } from "./model.ts";

const EDM_TYPE_BY_FORMAT = new Map([
  ["uuid", "Edm.Guid"],
  ["guid", "Edm.Guid"],
  ["decimal", "Edm.Decimal"],
  ["int64", "Edm.Int64"],
  ["double", "Edm.Double"],
  ["float", "Edm.Single"],
  ["duration", "Edm.Duration"],
  ["base64url", "Edm.Binary"],
  ["byte", "Edm.Binary"],
]);
const EDM_TYPE_BY_JSON_TYPE = new Map([
  ["integer", "Edm.Int32"],
  ["number", "Edm.Double"],
  ["boolean", "Edm.Boolean"],
  ["string", "Edm.String"],
]);

/**
 * Returns the type of `schema`, such as `Edm.Decimal` or an enumeration's qualified name, or `undefined` if it is not
 * a scalar. A schema translated from `$metadata` declares the type in `x-edm-type`. For any other schema it is
 * inferred from `type`, `format` and `example`.
 */
export function inferEdmType(schema: unknown, resolveRef: RefResolver, version: ODataVersion): string | undefined {
  const schemas = getComposedSchemas(schema, resolveRef);
  const getKeywordValues = (keyword: string): string[] =>
    schemas.flatMap((subschema) => subschema[keyword] ?? []).map(String);
  const [declaredType] = getKeywordValues("x-edm-type");
  if (declaredType) return declaredType;
  const formats = getKeywordValues("format");
  const jsonTypes = getKeywordValues("type");
  const [example = ""] = getKeywordValues("example");
  if (jsonTypes.includes("array") || jsonTypes.includes("object")) return undefined;
  // OData 2 serializes a date as `/Date(1769817600000)/`, or with an offset as `/Date(1769817600000+0060)/`.
  if (example.startsWith("/Date(")) return /\d[+-]/.test(example) ? "Edm.DateTimeOffset" : "Edm.DateTime";
  if (formats.includes("date-time")) return version === 4 ? "Edm.DateTimeOffset" : "Edm.DateTime";
  if (formats.includes("date")) return version === 4 ? "Edm.Date" : "Edm.DateTime";
  if (formats.includes("time") || /^PT\d+H/.test(example)) return version === 4 ? "Edm.TimeOfDay" : "Edm.Time";
  return [
    ...formats.map((format) => EDM_TYPE_BY_FORMAT.get(format)),
    ...jsonTypes.map((jsonType) => EDM_TYPE_BY_JSON_TYPE.get(jsonType)),
  ].find(Boolean);
}

interface EdmLiteralSyntax {
  pattern: RegExp;
  example: string;
  /** Before OData 4, a literal marks its type with a prefix (`guid'…'`) or a suffix (`12L`). */
  prefix?: string;
  suffix?: string;
}

const DATE_PATTERN_SOURCE = String.raw`\d{4}-\d\d-\d\d`;
const TIME_PATTERN_SOURCE = String.raw`\d\d:\d\d(:\d\d(\.\d+)?)?`;
const INTEGER_SYNTAX: EdmLiteralSyntax = { pattern: /^-?\d+$/, example: "12" };
const FLOAT_SYNTAX: EdmLiteralSyntax = { pattern: /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i, example: "12.5" };
const DURATION_SYNTAX: EdmLiteralSyntax = {
  pattern: /^-?P(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?$/,
  example: "PT13H20M",
  prefix: "time",
};

const LITERAL_SYNTAX_BY_EDM_TYPE: Record<string, EdmLiteralSyntax> = {
  "Edm.Boolean": { pattern: /^(true|false)$/, example: "true" },
  "Edm.Byte": INTEGER_SYNTAX,
  "Edm.SByte": INTEGER_SYNTAX,
  "Edm.Int16": INTEGER_SYNTAX,
  "Edm.Int32": INTEGER_SYNTAX,
  "Edm.Int64": { ...INTEGER_SYNTAX, suffix: "L" },
  "Edm.Decimal": { pattern: /^-?\d+(\.\d+)?$/, example: "12.50", suffix: "M" },
  "Edm.Double": FLOAT_SYNTAX,
  "Edm.Single": { ...FLOAT_SYNTAX, suffix: "f" },
  "Edm.Guid": {
    pattern: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i,
    example: "01234567-89ab-cdef-0123-456789abcdef",
    prefix: "guid",
  },
  "Edm.Date": { pattern: new RegExp(`^${DATE_PATTERN_SOURCE}$`), example: "2026-01-31" },
  "Edm.TimeOfDay": { pattern: new RegExp(`^${TIME_PATTERN_SOURCE}$`), example: "13:20:00" },
  "Edm.DateTime": {
    pattern: new RegExp(`^${DATE_PATTERN_SOURCE}T${TIME_PATTERN_SOURCE}$`),
    example: "2026-01-31T13:20:00",
    prefix: "datetime",
  },
  "Edm.DateTimeOffset": {
    pattern: new RegExp(String.raw`^${DATE_PATTERN_SOURCE}T${TIME_PATTERN_SOURCE}(Z|[+-]\d\d:\d\d)$`),
    example: "2026-01-31T13:20:00Z",
    prefix: "datetimeoffset",
  },
  "Edm.Time": DURATION_SYNTAX,
  "Edm.Duration": DURATION_SYNTAX,
  "Edm.Binary": { pattern: /^[\w+/-]*={0,2}$/, example: "T0RhdGE", prefix: "binary" },
};

/**
 * Formats `value` as a literal of `edmType`, for a key predicate or `$filter`. The result is not percent-encoded.
 * Returns `undefined` if `value` is not valid for that type.
 */
export function formatODataLiteral(value: string, edmType: string, version: ODataVersion): string | undefined {
  const syntax = Object.hasOwn(LITERAL_SYNTAX_BY_EDM_TYPE, edmType) ? LITERAL_SYNTAX_BY_EDM_TYPE[edmType] : undefined;
  if (!syntax) {
    const stringLiteral = `'${value.replaceAll("'", "''")}'`;
    // OData 4 prefixes an enumeration member with its type: `Sales.Side'Debit'`.
    const needsTypePrefix = version === 4 && !edmType.startsWith("Edm.") && /^[\w.]+$/.test(edmType);
    return needsTypePrefix ? edmType + stringLiteral : stringLiteral;
  }
  const text = edmType.startsWith("Edm.DateTime") ? normalizeDateTime(value, edmType) : value;
  if (!syntax.pattern.test(text)) return undefined;
  if (edmType === "Edm.Binary") return `binary'${version === 4 ? text : Buffer.from(text, "base64").toString("hex")}'`;
  if (version === 4) return syntax === DURATION_SYNTAX ? `duration'${text}'` : text;
  return syntax.prefix ? `${syntax.prefix}'${text}'` : text + (syntax.suffix ?? "");
}

/** Returns a valid value of `edmType`, for use in an error message. */
export function getEdmExample(edmType: string): string {
  return LITERAL_SYNTAX_BY_EDM_TYPE[edmType]?.example ?? "text";
}

/** Converts a date without a time, or an OData 2 `/Date(…)/` value, to the ISO 8601 form that `edmType` requires. */
function normalizeDateTime(value: string, edmType: string): string {
  const [, epochMs, offsetMinutes = "0"] = /^\/Date\((-?\d{1,15})([+-]\d{1,4})?\)\/$/.exec(value) ?? [];
  // With an offset, some services mean local time and others UTC. The value is left as is, and fails validation.
  if (Number(offsetMinutes) !== 0) return value;
  const isoText = epochMs ? new Date(Number(epochMs)).toISOString().replace(".000", "") : value;
  const dateTime = isoText.length === "YYYY-MM-DD".length ? `${isoText}T00:00:00Z` : isoText;
  return edmType === "Edm.DateTime" ? dateTime.replace(/Z$/, "") : dateTime;
}
