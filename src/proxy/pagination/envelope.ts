/** Splits one response of a list into its rows and its other fields. */
import type { IncomingHttpHeaders } from "node:http";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import {
  type EnvelopeField,
  type EnvelopeFieldRole,
  normalizeEnvelopeFieldName,
} from "../../namespaces/pagination/field-roles.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import { findRowArrayField, isConventionalRowsPath, isRowCountField } from "../../namespaces/pagination/row-array.ts";
import { extractResponseFields, type ResponseField, UNSIGNED_INTEGER_PATTERN } from "./envelope-fields.ts";
import { convertKeyedRows } from "./keyed-rows.ts";
import { findTupleHeader, type TupleHeader } from "./tuple-header.ts";

export interface Envelope {
  json: JsonText;
  rows: Span[];
  /** All fields but the row array, including pagination headers. */
  fields: ResponseField[];
  /** The column names, if the rows are tuples that have them. */
  header?: TupleHeader;
  /** The response holds its rows in an object, and `json` is a copy that has them in an array. */
  isConverted?: boolean;
}

/**
 * Matches the `name=value` pairs that an empty list without a row array may have: metadata with any value, and a status
 * that reports success. Any other field, such as a `message`, may be an error that was sent with status 200.
 */
const EMPTY_LIST_FIELD_PATTERN =
  /^(object|kind|type|url|.*id|etag|took|\w*(time|date|sync|version|estimate)\w*)=|^(status|success|ok|code|message)=(ok|success|true|200)$/i;
const PARTIAL_RESULT_FLAG_PATTERN = /^((is)?(partial|incomplete)(results?|data)?|timedout)$/;

/** Returns the envelope of a response, or `undefined` if the response is not a list. */
export function parseEnvelope(
  json: JsonText,
  headers: IncomingHttpHeaders,
  plan: PaginationPlan,
): Envelope | undefined {
  const rootType = json.getType(json.root);
  if (rootType !== "array" && rootType !== "object") return undefined;
  const fields = extractResponseFields(json, headers, plan);
  if (rootType === "array") return createEnvelope(json, json.root, fields);

  const rowsField = selectRowsField(fields, plan);
  const converted = convertKeyedRows(json, fields, rowsField?.type === "array" ? rowsField : undefined, plan);
  if (converted) {
    const envelope = parseEnvelope(converted.json, headers, {
      ...plan,
      rowsPathOverride: converted.rowsPath.join("."),
    });
    return envelope && { ...envelope, isConverted: true };
  }
  if (!rowsField?.span || rowsField.type !== "array")
    return isEmptyListWithoutArray(json, fields, plan) ? { json, rows: [], fields } : undefined;
  const otherFields = fields.filter((field) => field !== rowsField);
  if (plan.totalPathOverride === undefined)
    for (const field of otherFields) field.role ??= inferRowCountRole(field, rowsField);
  return createEnvelope(json, rowsField.span, otherFields);
}

/** Creates the envelope of the rows in `rowArray`. A header row becomes the field `columns`. */
function createEnvelope(json: JsonText, rowArray: Span, fields: ResponseField[]): Envelope {
  const rows = json.getElements(rowArray);
  const header = findTupleHeader(json, rows, fields);
  if (!header?.headerRow) return { json, rows, fields, header };
  const headerField: ResponseField = { path: ["columns"], type: "array", text: "", span: header.headerRow };
  return { json, rows: rows.slice(1), fields: [...fields, headerField], header };
}

/** Returns the field that the operator names, or else the array that the spec declares, or else a detected array. */
function selectRowsField(fields: ResponseField[], plan: PaginationPlan): ResponseField | undefined {
  const rowsPath = plan.rowsPathOverride ?? plan.declaredRowsPath?.join(".");
  const declaredField = fields.find(({ path }) => path.join(".") === rowsPath);
  return declaredField?.type === "array" || plan.rowsPathOverride ? declaredField : findRowArrayField(fields, plan);
}

/** Some APIs omit the row array of an empty list, or set it to null. */
function isEmptyListWithoutArray(json: JsonText, fields: ResponseField[], plan: PaginationPlan): boolean {
  const hasOnlyMetadata = fields.every(
    ({ role, path, span, text }) =>
      role ||
      !span ||
      json.isEmpty(span) ||
      EMPTY_LIST_FIELD_PATTERN.test(`${normalizeEnvelopeFieldName(path.at(-1) as string)}=${text}`),
  );
  const isListExpected =
    plan.isPaginated ||
    plan.declaredRowsPath !== undefined ||
    plan.rowsPathOverride !== undefined ||
    fields.some(({ role }) => role === "self") ||
    fields.some(
      ({ path, type, text }) =>
        (type === "object" || type === "string") && text === "" && isConventionalRowsPath(path, plan.pathNouns),
    );
  return hasOnlyMetadata && isListExpected && !hasReportedError(json, fields);
}

/** Returns `count` for an integer `field` that is named after `rowsField`, as `total_invoices` is after `invoices`. */
function inferRowCountRole(field: ResponseField, rowsField: EnvelopeField): EnvelopeFieldRole | undefined {
  if (field.type !== "number" || !UNSIGNED_INTEGER_PATTERN.test(field.text)) return undefined;
  return isRowCountField(field, rowsField) ? "count" : undefined;
}

/** Whether a response with a success status reports an error or a partial result, at the top level or in `meta`. */
export function hasReportedError(json: JsonText, fields: readonly ResponseField[]): boolean {
  return fields.some(({ path, text, span }) => {
    const isInMeta = path[0] === "meta" && path.length > 1;
    const name = normalizeEnvelopeFieldName(path[isInMeta ? 1 : 0] as string);
    if (name === "error" || name === "errors")
      return span !== undefined && !json.isEmpty(span) && text !== "false" && text !== "0";
    if (PARTIAL_RESULT_FLAG_PATTERN.test(name)) return text === "true";
    // `meta.status` may echo the caller's own filter.
    if (isInMeta) return false;
    if (name === "ok" || name === "success") return text === "false";
    return name === "status" && /^(error|fail)/i.test(text);
  });
}

export function findFieldsByRole(envelope: Envelope, role: EnvelopeFieldRole): ResponseField[] {
  return envelope.fields.filter((field) => field.role === role);
}

/** Returns the numeric value of the first field that has `role`. */
export function getNumberByRole(envelope: Envelope, role: EnvelopeFieldRole): number | undefined {
  const firstField = envelope.fields.find((field) => field.role === role);
  return firstField && Number(firstField.text);
}
