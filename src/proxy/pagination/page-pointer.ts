import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import { type ApiRequest, createQueryPair, getQueryValue } from "../request/api-request.ts";
import type { QueryPair } from "../request/parameter-styles.ts";

export type PagePointerStyle = "first" | "link" | "cursor" | "lastId" | "offset" | "page" | "timeBound";

/**
 * The query parameters that turn the first request into the request for one page. A pointer has no path and no host,
 * so neither a next link nor a caller's `_cursor` can lead to another operation.
 */
export interface PagePointer {
  style: PagePointerStyle;
  query: QueryPair[];
  /** The API is not known to support the parameter, so a response without new rows proves nothing. */
  isSpeculative?: boolean;
  /** The list appears to have ended. If this pointer returns no new rows, the list is complete. */
  isEndProbe?: boolean;
  /** The dotted path of the response field that held the pointer, if that field has no known role. */
  sourceFieldPath?: string;
  /** The pointer encodes the filters of the first request, and the API rejects a request that repeats them. */
  shouldOmitFilters?: boolean;
  /** The page must start with the last row of the previous page. Only SQL uses this, so it is never in `_cursor`. */
  isOverlapping?: boolean;
}

export type PagePointerOptions = Pick<PagePointer, "isSpeculative">;

/** Parameters that select the fields of a row, and not the rows. */
const PROJECTION_NAME_PATTERN = /^\$?(fields|select|expand|include|embed|format)(\[|$)/i;

export const FIRST_PAGE_POINTER: PagePointer = { style: "first", query: [] };

export function createPagePointer(
  style: PagePointerStyle,
  parameterName: string,
  value: string | number,
  options?: PagePointerOptions,
): PagePointer {
  const query = [createQueryPair(parameterName, value)];
  // A false flag is omitted, because it would lengthen `_cursor`.
  return options?.isSpeculative ? { style, query, isSpeculative: true } : { style, query };
}

/** Returns the name of the parameter that `pointer` sets, if `pointer` has the given `style`. */
export function getPointerParameterName(pointer: PagePointer, style: PagePointerStyle): string | undefined {
  return pointer.style === style ? decodeQueryComponent(pointer.query[0]?.[0] ?? "") : undefined;
}

/** Returns the request for the page that `pointer` selects. */
export function applyPagePointer(firstRequest: ApiRequest, pointer: PagePointer, plan: PaginationPlan): ApiRequest {
  if (pointer.style === "first") return firstRequest;
  const replacedNames = new Set([
    ...pointer.query.map(([name]) => getBaseParameterName(name)),
    ...getSupersededParameterNames(pointer.style, plan),
  ]);
  const retainedQuery = firstRequest.query.filter(([encodedName]) => {
    const name = getBaseParameterName(encodedName);
    return !replacedNames.has(name) && !(pointer.shouldOmitFilters && isFilterParameter(name, plan));
  });
  return { ...firstRequest, query: [...retainedQuery, ...pointer.query] };
}

function isFilterParameter(name: string, plan: PaginationPlan): boolean {
  return name !== plan.sizeParameter?.name && !PROJECTION_NAME_PATTERN.test(name);
}

/**
 * Returns the parameters that a pointer of `style` removes from the first request. A link or a cursor identifies the
 * page by itself, so the caller's start position must not be applied a second time.
 */
export function getSupersededParameterNames(style: PagePointerStyle, plan: PaginationPlan): string[] {
  if (style !== "link" && style !== "cursor") return [];
  const names = style === "link" ? [plan.page, plan.offset, plan.cursor, plan.lastId] : [plan.page, plan.offset];
  return names.flatMap((name) => (name === undefined ? [] : getBaseParameterName(name)));
}

/** Decodes `encodedName` and removes an array suffix, because a next link may write `ids[]` as `ids[0]`. */
export function getBaseParameterName(encodedName: string): string {
  return decodeQueryComponent(encodedName).replace(/\[\d*]$/, "");
}

/** Adds the first page number, `pageSize` and the count parameter to `request`, where `plan` has them and it does not. */
export function addPaginationParameters(
  request: ApiRequest,
  plan: PaginationPlan,
  pageSize: number | undefined,
): ApiRequest {
  const { page, firstPageNumber = 1, sizeParameter, countParameter } = plan;
  const query = [...request.query];
  if (page && plan.shouldSendFirstPageNumber && getQueryValue(query, page) === undefined)
    query.push(createQueryPair(page, firstPageNumber));
  if (sizeParameter && pageSize && getQueryValue(query, sizeParameter.name) === undefined)
    query.push(createQueryPair(sizeParameter.name, pageSize));
  if (countParameter && getQueryValue(query, countParameter.name) === undefined)
    query.push(createQueryPair(countParameter.name, countParameter.value));
  return { ...request, query };
}

/** Returns the number of rows that the caller's own pagination arguments skip, or `undefined` if it is unknown. */
export function getStartOffset({ query, headers }: ApiRequest, plan: PaginationPlan): number | undefined {
  for (const parameter of plan.nonQueryStartParameters) {
    const isPresent = parameter.in === "header" ? parameter.name.toLowerCase() in headers : parameter.in === "path";
    if (isPresent) return undefined;
  }
  const getArgument = (name: string | undefined): string | undefined => name && getQueryValue(query, name);
  if (getArgument(plan.cursor) || getArgument(plan.lastId) || getArgument(plan.firstId)) return undefined;
  const pageNumber = getArgument(plan.page);
  if (pageNumber && Number(pageNumber) > (plan.firstPageNumber ?? 0)) return undefined;
  const offset = Number(getArgument(plan.offset) ?? 0);
  const skippedRowCount = offset > 0 ? offset - (plan.firstOffset ?? Number.NaN) : offset;
  return Number.isSafeInteger(skippedRowCount) && skippedRowCount >= 0 ? skippedRowCount : undefined;
}
