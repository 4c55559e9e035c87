import { createRequire } from "node:module";
import type { Ajv2020, ErrorObject, Options, ValidateFunction } from "ajv/dist/2020.js";
import type { DefinedFormats } from "ajv-formats/dist/formats.js";
import { formatSuggestion } from "../text/suggestions.ts";
import { truncateText } from "../text/words.ts";
import type { JsonObject } from "./lossless.ts";

let ajv: Ajv2020 | undefined;
/** Like Ajv, this retains every validator. Schemas come only from specs, so callers cannot add entries. */
const validatorsBySchemaJson = new Map<string, ValidateFunction>();

/**
 * Creates an Ajv instance, with `options` overriding the defaults. Ajv is loaded here, on first use, because listing
 * tools does not need it.
 */
export function createAjv(options?: Options): Ajv2020 {
  const require = createRequire(import.meta.url);
  const ajvModule: { Ajv2020: typeof Ajv2020 } = require("ajv/dist/2020.js");
  const formats: DefinedFormats = require("ajv-formats/dist/formats.js").fullFormats;
  const isDate = (formats.date as { validate: (text: string) => boolean }).validate;
  return new ajvModule.Ajv2020({
    strict: false,
    meta: false,
    validateSchema: false,
    addUsedSchema: false,
    ownProperties: true,
    verbose: true,
    logger: false,
    // For schemas with a few arguments, optimizing the generated code takes longer than it saves.
    code: { optimize: false },
    // Only date formats are validated. APIs silently ignore a date filter that they cannot parse, and specs often
    // misuse the other formats.
    formats: {
      date: isDate,
      "date-time": (text) => isDate(text.slice(0, 10)) && OPTIONAL_TIME_PATTERN.test(text.slice(10)),
    },
    ...options,
  });
}

/** Matches an empty string, or `Thh:mm` with optional seconds, fraction and UTC offset. A space may replace the `T`. */
const OPTIONAL_TIME_PATTERN =
  /^([T ]([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?(Z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)?)?$/i;

/** Compiles `schema`. Equal schemas share one validator, across tools, profiles and reloads of the settings. */
export function compileSchema(schema: JsonObject): ValidateFunction {
  ajv ??= createAjv();
  const schemaJson = JSON.stringify(schema);
  const validator = validatorsBySchemaJson.get(schemaJson) ?? ajv.compile(schema);
  validatorsBySchemaJson.set(schemaJson, validator);
  return validator;
}

/** Returns the decoded segments of the JSON Pointer to the value that caused `error`. */
export function getSchemaErrorPath(error: ErrorObject): string[] {
  return error.instancePath
    .split("/")
    .slice(1)
    .map((segment) => segment.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/**
 * Selects from `errors` the one for the union branch that the value matched most closely. The deepest path wins, and at
 * equal depth any error is preferred to a type mismatch.
 */
export function selectBestSchemaError(errors: readonly ErrorObject[]): ErrorObject {
  const getSpecificity = (error: ErrorObject): number =>
    getSchemaErrorPath(error).length * 2 + Number(!/^(type|const|anyOf)$/.test(error.keyword));
  return errors.reduce((bestError, error) => (getSpecificity(error) > getSpecificity(bestError) ? error : bestError));
}

/** Formats `error` as the predicate of a sentence whose subject is the value's name, such as `must be integer.` */
export function formatSchemaError(error: ErrorObject): string {
  if (error.keyword === "enum") {
    const allowedValues = (error.params.allowedValues as unknown[]).map(String);
    return `must be one of: ${truncateText(allowedValues.join(", "), 600)}.${formatSuggestion(String(error.data), allowedValues)}`;
  }
  if (error.keyword === "const") return `must be ${JSON.stringify(error.params.allowedValue)}.`;
  if (error.keyword !== "format") return `${error.message}.`;
  return `must be a valid date such as 2026-01-31${error.params.format === "date" ? "" : " or 2026-01-31T09:30:00+01:00"}.`;
}
