/**
 * The rules that find pointers to the next page. To support a new way of addressing a page, add a rule to one of the
 * two tables, and a case to test/proxy/pagination/pointer-rules.test.ts.
 */
import { formatRequestTarget } from "../request/api-request.ts";
import {
  buildLastIdCursorPointers,
  findCursorPointers,
  findLastIdPointers,
  findMatchingParameter,
  findNextOffsetFieldPointers,
} from "./cursor-pointers.ts";
import { findFieldsByRole } from "./envelope.ts";
import type { ResponseField } from "./envelope-fields.ts";
import { findLinkPointers, getChangedPairs, hasOpaqueToken, parseLinkPointers } from "./link-pointers.ts";
import {
  buildOffsetPointers,
  buildPageNumberPointers,
  findOffsetPointers,
  findPageNumberPointers,
} from "./numeric-pointers.ts";
import type { PageContext } from "./page-context.ts";
import { createPagePointer, type PagePointer, type PagePointerStyle } from "./page-pointer.ts";
import { isLinkField } from "./pointer-fields.ts";
import { findDeclaredTimeBoundPointers, findNextTimeBoundPointers } from "./time-bound-pointers.ts";

export interface PointerRule {
  name: string;
  /** Returns the pointers to try, in order, or none if the rule does not apply. */
  findPointers(context: PageContext): PagePointer[];
}

export interface NextPointerRule extends PointerRule {
  /** The value of the setting `paging.style` that selects this rule. */
  style: Exclude<PagePointerStyle, "first">;
}

/** Rules for what the response or the spec states. The first rule that finds a pointer to another page decides. */
export const NEXT_POINTER_RULES: readonly NextPointerRule[] = [
  { name: "timeBound", style: "timeBound", findPointers: findNextTimeBoundPointers },
  { name: "nextLink", style: "link", findPointers: findLinkPointers },
  { name: "cursorField", style: "cursor", findPointers: findCursorPointers },
  { name: "nextOffsetField", style: "cursor", findPointers: findNextOffsetFieldPointers },
  { name: "lastRowId", style: "lastId", findPointers: findLastIdPointers },
  { name: "offsetParameter", style: "offset", findPointers: findOffsetPointers },
  { name: "pageNumberParameter", style: "page", findPointers: findPageNumberPointers },
];

/**
 * Rules for a first page that seems incomplete, when NEXT_POINTER_RULES find nothing. All of them contribute, and the
 * paginator tries their pointers in this order until one returns new rows.
 */
export const SPECULATIVE_POINTER_RULES: readonly PointerRule[] = [
  { name: "unclassifiedField", findPointers: findUnclassifiedFieldPointers },
  { name: "lastRowIdAsCursor", findPointers: buildLastIdCursorPointers },
  { name: "reportedOffset", findPointers: findReportedOffsetPointers },
  { name: "timeFilter", findPointers: findDeclaredTimeBoundPointers },
  { name: "parameterOfOtherOperations", findPointers: findFallbackParameterPointers },
  { name: "undeclaredPageParameter", findPointers: findUndeclaredPagePointers },
  { name: "undeclaredOffsetParameter", findPointers: findUndeclaredOffsetPointers },
];

const MAX_UNCLASSIFIED_FIELD_POINTERS = 3;
/** A string of this length or more is assumed to be content, not a cursor or a link. */
const POINTER_TEXT_LENGTH_LIMIT = 2000;

/** Applies NEXT_POINTER_RULES. If the operator has set `paging.style`, only the rules of that style apply. */
export function findNextPointers(context: PageContext): PagePointer[] {
  const { style } = context.plan;
  const { sourceFieldPath, shouldOmitFilters } = context.pointer;
  for (const rule of NEXT_POINTER_RULES) {
    if (style && style !== rule.style) continue;
    const pointers = rule.findPointers(context).filter((pointer) => isAdvancingPointer(pointer, context));
    if (pointers.length > 0)
      return pointers.map((pointer) => ({
        sourceFieldPath,
        ...pointer,
        shouldOmitFilters: shouldOmitFilters && hasOpaqueToken(pointer, context.firstRequest) ? true : undefined,
      }));
    // The API's own pointer would skip the rows that share the time of this page's last row.
    if (context.pointer.style === "timeBound") break;
  }
  return [];
}

