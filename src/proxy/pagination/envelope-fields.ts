/** Flattens the members and the pagination headers of a response into a list of fields, each with its role. */
import type { IncomingHttpHeaders } from "node:http";
import LinkHeader from "http-link-header";
import type { JsonText, Span } from "../../core/json/json-text.ts";
import { scanJson } from "../../core/json/scanner.ts";
import {
  classifyEnvelopeField,
  classifyPaginationHeader,
  type EnvelopeField,
  type EnvelopeFieldRole,
  isIgnoredEnvelopeField,
  MAX_ENVELOPE_FIELD_DEPTH,
  normalizeEnvelopeFieldName,
} from "../../namespaces/pagination/field-roles.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";

export interface ResponseField extends EnvelopeField {
  /** The text of a scalar value. Empty for null, an array or an object. */
  text: string;
  /** Absent for a header. */
  span?: Span;
}

/** A nested object with more members than this is data, and is not flattened. */
const MAX_ENVELOPE_FIELDS = 40;
/** A larger value in a field such as `start` is a timestamp. */
const MAX_PLAUSIBLE_OFFSET = 1e7;
/** At most 15 digits, so that the value is exact as a double. */
export const UNSIGNED_INTEGER_PATTERN: RegExp = /^\d{1,15}$/;
/** Matches a `Content-Range` of rows, such as `0-24/319`, but not one of bytes. */
const ROW_RANGE_PATTERN = /^(?!bytes).*\/\d+$/;
const TOTAL_ROLES: (EnvelopeFieldRole | undefined)[] = ["total", "ambiguousTotal", "count"];
const NUMERIC_ROLES: (EnvelopeFieldRole | undefined)[] = [...TOTAL_ROLES, "pageCount", "page", "offset", "size"];

/** Returns the fields of the body, if it is an object, followed by the pagination headers. */
export function extractResponseFields(
  json: JsonText,
  headers: IncomingHttpHeaders,
  plan: PaginationPlan,
): ResponseField[] {
  const headerFields = extractHeaderFields(headers, plan);
  const isObject = json.getType(json.root) === "object";
  const fields = isObject ? [...flattenObjectFields(json, json.root, []), ...headerFields] : headerFields;
  assignStringOffsetRole(fields);
  if (plan.cursor) assignCursorRoles(fields, plan.cursor);
  return applyRoleOverrides(fields, plan);
}

function flattenObjectFields(json: JsonText, object: Span, path: string[]): ResponseField[] {
  const members = json.getMembers(object);
  if (path.length > 0 && members.length > MAX_ENVELOPE_FIELDS) return [createLeafField(json, object, path)];
  const maxDepth = path[0] === "meta" ? MAX_ENVELOPE_FIELD_DEPTH + 1 : MAX_ENVELOPE_FIELD_DEPTH;
  return members.flatMap((member) => {
    const memberPath = [...path, member.name];
    const type = json.getType(member);
    if (type === "array" && /^_?links$/.test(member.name))
      return parseLinkArray(json, member, memberPath) ?? createLeafField(json, member, memberPath);
    const shouldFlatten =
      type === "object" &&
      memberPath.length < maxDepth &&
      !isIgnoredEnvelopeField(member.name) &&
      !json.isEmpty(member);
    return shouldFlatten ? flattenObjectFields(json, member, memberPath) : createLeafField(json, member, memberPath);
  });
}

/** Classifies a field by its name and type, and corrects the role if the value does not fit it. */
function createLeafField(json: JsonText, span: Span, path: string[]): ResponseField {
  const type = json.getType(span);
  const text = type === "array" || type === "object" || type === "null" ? "" : json.getUnmaskedText(span);
  // Some APIs send every value as a string, as in `"last_page": "false"`.
  const { role } = classifyEnvelopeField(path, text === "true" || text === "false" ? "boolean" : type);
  // A next page cannot be at 0 or -1, so these values mean that there is none.
  if (role === "next" && (text === "0" || text === "-1")) return { path, type, text: "", span, role };
  if (role === "offset" && Number(text) > MAX_PLAUSIBLE_OFFSET) return { path, type, text, span };
  if (!NUMERIC_ROLES.includes(role) || UNSIGNED_INTEGER_PATTERN.test(text)) return { path, type, text, span, role };
  // A `lastPage` that is not a number is a link to the last page.
  return { path, type, text, span, role: role === "pageCount" && type === "string" ? "siblingLink" : undefined };
}

