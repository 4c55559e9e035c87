/** Selects the array of an envelope that holds the rows. It is used for both schemas and response bodies. */
import { isSameNoun } from "../../core/text/words.ts";
import { type EnvelopeField, type EnvelopeFieldRole, normalizeEnvelopeFieldName } from "./field-roles.ts";

export interface RowArrayHints {
  /** The literal segments of the operation's path, such as `["customers", "invoices"]`. */
  pathNouns: string[];
  /** Whether the operation takes a page, an offset or a cursor. */
  isPaginated: boolean;
}

const ROW_ARRAY_NAME_PATTERN =
  /^(data|items|member|members|results?|values?|objects|records|rows|content|entries|elements|list|hits|docs|edges|nodes|resources|payload|collection)$/;
/** Names, and then name suffixes, of arrays that accompany the rows. */
const AUXILIARY_NAME_PATTERN =
  /^(warnings?|errors?|included|includes|links|messages|notices|facets|aggregations|sort|schemas|columns|cols|headers|columnnames|columnheaders|filters|mapping|curies)$/;
const AUXILIARY_SUFFIX_PATTERN = /(warning|error|message|notice|hint|alert|link|facet|filter|column|field|sort)s?$/;
/** Names of objects that commonly contain the row array. */
const WRAPPER_NAME_PATTERN = /^(d|data|embedded|results?|hits|payload|.*response)$/;
const METADATA_NAME_PATTERN =
  /^(object|kind|url|status|success|ok|code|message|meta|metadata|requestid|etag|majordimension)$/;
const PAGINATION_ROLES: (EnvelopeFieldRole | undefined)[] = [
  "total",
  "pageCount",
  "page",
  "offset",
  "more",
  "last",
  "next",
  "cursor",
];

/**
 * An integer, a date, a month or a quarter, a UUID or a hash, an id with a prefix, such as `cus_9s6X` or `INV-7`, or a
 * random id, such as the push id `-NqA3xk_9fLm2ZtB7cQe`.
 */
const RECORD_KEY_PATTERN =
  /^(\d+(([-/.:T +][QW]?|[QW])\d+)*Z?|[\da-f]{8}-[\da-f-]{27}|(?=.*\d)[\da-f]{12,}|[a-z]{2,8}_(?=\w*\d)[a-zA-Z\d]{6,}|[A-Z]+-\d[\w-]*|-[\w-]{19}|(?=.*\d.*[a-z].*\d)[a-zA-Z\d]{20,28})$/;
const MAX_RECORD_KEY_CHARS = 80;

/** Whether `name` is a conventional name for an array of rows, such as `data` or `items`. */
export function isRowArrayName(name: string): boolean {
  return ROW_ARRAY_NAME_PATTERN.test(normalizeEnvelopeFieldName(name));
}

/** Whether the member name `name` is data, such as a date or an id, as opposed to the name of a field. */
export function isRecordKey(name: string): boolean {
  return name.length <= MAX_RECORD_KEY_CHARS && RECORD_KEY_PATTERN.test(name);
}

/** Whether the member `name` of a map aggregates the other members, as `total` does. */
export function isSummaryKey(name: string): boolean {
  return /^((grand|sub)?totals?|sum|summary|overall)$/.test(normalizeEnvelopeFieldName(name));
}

/** Returns the name of the column for the keys of a map whose records have `fieldNames`. */
export function selectKeyColumnName(fieldNames: string[]): string {
  return fieldNames.some((name) => name.toLowerCase() === "key") ? "_key" : "key";
}

/** Whether `path` is named like the rows of a list: `data`, or the resource, below only known wrappers. */
export function isConventionalRowsPath(path: string[], pathNouns: string[]): boolean {
  const names = path.map(normalizeEnvelopeFieldName);
  return (
    names.every((name) => WRAPPER_NAME_PATTERN.test(name) || isRowArrayName(name) || isPathNoun(name, pathNouns)) &&
    !pathNouns.some((noun) => /^reports?$/i.test(noun))
  );
}

/** Whether `path` leads into metadata, such as `meta`, `included` or `errors`. */
export function isMetadataPath(path: string[]): boolean {
  return path.map(normalizeEnvelopeFieldName).some(isMetadataName);
}

export function hasPaginationFields(fields: readonly EnvelopeField[]): boolean {
  return fields.some(({ role }) => PAGINATION_ROLES.includes(role));
}

