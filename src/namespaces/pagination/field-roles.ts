/** Classifies the fields around a list's rows by name and type. It is used for schemas, response bodies and headers. */
import { LRUCache } from "lru-cache";
import type { JsonType } from "../../core/json/json-text.ts";
import { normalizeName } from "../../core/text/words.ts";

export type EnvelopeFieldRole =
  /** The number of rows in the list, under an unambiguous name such as `totalItems`. */
  | "total"
  /** `total`: usually the number of rows in the list, but it may count only this page, or be an amount of money. */
  | "ambiguousTotal"
  /** `count`: the number of rows in the list or in this page, or the page size. */
  | "count"
  /** The number of pages, or the number of the last page. */
  | "pageCount"
  /** The page number, the offset and the page size of this page. */
  | "page"
  | "offset"
  | "size"
  /** A flag that is true if more pages follow. */
  | "more"
  /** A flag that is true on the last page. */
  | "last"
  /** The link, cursor or number of the next page. Null on the last page. */
  | "next"
  /** A cursor whose name does not show whether it selects this page or the next. */
  | "cursor"
  /** A link to the first, previous or last page. */
  | "siblingLink"
  /** A link to this page. */
  | "self"
  /** Has no information for pagination or for the caller, such as `@context`. */
  | "ignored";

/** A field of a list response. Nested objects are flattened, so `path` may have several segments. */
export interface EnvelopeField {
  path: string[];
  type: JsonType;
  role?: EnvelopeFieldRole;
}

interface FieldRoleRule {
  role: EnvelopeFieldRole;
  /** Tested against the result of `normalizeEnvelopeFieldName`. */
  namePattern: RegExp;
  types: JsonType[];
  /** The rule applies inside any top-level object, and not only inside one that is named like `meta` or `paging`. */
  isParentIndependent?: boolean;
}

export const MAX_ENVELOPE_FIELD_DEPTH = 3;

const ROW_NOUN_REGEX_SOURCE =
  "(items?|records?|results?|rows|elements|entries|hits|objects|matches|documents|docs|resources)";
const POINTER_NOUN_REGEX_SOURCE =
  "(page|link|url|uri|href|cursor|token|offset|start|key|marker|id|number|num|index|records?|results?|batch|set|continuation|bookmark|after|skip|ptr|pointer|position|from)";
const NUMERIC_FIELD_TYPES: JsonType[] = ["number", "string"];
const POINTER_FIELD_TYPES: JsonType[] = ["string", "number", "null"];

/** The first rule that matches decides. */
const FIELD_ROLE_RULES: FieldRoleRule[] = [
  {
    // `next`, `nextPageToken`, `next_records_url`
    role: "next",
    namePattern: new RegExp(`^next${POINTER_NOUN_REGEX_SOURCE}*$`),
    types: POINTER_FIELD_TYPES,
    isParentIndependent: true,
  },
  {
    // `has_more`, `hasNextPage`, `more_items_in_collection`, `IsTruncated`
    role: "more",
    namePattern: new RegExp(
      `^((has|is)?(more|next|additional|further)(${ROW_NOUN_REGEX_SOURCE}|pages?|data)?(available|exists?|remaining|incollection)?|(is)?truncated)$`,
    ),
    types: ["boolean"],
    isParentIndependent: true,
  },
  {
    // `isLastPage`, `end_of_stream`, `noMoreResults`
    role: "last",
    namePattern: /^((is)?(last|final)(page|batch)|endof(list|stream|data|results)|nomore.*)$/,
    types: ["boolean"],
    isParentIndependent: true,
  },
  { role: "last", namePattern: /^((is)?(last|final)|done|(is|at)end|eof)$/, types: ["boolean"] },
  {
    // `total_pages`, `nbPages`, `pageCount`, `last_page`
    role: "pageCount",
    namePattern: /^((total|num|nb|numberof|max)pages?(count)?|pages?(count|total)|pages|lastpage)$/,
    types: NUMERIC_FIELD_TYPES,
    isParentIndependent: true,
  },
  {
    // `totalItems`, `total_count`, `filter_count`, `recordsFiltered`, `numFound`
    role: "total",
    namePattern: new RegExp(
      `^(total(nb|num|numberof)?${ROW_NOUN_REGEX_SOURCE}(count)?|total(size|filtered)|(total|full|overall|all|filter(ed)?)count|(${ROW_NOUN_REGEX_SOURCE}|count)(total|filtered)|numfound|nbhits)$`,
    ),
    types: NUMERIC_FIELD_TYPES,
    isParentIndependent: true,
  },
  { role: "ambiguousTotal", namePattern: /^total$/, types: NUMERIC_FIELD_TYPES },
  {
    // `count`, `itemCount`, `numberOfElements`
    role: "count",
    namePattern: new RegExp(`^(${ROW_NOUN_REGEX_SOURCE}?count|(num|numberof)${ROW_NOUN_REGEX_SOURCE})$`),
    types: NUMERIC_FIELD_TYPES,
  },
  { role: "page", namePattern: /^(current(page)?|page(number|no|num|index)?)$/, types: NUMERIC_FIELD_TYPES },
  { role: "offset", namePattern: /^(offset|skip|start(at|index|position)?|currentoffset)$/, types: ["number"] },
  {
    role: "size",
    namePattern: new RegExp(`^(${ROW_NOUN_REGEX_SOURCE}?perpage|pagesize|limit|size|max${ROW_NOUN_REGEX_SOURCE})$`),
    types: NUMERIC_FIELD_TYPES,
  },
  {
    // `endCursor`, `continuationToken`, `scroll_id`, and `offset` as a string
    role: "cursor",
    namePattern:
      /^((end|last|after)?cursor|continuation(token|key)?|(page|paging|pagination|resume|resumption|scroll)(token|key|cursor)|scrollid|bookmark|marker|offset|after|continue)$/,
    types: ["string", "null"],
  },
  {
    // `first`, `prev_page_url`, `startCursor`, `before`
    role: "siblingLink",
    namePattern: /^(first|last|prev|previous)(page)?(link|url|uri|cursor|token)?$|^(start|before)cursor$|^before$/,
    types: POINTER_FIELD_TYPES,
  },
  { role: "ignored", namePattern: /^(first|empty|has(prev|previous)(page)?)$/, types: ["boolean"] },
  { role: "self", namePattern: /^self(link)?$/, types: ["string"] },
];