/** Converts `links: [{rel, href}]` to fields that are named by `rel`. Returns `undefined` if none has a role. */
function parseLinkArray(json: JsonText, array: Span, path: string[]): ResponseField[] | undefined {
  const linkFields = json
    .getElements(array)
    .slice(0, MAX_ENVELOPE_FIELDS)
    .flatMap((link) => {
      const rel = json.findMember(link, "rel");
      const href = json.findMember(link, "href");
      return rel && href ? createLeafField(json, href, [...path, json.getUnmaskedText(rel)]) : [];
    });
  return linkFields.some(({ role }) => role) ? linkFields : undefined;
}

function extractHeaderFields(headers: IncomingHttpHeaders, plan: PaginationPlan): ResponseField[] {
  const fields: ResponseField[] = [];
  const overrideNames = [plan.totalPathOverride, plan.nextPathOverride].map((name) => String(name).toLowerCase());
  for (const name in headers) {
    const text = String(headers[name]);
    if (name === "link") fields.push(...parseLinkHeader(text));
    else if (overrideNames.includes(name)) fields.push({ path: [name], type: "string", text });
    else if (name === "content-range" && ROW_RANGE_PATTERN.test(text))
      fields.push({ path: [name], type: "number", role: "total", text: text.replace(/.*\//, "") });
    else if (text.startsWith("{") && name.includes("pagin")) fields.push(...parseJsonHeader(text));
    else {
      const field = classifyPaginationHeader(name, text);
      if (field && (field.type === "number" || !NUMERIC_ROLES.includes(field.role))) fields.push({ ...field, text });
    }
  }
  return fields;
}

/** Returns the members that have a role in a header whose value is a JSON object, such as `X-Pagination`. */
function parseJsonHeader(headerValue: string): ResponseField[] {
  try {
    const json = scanJson(Buffer.from(headerValue));
    return flattenObjectFields(json, json.root, []).flatMap((field) =>
      field.role ? { ...field, span: undefined } : [],
    );
  } catch {
    return [];
  }
}

/** Returns the next and sibling links of a `Link` header. A malformed header with `rel=next` yields a `more` flag. */
export function parseLinkHeader(headerValue: string): ResponseField[] {
  try {
    return LinkHeader.parse(headerValue)
      .refs.map(({ rel = "", uri }) => ({ ...classifyEnvelopeField([rel.toLowerCase()], "string"), text: uri }))
      .filter(({ role }) => role === "next" || role === "siblingLink");
  } catch {
    return /rel="?next/i.test(headerValue) ? [{ path: ["more"], type: "boolean", role: "more", text: "true" }] : [];
  }
}

/** A string named `offset` is classified as a cursor. If it is 0, or an integer beside a page number, it is an offset. */
function assignStringOffsetRole(fields: ResponseField[]): void {
  const field = fields.find(({ role, path }) => role === "cursor" && /^offset$/i.test(path.at(-1) as string));
  if (!field || !UNSIGNED_INTEGER_PATTERN.test(field.text)) return;
  const hasNumericPosition = fields.some(({ role, type }) => role === "page" || (role === "size" && type === "string"));
  if (field.text === "0" || hasNumericPosition) field.role = "offset";
}

/** Assigns the role `cursor` to unclassified fields that are named after `cursorParameter`, with or without `next`. */
function assignCursorRoles(fields: ResponseField[], cursorParameter: string): void {
  const parameterName = normalizeEnvelopeFieldName(cursorParameter);
  for (const field of fields) {
    if (field.type === "array" || field.type === "object" || field.type === "boolean") continue;
    const fieldName = normalizeEnvelopeFieldName(field.path.at(-1) as string).replace(/^next/, "");
    if (fieldName === parameterName) field.role ??= "cursor";
  }
}

/** Assigns roles to the fields that `paging.total` and `paging.next` name, and removes those roles from all others. */
function applyRoleOverrides(
  fields: ResponseField[],
  { totalPathOverride, nextPathOverride }: PaginationPlan,
): ResponseField[] {
  if (totalPathOverride === undefined && nextPathOverride === undefined) return fields;
  return fields.map((field) => {
    const path = field.path.join(".").toLowerCase();
    if (totalPathOverride && path === totalPathOverride.toLowerCase() && UNSIGNED_INTEGER_PATTERN.test(field.text))
      return { ...field, role: "total" };
    if (path === nextPathOverride?.toLowerCase()) return { ...field, role: "next" };
    const isRoleOverridden =
      (totalPathOverride !== undefined && TOTAL_ROLES.includes(field.role)) ||
      (nextPathOverride !== undefined && (field.role === "next" || field.role === "cursor"));
    return isRoleOverridden ? { ...field, role: undefined } : field;
  });
}
