/** Builds page pointers from a value in the response: a cursor field, or the id of a row. */
import { normalizeName } from "../../core/text/words.ts";
import { getQueryValue } from "../request/api-request.ts";
import type { ResponseField } from "./envelope-fields.ts";
import { hasMoreByFlag } from "./has-more.ts";
import type { PageContext } from "./page-context.ts";
import { createPagePointer, getPointerParameterName, type PagePointer } from "./page-pointer.ts";
import { findPointerFields, isLinkField } from "./pointer-fields.ts";

/**
 * Returns pointers that send the value of a pointer field back to the API. The value may be a cursor, or the next
 * page number or offset. If no parameter is known to take it, the pointers are speculative.
 */
export function findCursorPointers(context: PageContext): PagePointer[] {
  const { plan, pointer } = context;
  const declaredNames = [plan.page, plan.offset, plan.cursor, plan.lastId];
  const cursorFields = findPointerFields(context).filter((field) => !isLinkField(field));
  const cursorField = cursorFields.find((field) => findMatchingParameter(field, declaredNames)) ?? cursorFields[0];
  if (!cursorField) return [];
  const isNumeric = /^\d+$/.test(cursorField.text);
  const parameterName =
    findMatchingParameter(cursorField, declaredNames) ??
    plan.cursor ??
    plan.lastId ??
    getPointerParameterName(pointer, "cursor") ??
    (isNumeric ? (plan.page ?? plan.offset) : (plan.offset ?? plan.page));
  if (!parameterName)
    return guessParameterNames(cursorField, isNumeric, plan.queryParameterNames).map((name) =>
      createPagePointer("cursor", name, cursorField.text, { isSpeculative: true }),
    );
  const numericStyle = parameterName === plan.page ? "page" : parameterName === plan.offset ? "offset" : "cursor";
  return [createPagePointer(isNumeric ? numericStyle : "cursor", parameterName, cursorField.text)];
}

/** Some APIs report in `offset` the position of the next page, which may be an id. It then exceeds the offset sent. */
export function findNextOffsetFieldPointers({ plan, request, envelope }: PageContext): PagePointer[] {
  const field = envelope.fields.find(({ path, type }) => type === "number" && path.join() === plan.offset);
  if (!plan.offset || !field || !hasMoreByFlag(envelope)) return [];
  const isAhead = Number(field.text) > Number(getQueryValue(request.query, plan.offset) ?? 0) + 1;
  return isAhead ? [createPagePointer("cursor", plan.offset, field.text)] : [];
}

/** Returns the names of the parameters that might take the value of `field`, most likely first. */
function guessParameterNames(field: ResponseField, isNumeric: boolean, queryParameterNames: string[]): string[] {
  const [fieldName = "", parentName = ""] = field.path.toReversed();
  const inferredName = findMatchingParameter(field, queryParameterNames) ?? inferParameterName(field);
  if (isNumeric && (inferredName === "" || inferredName === "page")) return ["page"];
  return [...new Set([inferredName || "cursor", fieldName, parentName && "cursor"])].filter(Boolean);
}

/** Returns the entry of `parameterNames` that `field` is named after, as `nextPageToken` is after `page_token`. */
export function findMatchingParameter(
  field: ResponseField,
  parameterNames: (string | undefined)[],
): string | undefined {
  return parameterNames.find((name) => name && normalizeName(name) === normalizeName(inferParameterName(field)));
}

/** Returns the field's name without the prefix `next`: `cursor` for `next_cursor` or `nextCursor`. */
function inferParameterName({ path }: ResponseField): string {
  return (path.at(-1) as string).replace(/^next[_-]?(.?)/i, (_, letter: string) => letter.toLowerCase());
}

/** Returns a pointer that holds the id of the last row, or of the first row if the caller paginates backward. */
export function findLastIdPointers({ plan, firstRequest, pointer, envelope }: PageContext): PagePointer[] {
  const { json, rows } = envelope;
  const isBackward = plan.firstId !== undefined && getQueryValue(firstRequest.query, plan.firstId) !== undefined;
  const parameterName = getPointerParameterName(pointer, "lastId") ?? (isBackward ? plan.firstId : plan.lastId);
  const row = rows.at(isBackward ? 0 : -1);
  // A parameter that has accepted one of the API's own cursors does not take row ids.
  if (!parameterName || !row || (pointer.style !== "first" && pointer.style !== "lastId")) return [];
  const members = json.getMembers(row);
  // Composite keys and the JSON-LD `@id`, which is an IRI, cannot be sent as an id.
  const idNames = plan.candidateKeys.flatMap((key) =>
    key.length === 1 && key[0] !== "@id" ? key.map(normalizeName) : [],
  );
  const idMember = [...(plan.lastIdFieldNames ?? []), ...idNames]
    .map((idName) => members.find((member) => member.name !== "@id" && normalizeName(member.name) === idName))
    .find(Boolean);
  if (!idMember || json.isEmpty(idMember)) return [];
  return [createPagePointer("lastId", parameterName, json.getUnmaskedText(idMember))];
}

/**
 * Returns a speculative pointer that sends the last row's id in the cursor parameter. A cursor parameter for which
 * the response has no value may take an id.
 */
export function buildLastIdCursorPointers(context: PageContext): PagePointer[] {
  const { plan } = context;
  if (plan.style) return [];
  const pointers = findLastIdPointers({ ...context, plan: { ...plan, lastId: plan.cursor } });
  return pointers.map((pointer) => ({ ...pointer, isSpeculative: true }));
}