/** Applies SPECULATIVE_POINTER_RULES, and removes the pointers that repeat an earlier pointer's query. */
export function findSpeculativePointers(context: PageContext): PagePointer[] {
  if (context.plan.style || context.pointer.style !== "first") return [];
  const pointers = SPECULATIVE_POINTER_RULES.flatMap((rule) => rule.findPointers(context));
  const queryStrings = pointers.map(({ query }) => formatRequestTarget("", query));
  return pointers.filter(
    (pointer, index) =>
      queryStrings.indexOf(queryStrings[index] as string) === index && isAdvancingPointer(pointer, context),
  );
}

/** Whether `pointer` changes the current request. Some APIs return the cursor or link that they were sent. */
function isAdvancingPointer(pointer: PagePointer, { request }: PageContext): boolean {
  return getChangedPairs(pointer.query, request).length > 0;
}

/** Treats string fields with no known role as links or cursors. Links come first, and secret fields are not used. */
function findUnclassifiedFieldPointers(context: PageContext): PagePointer[] {
  const { fields, json } = context.envelope;
  return fields
    .filter(({ role, type, text }) => !role && type === "string" && text !== "")
    .filter(({ text, span }) => text.length < POINTER_TEXT_LENGTH_LIMIT && span && !json.isSecret(span))
    .flatMap((field) =>
      buildFieldPointers(field, context).map((pointer) => ({
        ...pointer,
        isSpeculative: true,
        sourceFieldPath: field.path.join("."),
      })),
    )
    .sort((left, right) => Number(right.style === "link") - Number(left.style === "link"))
    .slice(0, MAX_UNCLASSIFIED_FIELD_POINTERS);
}

/** A value that is not a link goes in the cursor parameter, or else, for a field named `nextX`, in the parameter `x`. */
function buildFieldPointers(field: ResponseField, context: PageContext): PagePointer[] {
  if (isLinkField(field)) return parseLinkPointers(field.text, context);
  const { cursor, queryParameterNames } = context.plan;
  const hasNextPrefix = /^next/i.test(field.path.at(-1) ?? "");
  const parameterName = cursor ?? (hasNextPrefix ? findMatchingParameter(field, queryParameterNames) : undefined);
  return parameterName ? [createPagePointer("cursor", parameterName, field.text)] : [];
}

/** If the response reports an offset of 0 or 1, assumes that the API has a parameter with the name of that field. */
function findReportedOffsetPointers(context: PageContext): PagePointer[] {
  const offsetField = findFieldsByRole(context.envelope, "offset").find(({ text }) => Number(text) <= 1);
  const parameterName = offsetField?.path.at(-1);
  return parameterName ? buildOffsetPointers(context, parameterName) : [];
}

/** Uses the page or offset parameter that other operations of the API declare. */
function findFallbackParameterPointers(context: PageContext): PagePointer[] {
  const { fallbackParameter } = context.plan;
  if (!fallbackParameter) return [];
  const buildPointers = fallbackParameter.style === "page" ? buildPageNumberPointers : buildOffsetPointers;
  return buildPointers(context, fallbackParameter.name);
}

/** Uses the parameter `offset`, or `$skip` if the page size parameter is OData's `$top`. */
function findUndeclaredOffsetPointers(context: PageContext): PagePointer[] {
  const parameterName = context.plan.sizeParameter?.name === "$top" ? "$skip" : "offset";
  return buildOffsetPointers(context, parameterName, { isSpeculative: true });
}

/** Uses the parameter `page`. It is speculative unless the response reports a page number or a page count. */
function findUndeclaredPagePointers(context: PageContext): PagePointer[] {
  const hasPageField = context.envelope.fields.some(({ role }) => role === "page" || role === "pageCount");
  return buildPageNumberPointers(context, "page", { isSpeculative: !hasPageField });
}