/** Protocol metadata of JSON-LD, OData, Hydra, JSON:API, JSON Schema and Spring. */
const IGNORED_FIELD_PATTERN =
  /^(@(context|id|type|odata\.context)|odata\.metadata|hydra:search|jsonapi|__metadata|\$schema|pageable)$/;
/** Names of objects that may contain pagination fields, such as `pageInfo`, `meta`, `_links` and OData's `d`. */
const PAGINATION_OBJECT_PATTERN =
  /pag(e|ing|inat)|^meta|links?$|view$|cursors?$|^nav|response$|^(d|data|info|result|hits)$/;
/** Names of objects that hold a link or cursor one level down, as in `next: {href}` and `next_page: {offset, uri}`. */
const POINTER_OBJECT_PATTERN = /^(next|prev|previous|first|last|self)(page)?$/;
const POINTER_MEMBER_PATTERN = new RegExp(`${POINTER_NOUN_REGEX_SOURCE}$`);
/** `@odata.count`, `odata.count`, `@count` and `__count`. */
const ODATA_COUNT_PATTERN = /^(@?odata\.|@|__)count$/;
/** Header prefixes such as `x-`, `x-wp-` and `x-acme-pagination-`, which are removed before classification. */
const HEADER_PREFIX_PATTERN = /^x-(.*(pagination|paging)-|(wp|ms|api)-)?|^(pagination|paging)-/;
const UNPREFIXED_HEADER_PATTERN = /^(total|next|has|page|per|cursor|continuation)-?/;

/** The API controls the field names, so the cache limits both the number and the length of its keys. */
const CACHE_KEY_LENGTH_LIMIT = 200;
/** An empty string means that the field has no role. */
const fieldRoleCache = new LRUCache<string, EnvelopeFieldRole | "">({ max: 2000 });

/** Returns the field at `path`, with its role if it has one. */
export function classifyEnvelopeField(path: string[], type: JsonType): EnvelopeField {
  const cacheKey = `${type}\n${path.join("\n")}`;
  let role = fieldRoleCache.get(cacheKey);
  if (role === undefined) {
    role = detectFieldRole(path, type) ?? "";
    if (cacheKey.length < CACHE_KEY_LENGTH_LIMIT) fieldRoleCache.set(cacheKey, role);
  }
  return { path, type, role: role || undefined };
}

export function isIgnoredEnvelopeField(name: string): boolean {
  return IGNORED_FIELD_PATTERN.test(name);
}

/** Returns a header as a field, if its lowercase `name` has a pagination role. `x-ratelimit-limit` has none. */
export function classifyPaginationHeader(name: string, value: string): EnvelopeField | undefined {
  if (!HEADER_PREFIX_PATTERN.test(name) && !UNPREFIXED_HEADER_PATTERN.test(name)) return undefined;
  const field = classifyEnvelopeField([name.replace(HEADER_PREFIX_PATTERN, "")], inferHeaderValueType(value));
  return field.role ? field : undefined;
}

function inferHeaderValueType(value: string): JsonType {
  if (value === "") return "null";
  if (value === "true" || value === "false") return "boolean";
  return /^\d+$/.test(value) ? "number" : "string";
}

/** Removes a Hydra or OData prefix from `name` and normalizes it: `hydra:totalItems` becomes `totalitems`. */
export function normalizeEnvelopeFieldName(name: string): string {
  return normalizeName(name.replace(/^(hydra:|@?odata\.)/, ""));
}

function detectFieldRole(path: string[], type: JsonType): EnvelopeFieldRole | undefined {
  const rawName = path.at(-1) as string;
  if (isIgnoredEnvelopeField(rawName)) return "ignored";
  if (ODATA_COUNT_PATTERN.test(rawName)) return "total";
  const name = normalizeEnvelopeFieldName(rawName);
  const parentPath = path.slice(0, -1);
  const ancestorNames = parentPath.map(normalizeEnvelopeFieldName);
  const parentName = ancestorNames.at(-1) ?? "";
  if (POINTER_OBJECT_PATTERN.test(parentName))
    return POINTER_MEMBER_PATTERN.test(name) ? detectFieldRole(parentPath, type) : "ignored";
  if (parentName === "total" && name === "value") return detectFieldRole(parentPath, type);
  if (parentName === "page" && name === "number") return "page";
  // This is also true for a top-level field, which has no ancestors.
  const isInPaginationObject =
    parentName.startsWith("pagin") || ancestorNames.every((ancestor) => PAGINATION_OBJECT_PATTERN.test(ancestor));
  return FIELD_ROLE_RULES.find(
    (rule) =>
      rule.namePattern.test(name) &&
      rule.types.includes(type) &&
      (isInPaginationObject || (rule.isParentIndependent && path.length < 3)),
  )?.role;
}