/** Returns the entry of `fields` that holds the rows, or `undefined` if `fields` belong to a record or a report. */
export function findRowArrayField<Field extends EnvelopeField>(
  fields: readonly Field[],
  { pathNouns, isPaginated }: RowArrayHints,
): Field | undefined {
  const hasPagination = isPaginated || hasPaginationFields(fields);
  if (!hasPagination && pathNouns.some((noun) => /^reports?$/i.test(noun))) return undefined;
  const arrays = findCandidateArrays(fields, pathNouns, hasPagination);
  const resourceArray = arrays.find((array) => isNamedAfterResource(array, pathNouns));
  const namedArray = resourceArray ?? arrays.find((array) => ROW_ARRAY_NAME_PATTERN.test(getFieldName(array)));
  if (hasPagination) return namedArray ?? selectPaginatedArray(arrays, fields, pathNouns);

  // Without pagination, the array may be part of a record, so there must be little other content.
  const isOnlyArray = arrays.length === 1;
  const rowsField = namedArray ?? (isOnlyArray ? arrays[0] : undefined);
  if (!rowsField || (resourceArray && isOnlyArray)) return rowsField;
  const contentFields = fields.filter(
    (field) => field !== rowsField && (isContentField(field) || (!namedArray && field.role === "ambiguousTotal")),
  );
  const maxContentFieldCount = namedArray && isOnlyArray ? 1 : 0;
  return contentFields.length <= maxContentFieldCount ? rowsField : undefined;
}

/** Returns the arrays that may hold the rows: those at the top level, in a known wrapper or under a path noun. */
function findCandidateArrays<Field extends EnvelopeField>(
  fields: readonly Field[],
  pathNouns: string[],
  hasPagination: boolean,
): Field[] {
  const arrays = fields.filter(
    (field) =>
      field.type === "array" &&
      !field.role &&
      (!AUXILIARY_NAME_PATTERN.test(getFieldName(field)) || isNamedAfterResource(field, pathNouns)),
  );
  const filterByAncestors = (isWrapperName: (name: string) => boolean): Field[] =>
    arrays.filter(({ path }) => path.slice(0, -1).map(normalizeEnvelopeFieldName).every(isWrapperName));
  const candidates = filterByAncestors((name) => WRAPPER_NAME_PATTERN.test(name) || isPathNoun(name, pathNouns));
  // A paginated response must have rows, so any wrapper that is not metadata is accepted.
  return candidates.length === 0 && hasPagination ? filterByAncestors((name) => !isMetadataName(name)) : candidates;
}

/** Selects the rows of a paginated response in which none of `arrays` has a conventional name. */
function selectPaginatedArray<Field extends EnvelopeField>(
  arrays: Field[],
  fields: readonly Field[],
  pathNouns: string[],
): Field | undefined {
  if (arrays.length === 1) return arrays[0];
  const countedArray = arrays.find((array) => fields.some((field) => isRowCountField(field, array)));
  if (countedArray) return countedArray;
  const dataArrays = arrays.filter((array) => !AUXILIARY_SUFFIX_PATTERN.test(getFieldName(array)));
  return dataArrays.length === 1 ? dataArrays[0] : arrays.find((array) => isPathNoun(getFieldName(array), pathNouns));
}

/** Whether `field` is a number that is named after `rowsField`, as `total_invoices` is after `invoices`. */
export function isRowCountField(field: EnvelopeField, rowsField: EnvelopeField): boolean {
  if (field.type !== "number") return false;
  const name = getFieldName(field);
  const noun = name.replace(/^(total|num(berof)?)|(total|count)$/g, "");
  return noun !== name && isSameNoun(noun, getFieldName(rowsField));
}

/** Whether the field is data, as opposed to pagination or other list metadata. */
function isContentField({ path, role }: EnvelopeField): boolean {
  return !role && !isMetadataPath(path);
}

function isMetadataName(name: string): boolean {
  return AUXILIARY_NAME_PATTERN.test(name) || METADATA_NAME_PATTERN.test(name);
}

function isPathNoun(name: string, pathNouns: string[]): boolean {
  return pathNouns.some((noun) => isSameNoun(noun, name));
}

/** Whether `field` is named after the last of `pathNouns`, which is the resource that the operation lists. */
function isNamedAfterResource(field: EnvelopeField, pathNouns: string[]): boolean {
  return isSameNoun(pathNouns.at(-1) ?? "", getFieldName(field));
}

function getFieldName({ path }: EnvelopeField): string {
  return normalizeEnvelopeFieldName(path.at(-1) as string);
}

/** Returns the segments of `pathTemplate` that have a letter, without OData keys, placeholders and file extensions. */
export function extractPathNouns(pathTemplate: string): string[] {
  return pathTemplate
    .split("/")
    .map((segment) => segment.replace(/\(.*\)|\{[^}]*}|\.\w*$/g, ""))
    .filter((segment) => /\p{L}/u.test(segment));
}
