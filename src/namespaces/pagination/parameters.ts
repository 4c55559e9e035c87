/** Detects an operation's pagination parameters by their names, types and descriptions. */
import { getSchemaTypes } from "../../core/json/schema.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { normalizeName } from "../../core/text/words.ts";
import type { OperationParameter } from "../../openapi/model.ts";

export type PaginationParameterRole = "page" | "offset" | "cursor" | "lastId" | "firstId" | "size" | "count";

type ParameterRoleRule = [role: PaginationParameterRole, pattern: RegExp];

/** Only this many characters of a description are searched for its role. */
const DESCRIPTION_PREFIX_LENGTH = 120;
const TIME_DESCRIPTION_PATTERN = /\b(date|time|timestamp|epoch|utc|days?|seconds)\b/i;

/** Matches the object in `pagination[page]`, `searchCriteria[pageSize]` or `paging.offset`, but not in `filter[size]`. */
const PAGINATION_PREFIX_PATTERN = /^(pag(ing|ination|eable|er)|(search_?)?criteria|search|query|options|params)[[.]/i;
const PAGINATION_OBJECT_NAME_PATTERN = /^(pag(e|ing|ination|eable|er)|(search_?)?criteria)$/i;
/** Matches the description of a parameter that is compared with a field of each row, and so is not a row count. */
const KEY_COMPARISON_PATTERN =
  /(id|number|sequence|key)`?( \w+){0,2} (greater than|higher than|larger than|above|after|>) (this|that|the (offset|given|specified|value))|\b(after|above) (this|the (given|specified)) (\w+ ?)?(id|number)\b(?! of)|\b(last|highest) (\w+ ?)?(id|number)\b(?! of)/i;
const KEY_FIELD_NAME_PATTERN = /(id|number|no|sequence|key)$/;

/** Names of parameters that take a row id in some APIs and an opaque cursor in others. */
export const ID_OR_CURSOR_NAME_PATTERN = /^(after|marker)$/i;

/** Tested against the normalized name. In this table and the next two, the first rule that matches decides. */
const NAME_RULES: ParameterRoleRule[] = [
  // `per_page`, `pageSize`, `limit`, `$top`, `maxResults`
  [
    "size",
    /perpage$|^((page|batch|chunk|fetch|result)(size|limit|len|length)|limit|size|top|take|max(results?|items?|records?|rows?|entries|size|pagesize|count)(count)?)$/,
  ],
  ["page", /^(page(number|no|nr|num|index)?|currentpage|skippages)$/],
  // `offset`, `$skip`, `startAt`, `firstResult`
  [
    "offset",
    /^((page|row|record|result|item|start)?offset|skip(count|rows|records)?|startat|(start|from|first)(index|pos|position|row|record|result|item))$/,
  ],
  // `starting_after`, `page[after]`, `since_id`, `marker`
  ["lastId", /^((page)?(starting|start)?after(id)?|(since|from|last|lastseen)id|marker)$/],
  ["firstId", /^endingbefore$/],
  // `cursor`, `pageToken`, `$skiptoken`, `page_info`, `continue`
  [
    "cursor",
    /cursor$|^(next)?(page|paging|pagination|continuation|skip|next|batch|resume|resumption|scroll|start|exclusivestart)(token|key)$|^(bookmark|scrollid|pageinfo|continuation|continue(from|at|after)?|next(page|marker)?)$/,
  ],
  // Requests the total: `$inlinecount`, `$count`, `includeTotal`
  ["count", /^(inlinecount|countall|count|(with|include)(total|count|totalcount))$/],
];
/** Tested against the start of the description, for the parameters that NAME_RULES leave unassigned. */
const DESCRIPTION_RULES: ParameterRoleRule[] = [
  ["size", /\b(per page|page size|size of (a|the|each) page|number of \w+ (to return|returned|in a page))\b/i],
  ["page", /\b(page (number|index)|number of the page|which page|page to (return|fetch|retrieve))\b/i],
  ["offset", /\b(\w+s to skip|(index|position|offset) of the first|(pagination|paging|row|result) offset)\b/i],
  ["cursor", /\b(cursor|continuation token|(page|pagination|paging) token|next page)\b/i],
];
/** Ambiguous names, which are tested last, and only for a numeric parameter that is not described as a time. */
const NUMERIC_NAME_RULES: ParameterRoleRule[] = [
  ["size", /^(count|rows|max|num|pp|length|first)$/],
  ["page", /^(p|pg)$/],
  // The lookbehind excludes time offsets such as `tzOffset`.
  ["offset", /^(start|from|position)$|(?<!zone|tz|utc|gmt|time|day|month|year)offset$/],
];

/** In order of precedence. */
const ROLE_DETECTORS = [memoizeByKey(detectRoleByName), memoizeByKey(detectRoleByDescription)];

/** Returns the first query parameter that has each role. No parameter is returned for two roles. */
export function detectPaginationParameters(
  parameters: readonly OperationParameter[],
): Partial<Record<PaginationParameterRole, OperationParameter>> {
  const parametersByRole: Partial<Record<PaginationParameterRole, OperationParameter>> = {};
  const queryParameters = parameters.filter((parameter) => parameter.in === "query").flatMap(flattenPaginationObject);
  for (const detectRole of ROLE_DETECTORS) {
    for (const parameter of queryParameters) {
      const role = Object.values(parametersByRole).includes(parameter) ? undefined : detectRole(parameter);
      if (role) parametersByRole[role] ??= parameter;
    }
  }
  return parametersByRole;
}

/**
 * Returns the parameters outside the query, such as headers and path parameters, that select a page or its size. The
 * paginator cannot change them, so they only indicate that one response may not be the complete list.
 */
export function detectNonQueryPaginationParameters(
  parameters: readonly OperationParameter[],
): { role: PaginationParameterRole; parameter: OperationParameter }[] {
  return parameters.flatMap((parameter) => {
    if (parameter.in === "query") return [];
    const role = detectRoleByName({ ...parameter, name: parameter.name.replace(/^x-(ms-)?/i, "") });
    return role && role !== "count" ? [{ role, parameter }] : [];
  });
}

/** Splits an object parameter, such as JSON:API's `page` with `number` and `size`, into one parameter per property. */
function flattenPaginationObject(parameter: OperationParameter): OperationParameter[] {
  const { name, style, schema } = parameter;
  if (!schema.properties || !PAGINATION_OBJECT_NAME_PATTERN.test(name)) return [parameter];
  return Object.entries(schema.properties).map(([propertyName, propertySchema]) => ({
    ...parameter,
    name: style === "deepObject" ? `${name}[${propertyName}]` : propertyName,
    description: propertySchema.description,
    schema: propertySchema,
  }));
}

/** Returns the index of the first page or row, 0 or 1, if the parameter's default, description or minimum shows it. */
export function inferStartIndex({ schema, description = "" }: OperationParameter): number | undefined {
  const defaultValue = String(schema.default);
  if (defaultValue === "0" || defaultValue === "1") return Number(defaultValue);
  if (/\b(zero|0)-(based|indexed)/i.test(description)) return 0;
  return schema.minimum === 1 || /\b(one|1)-(based|indexed)/i.test(description) ? 1 : undefined;
}

/**
 * Whether the API paginates only if `page=1` is sent, as in Xero's "e.g. page=1 – Up to 100 invoices will be returned".
 * An example alone is not sufficient: if page numbers started at 0, sending 1 would skip a page.
 */
export function isPageOneRequired({ name, schema, description = "", example }: OperationParameter): boolean {
  if (schema.default !== undefined || schema.minimum === 0 || /\b(0|zero|second)\b/i.test(description)) return false;
  const hasPageOneExample = String(example) === "1" || description.match(/\w+=\d+/)?.[0] === `${name}=1`;
  return hasPageOneExample && /\bup to \d+ /i.test(description);
}

/**
 * Returns the normalized names of the row fields that the description of a `lastId` parameter may refer to, longest
 * first: "journals with a JournalNumber greater than this" yields `journalnumber`.
 */
export function findDescribedKeyNames({ description = "" }: OperationParameter): string[] {
  if (!KEY_COMPARISON_PATTERN.test(description)) return [];
  const words = description.split(/\s+/).map(normalizeName);
  return words
    .flatMap((word, index) => (KEY_FIELD_NAME_PATTERN.test(word) ? [word, `${words[index - 1] ?? ""}${word}`] : []))
    .sort((left, right) => right.length - left.length);
}

export function isNumericParameter({ schema }: OperationParameter): boolean {
  return getSchemaTypes(schema).some((type) => type === "integer" || type === "number");
}

/** Applies NAME_RULES, and then corrects or discards the role if the type or the description contradicts it. */
function detectRoleByName(parameter: OperationParameter): PaginationParameterRole | undefined {
  const { schema, description = "" } = parameter;
  const name = normalizeName(parameter.name.replace(PAGINATION_PREFIX_PATTERN, ""));
  const role = NAME_RULES.find(([, pattern]) => pattern.test(name))?.[0];
  const types = getSchemaTypes(schema);
  if (types.includes("array") || types.includes("object")) return undefined;
  if (role === "count") return types.includes("boolean") || name === "inlinecount" ? role : undefined;
  if (types.includes("boolean")) return undefined;
  const isNumeric = isNumericParameter(parameter);
  // For example, an image `size` of `small` or `large`.
  if (role === "size" && schema.enum && !isNumeric) return undefined;
  if (!isNumeric && /cursor|token/i.test(description)) {
    if (role === "page" || role === "offset") return "cursor";
    if (ID_OR_CURSOR_NAME_PATTERN.test(name) && !/\bids?\b/i.test(description)) return "cursor";
  }
  if (role === "offset" && KEY_COMPARISON_PATTERN.test(description) && !/\bpage number/i.test(description))
    return "lastId";
  if (role === "offset" && /\bpage (number|index)\b/i.test(description)) return "page";
  if ((name === "after" || name === "offset") && isTimeParameter(parameter)) return undefined;
  return /^(prev|previous|before|sync)/.test(name) ? undefined : role;
}

export function isTimeParameter({ schema, description = "" }: OperationParameter): boolean {
  return schema.format?.startsWith("date") || /\b(date|time ?zone|timestamp|utc)\b/i.test(description);
}

/** Applies DESCRIPTION_RULES and then NUMERIC_NAME_RULES. A cursor must be a free-form string, and the rest numeric. */
function detectRoleByDescription(parameter: OperationParameter): PaginationParameterRole | undefined {
  const { schema } = parameter;
  const description = (parameter.description ?? "").slice(0, DESCRIPTION_PREFIX_LENGTH);
  const name = normalizeName(parameter.name.replace(PAGINATION_PREFIX_PATTERN, ""));
  if (/before|prev|sort|order|direction/.test(name)) return undefined;
  const isFreeFormString = schema.type === "string" && !schema.enum && !schema.format;
  const isNumeric = isNumericParameter(parameter);
  const descriptionRule = DESCRIPTION_RULES.find(
    ([role, pattern]) => (role === "cursor" ? isFreeFormString : isNumeric) && pattern.test(description),
  );
  if (descriptionRule) return descriptionRule[0];
  if (!isNumeric || TIME_DESCRIPTION_PATTERN.test(description)) return undefined;
  return NUMERIC_NAME_RULES.find(([, pattern]) => pattern.test(name))?.[0];
}
