/** Decides which endpoints are read as reports, and where a response has its rows. Specs and responses share the rules. */

import { isSameNoun, normalizeName } from "../../core/text/words.ts";
import type { Endpoint } from "../../namespaces/endpoint.ts";
import { extractPathNouns, isMetadataPath, isRowArrayName } from "../../namespaces/pagination/row-array.ts";
import { isJsonMediaType } from "../../openapi/operation-object.ts";
import { CSV_MEDIA_TYPE_PATTERN } from "../../proxy/response/text-masking.ts";
import { isObjectArraySchema, type SqlValueSchema } from "./row-schema.ts";

/** A field of an object in a response or in its schema. `records` is an array of objects, or an empty array. */
export interface LayoutField {
  name: string;
  type: "object" | "records" | "other";
  /** For `records`, the field names of one record, if any is known. */
  itemFieldNames?: string[];
}

const REPORT_NOUN_PATTERN = /^(reports?|reporting)$/i;
const REPORT_LIST_PATH_PATTERN = /^[^{}]*\/reports?\/[^{}]+$/i;
const WRAPPER_NAME_PATTERN = /^(data|d|results?|response|payload|report)$/i;
const LINES_NAME_PATTERN = /^(\w*lines|accounts|balances|details|lineitems)$/;
const SUMMARY_NAME_PATTERN = /^((sub|grand)?totals?|summary|summaries|fields|periods|notes)$/;
/** The fields of an envelope that say nothing about its content. */
const ENVELOPE_NAME_PATTERN = /^(id|providername|datetimeutc|requestid|timestamp|pagination|odatacontext)$/;

/** Returns whether the path of `endpoint` has a segment such as `reports`. */
export function hasReportPath({ operation }: Endpoint): boolean {
  return extractPathNouns(operation.path).some((noun) => REPORT_NOUN_PATTERN.test(noun));
}

export function declaresCsv({ operation }: Endpoint): boolean {
  return operation.mediaTypes.some((type) => CSV_MEDIA_TYPE_PATTERN.test(type));
}

/** Returns whether the response of `endpoint` may be JSON or CSV, as opposed to a file such as a PDF. */
export function canReturnRows(endpoint: Endpoint): boolean {
  const { mediaTypes } = endpoint.operation;
  return (
    mediaTypes.length === 0 ||
    declaresCsv(endpoint) ||
    mediaTypes.some((type) => isJsonMediaType(type) || type === "*/*")
  );
}

/** Returns whether `endpoint` is anything but a plain list: a record, a document, or a list with totals among its rows. */
export function isReportEndpoint(endpoint: Endpoint): boolean {
  const { kind, operation } = endpoint;
  return kind !== "list" || (REPORT_LIST_PATH_PATTERN.test(operation.path) && !endpoint.odata);
}

/** Returns the field that wraps the content of an object with `fields`, as `data` or `Reports` does. */
export function findWrapperField(fields: LayoutField[], endpoint: Endpoint): LayoutField | undefined {
  const nouns = extractPathNouns(endpoint.operation.path);
  const isReport = hasReportPath(endpoint);
  const contentFields = fields.filter(
    ({ name }) => !isMetadataPath([name]) && !ENVELOPE_NAME_PATTERN.test(normalizeName(name)),
  );
  if (!isReport && contentFields.length > 1) return undefined;
  if (contentFields.filter(({ type }) => type !== "other").length > 1) return undefined;
  return contentFields.find(({ name, type }) => {
    const isNoun = nouns.some((noun) => isSameNoun(noun, name));
    if (type === "object") return isNoun || WRAPPER_NAME_PATTERN.test(name);
    return type === "records" && (isReport ? /^reports$/i.test(name) : isNoun || WRAPPER_NAME_PATTERN.test(name));
  });
}

/**
 * Returns the arrays that have the rows of an object with `fields`. Several arrays are the sections of one table. None
 * means that the object itself is the row.
 */
export function findLineFields(fields: LayoutField[], endpoint: Endpoint): LayoutField[] {
  const isReport = hasReportPath(endpoint);
  const isRecord = endpoint.kind === "get" || fields.some(({ name }) => /^@?id$/i.test(name));
  const arrays = fields.filter(
    ({ name, type }) =>
      type === "records" && !isMetadataPath([name]) && !SUMMARY_NAME_PATTERN.test(normalizeName(name)),
  );
  const namedArrays = arrays.filter(({ name }) => isRowArrayName(name) || LINES_NAME_PATTERN.test(normalizeName(name)));
  if (isRecord && !(isReport && namedArrays.length === 1)) return [];
  if (namedArrays.length === 1) return namedArrays;
  const shapes = new Set(arrays.flatMap(({ itemFieldNames }) => itemFieldNames?.toSorted().join() ?? []));
  return isReport && shapes.size <= 1 ? arrays : [];
}

/** Returns the schema of one row, given the `schema` of a response. It has no fields if only a response can show them. */
export function buildReportRowSchema(schema: SqlValueSchema, endpoint: Endpoint): SqlValueSchema {
  const getContent = (name: string): SqlValueSchema => {
    const fieldSchema = schema.fields?.get(name) ?? { kind: "object" };
    return fieldSchema.items ?? fieldSchema;
  };
  const fields = [...(schema.fields ?? [])].map(([name, fieldSchema]): LayoutField => {
    if (!isObjectArraySchema(fieldSchema)) return { name, type: fieldSchema.fields?.size ? "object" : "other" };
    return { name, type: "records", itemFieldNames: [...(fieldSchema.items?.fields?.keys() ?? [])] };
  });
  const wrapper = findWrapperField(fields, endpoint);
  if (wrapper) return buildReportRowSchema(getContent(wrapper.name), endpoint);
  const [lines] = findLineFields(fields, endpoint);
  const rowsSchema = [...(schema.fields ?? [])].find(([name]) => /^rows$/i.test(name))?.[1];
  const hasCells = rowsSchema && (!lines || lines.itemFieldNames?.some((name) => /^(cells|coldata|rows)$/i.test(name)));
  if (hasCells) return { kind: "object" };
  return lines ? { kind: "object", fields: getContent(lines.name).fields } : schema;
}
