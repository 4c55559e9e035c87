/** Builds page pointers from next links. */
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { type ApiRequest, getQueryValue, parseQuery } from "../request/api-request.ts";
import type { QueryPair } from "../request/parameter-styles.ts";
import type { PageContext } from "./page-context.ts";
import { getBaseParameterName, getSupersededParameterNames, type PagePointer } from "./page-pointer.ts";
import { findPointerFields, isLinkField } from "./pointer-fields.ts";

/** Matches range filters such as `since` and `id[gt]`. Some APIs paginate by advancing such a filter in each link. */
const RANGE_FILTER_NAME_PATTERN = /since|after|before|from|until|start|[^a-z](gt|lt)e?\b|^(min|max)/i;

/** Matches a range filter with an explicit operator, such as `id[lt]` or `id__gt`. */
const RANGE_OPERATOR_PATTERN = /[^a-z](gt|lt)e?\b/i;
/** A page number, an offset or a numeric bound. */
const SMALL_INTEGER_PATTERN = /^-?\d{1,7}$/;

/** Whether `pointer` adds to `request` a token that only the API can interpret, as opposed to a number or a range. */
export function hasOpaqueToken({ style, query }: PagePointer, request: ApiRequest): boolean {
  if (style !== "link") return style === "cursor";
  return getChangedPairs(query, request).some(
    ([name, value]) => !SMALL_INTEGER_PATTERN.test(value) && !RANGE_OPERATOR_PATTERN.test(decodeQueryComponent(name)),
  );
}

/** Returns the pairs of `query` that `request` lacks or has with another value. */
export function getChangedPairs(query: QueryPair[], request: ApiRequest): QueryPair[] {
  return query.filter(
    ([name, value]) => getQueryValue(request.query, decodeQueryComponent(name)) !== decodeQueryComponent(value),
  );
}

/** Returns a pointer for the first usable next link in the response, or none. */
export function findLinkPointers(context: PageContext): PagePointer[] {
  return findPointerFields(context)
    .filter(isLinkField)
    .flatMap(({ text }) => parseLinkPointers(text, context))
    .slice(0, 1);
}

/**
 * Returns a pointer that holds the query of `link`, or none if the path of `link` does not end with the operation's
 * path. The host of `link` is never contacted.
 */
export function parseLinkPointers(link: string, context: PageContext): PagePointer[] {
  const { firstRequest, upstreamTarget } = context;
  const baseUrl = `http://api${firstRequest.path}`;
  if (!URL.canParse(link, baseUrl)) return [];
  const url = new URL(link, baseUrl);
  if (!normalizePath(url.pathname).endsWith(normalizePath(firstRequest.path))) return [];
  const protectedNames = getProtectedParameterNames(context);
  const query = upstreamTarget
    .removeFixedParameters(parseQuery(url.search))
    .filter(([name]) => !protectedNames.has(getBaseParameterName(name)));
  return query.length > 0 ? [{ style: "link", query }] : [];
}

/** Returns the parameters of `firstRequest` that a link may not change, so that the caller's filters stay in effect. */
function getProtectedParameterNames({ firstRequest, plan }: PageContext): Set<string> {
  const supersededNames = getSupersededParameterNames("link", plan);
  const protectedNames = new Set(
    firstRequest.query
      .map(([name]) => getBaseParameterName(name))
      .filter((name) => !supersededNames.includes(name) && !RANGE_FILTER_NAME_PATTERN.test(name)),
  );
  // A link's page number is valid only with the link's page size. In an OData link, `$top` is not a page size but
  // the remainder of the requested row count.
  if (plan.sizeParameter && plan.sizeParameter.name !== "$top") protectedNames.delete(plan.sizeParameter.name);
  return protectedNames;
}

function normalizePath(path: string): string {
  return decodeQueryComponent(path).replace(/\/$/, "").toLowerCase();
}
