/** Builds a list's pagination plan: what the spec and the settings show before any request is sent. */
import { SetupError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Operation, OperationParameter } from "../../openapi/model.ts";
import { getODataInfo } from "../../openapi/odata/model.ts";
import { getPlaceholderNames } from "../../openapi/parameter-object.ts";
import type { PagingCorrection, PagingSettings } from "../../settings/sections/pagination.ts";
import { type PageSizeParameter, resolvePageSizes } from "./page-size.ts";
import {
  detectNonQueryPaginationParameters,
  detectPaginationParameters,
  findDescribedKeyNames,
  ID_OR_CURSOR_NAME_PATTERN,
  inferStartIndex,
  isNumericParameter,
  isPageOneRequired,
} from "./parameters.ts";
import type { ResponseSchemaInfo } from "./response-schema.ts";
import { extractPathNouns, type RowArrayHints } from "./row-array.ts";
import { detectTimeBoundParameters, type TimeBoundParameter } from "./time-bounds.ts";

/** `page`, `offset`, `cursor`, `lastId` and `firstId` are query parameter names, as they are sent to the API. */
export interface PaginationPlan extends RowArrayHints {
  /** The setting `paging.style`. If it is set, no other style is tried. */
  style?: PagingCorrection["style"];
  page?: string;
  /** Absent if the spec does not state it. The paginator then detects it, because a wrong guess would skip a page. */
  firstPageNumber?: number;
  /** The first request includes the page number, because some APIs return abbreviated rows without it. */
  shouldSendFirstPageNumber: boolean;
  offset?: string;
  /** The offset of the first row. Absent if the spec does not state it and the name, such as `startIndex`, allows 1. */
  firstOffset?: number;
  cursor?: string;
  lastId?: string;
  /** Normalized names of the row field whose value `lastId` takes, if its description names one. */
  lastIdFieldNames?: string[];
  /** Time filters that can select the rows after a page. Set only if the operation has no pagination parameter. */
  timeBoundParameters?: TimeBoundParameter[];
  /** The parameter may accept only cursors that the API issued, as a string named `offset` or `after` may. */
  mayRequireOpaqueCursor: boolean;
  /** Paginates backward, from the id of a page's first row. */
  firstId?: string;
  sizeParameter?: PageSizeParameter;
  /** All query parameters, for matching a response field such as `nextFrom` to the parameter `from`. */
  queryParameterNames: string[];
  /** Header and path parameters with which a caller can start at a later page. */
  nonQueryStartParameters: OperationParameter[];
  /** The parameter and value that make the API report the total. */
  countParameter?: { name: string; value: string };
  /** The page or offset parameter of other operations of the API, if this operation declares no pagination. */
  fallbackParameter?: PaginationConvention["parameter"];
  declaredRowsPath?: string[];
  /** The settings `paging.rows`, `paging.total` and `paging.next`. */
  rowsPathOverride?: string;
  totalPathOverride?: string | false;
  nextPathOverride?: string;
  /** Sets of fields that may identify a row, most likely first. */
  candidateKeys: string[][];
  /** `candidateKeys` holds only the declared key, so equal rows that lack it may be distinct records. */
  isKeyKnown: boolean;
  /** The spec or the settings declare a next link or cursor, so a response without one is the last page. */
  hasDeclaredNextPointer: boolean;
  /** The spec suggests that one response may not be the complete list, for example by a page size parameter. */
  hasPaginationHints: boolean;
}

/** A parameter that a caller can set. `name` is its name in the tool's input schema. */
interface ExposedParameter {
  name: string;
  required: boolean;
  parameter: OperationParameter;
}

/** What is inferred from all operations of an API together. */
export interface PaginationConvention {
  /** The first page or offset parameter that any operation declares. */
  parameter?: { style: "page" | "offset"; name: string };
  /** For each collection path, the path parameters that identify one of its records. */
  keysByCollectionPath: Map<string, string[]>;
}

/** Splits `/invoices/{id}` or the OData path `/Invoices({id})` into the collection path and the key segment. */
const COLLECTION_AND_KEY_PATTERN = /^(.*?)(\/\{[^/]+}|\([^/]*\))\/?$/;
/** The values of `paging.style` that use a query parameter, in order of precedence. */
const PARAMETER_STYLES = ["cursor", "lastId", "offset", "page"] as const;

export function detectPaginationConvention(operations: readonly Operation[]): PaginationConvention {
  const convention: PaginationConvention = { keysByCollectionPath: new Map() };
  for (const { path, parameters } of operations) {
    const [, collectionPath, keySegment] = COLLECTION_AND_KEY_PATTERN.exec(path) ?? [];
    if (collectionPath && keySegment)
      convention.keysByCollectionPath.set(collectionPath, getPlaceholderNames(keySegment));
    if (convention.parameter) continue;
    const { page, offset } = detectPaginationParameters(parameters);
    const parameter = page ?? offset;
    if (parameter) convention.parameter = { style: page ? "page" : "offset", name: parameter.name };
  }
  return convention;
}

/** Builds the plan of `endpoint`. `settings` is `namespaces.<name>.paging`, which overrides what is detected. */
export function buildPaginationPlan(
  endpoint: ResponseSchemaInfo & { operation: Operation; inputs: ExposedParameter[] },
  convention: PaginationConvention,
  settings: PagingSettings | undefined,
): PaginationPlan {
  const overrides: PagingCorrection = settings === "none" ? { style: "none" } : (settings ?? {});
  const { operation, paginationFields } = endpoint;
  const parameters = endpoint.inputs.map(({ parameter }) => parameter);
  const { page, offset, cursor, lastId, firstId, size, count } = detectPaginationParameters(parameters);
  const nonQueryParameters = overrides.style === "none" ? [] : detectNonQueryPaginationParameters(parameters);
  const pathKey = convention.keysByCollectionPath.get(operation.path.replace(/\/$/, ""));
  const odata = getODataInfo(operation);
  const declaredKey = overrides.key ?? (odata?.keyProperties.length ? odata.keyProperties : undefined);
  const explicitFirstPage = overrides.firstPage ?? (page && isPageOneRequired(page) ? 1 : undefined);
  const plan: PaginationPlan = {
    pathNouns: extractPathNouns(operation.path),
    isPaginated: false,
    style: overrides.style,
    page: page?.name,
    firstPageNumber: explicitFirstPage ?? (page && inferStartIndex(page)),
    shouldSendFirstPageNumber: false,
    offset: offset?.name,
    firstOffset: offset && inferFirstOffset(offset),
    mayRequireOpaqueCursor: offset
      ? !isNumericParameter(offset)
      : ID_OR_CURSOR_NAME_PATTERN.test((lastId ?? cursor)?.name ?? ""),
    cursor: cursor?.name,
    lastId: lastId?.name,
    lastIdFieldNames: lastId && findDescribedKeyNames(lastId),
    firstId: firstId?.name,
    countParameter: count && { name: count.name, value: /inline/i.test(count.name) ? "allpages" : "true" },
    queryParameterNames: parameters.flatMap((parameter) => (parameter.in === "query" ? parameter.name : [])),
    nonQueryStartParameters: nonQueryParameters.flatMap(({ role, parameter }) => (role === "size" ? [] : parameter)),
    declaredRowsPath: endpoint.rowsPath,
    rowsPathOverride: overrides.rows,
    totalPathOverride: overrides.total,
    nextPathOverride: overrides.next,
    isKeyKnown: declaredKey !== undefined,
    candidateKeys: declaredKey ? [declaredKey] : [["@id"], ["id"], ...(pathKey ? [pathKey] : []), ["uuid"]],
    hasDeclaredNextPointer:
      overrides.next !== undefined ||
      overrides.style === "link" ||
      paginationFields.some(({ role }) => role === "next" || role === "cursor"),
    hasPaginationHints:
      size !== undefined ||
      nonQueryParameters.length > 0 ||
      paginationFields.some(({ role }) => role === "page" || role === "pageCount" || role === "more"),
  };
  applyStyleOverride(plan, overrides, operation.path);
  plan.isPaginated = Boolean(plan.page ?? plan.offset ?? plan.cursor ?? plan.lastId);
  // An API may reject a page number that is combined with an offset or a cursor.
  plan.shouldSendFirstPageNumber =
    explicitFirstPage !== undefined && !(plan.offset ?? plan.cursor ?? plan.lastId) && plan.style !== "none";
  if (!plan.isPaginated && !plan.style) {
    plan.fallbackParameter = convention.parameter;
    plan.timeBoundParameters = detectTimeBoundParameters(parameters);
  }

  const sizeName = overrides.sizeParameter ?? size?.name;
  if (sizeName) {
    const sizeParameter = sizeName === size?.name ? size : parameters.find(({ name }) => name === sizeName);
    const sizes = resolvePageSizes(sizeParameter, overrides.maxSize, odata?.maxPageSize);
    const canRequestNextPage = plan.style !== "none" && (plan.isPaginated || plan.hasDeclaredNextPointer);
    const preferredSize = canRequestNextPage ? sizes.preferredSize : undefined;
    plan.sizeParameter = { name: sizeName, ...sizes, preferredSize };
  }
  return plan;
}

/** Sets the parameter of `style` in `plan`, and clears the parameters of the other styles. */
function applyStyleOverride(plan: PaginationPlan, { style, parameter }: PagingCorrection, path: string): void {
  if (style === undefined || style === "none" || style === "link") {
    if (!parameter) return;
    throw new SetupError(
      "invalidSetting",
      `namespaces: paging.parameter "${truncateText(parameter, 60)}" for ${path} needs paging.style to be page, offset, cursor or lastId, but it is ${style ?? "not set"}.`,
    );
  }
  // A parameter such as `after` is detected as `lastId`, but may take a cursor.
  const detectedName = plan[style] ?? (style === "cursor" ? plan.lastId : undefined);
  const defaultName = style === "lastId" ? "starting_after" : style;
  for (const parameterStyle of PARAMETER_STYLES) plan[parameterStyle] = undefined;
  plan[style] = parameter ?? detectedName ?? defaultName;
}

function inferFirstOffset(parameter: OperationParameter): number | undefined {
  return inferStartIndex(parameter) ?? (isSkipParameterName(parameter.name) ? 0 : undefined);
}

/** Whether `name` denotes a number of rows to skip. Other offset parameters are row indexes, which start at 0 or 1. */
export function isSkipParameterName(name: string): boolean {
  return /offset|skip/i.test(name);
}

/** Returns the names of the parameters that select a page or its size. */
export function getPaginationParameterNames(plan: PaginationPlan): string[] {
  return [plan.page, plan.offset, plan.cursor, plan.lastId, plan.firstId, plan.sizeParameter?.name].filter(
    (name) => name !== undefined,
  );
}

/** Formats `plan` as one line, for `vitrine inspect`. */
export function formatPaginationPlan(plan: PaginationPlan): string {
  if (plan.style === "none") return "none";
  const styleLabels = PARAMETER_STYLES.flatMap((style) => (plan[style] ? `${style} (${plan[style]})` : []));
  const rowsPath = plan.rowsPathOverride ?? plan.declaredRowsPath?.join(".");
  return [
    styleLabels.join(" or ") || (plan.hasDeclaredNextPointer ? "next link" : "detected from each response"),
    plan.sizeParameter?.preferredSize && `${plan.sizeParameter.name}=${plan.sizeParameter.preferredSize}`,
    rowsPath && `rows in ${rowsPath}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/**
 * Returns default values for the required pagination parameters among `inputs`, by input name, so that the first page
 * can be requested without arguments.
 */
export function getRequiredPaginationDefaults(inputs: ExposedParameter[]): Record<string, number> {
  const requiredInputs = inputs.filter(({ required, parameter }) => required && parameter.in === "query");
  if (requiredInputs.length === 0) return {};
  const { page, offset, size } = detectPaginationParameters(requiredInputs.map(({ parameter }) => parameter));
  const defaultsByParameter = new Map([
    [page, page && inferStartIndex(page)],
    [offset, offset && (inferFirstOffset(offset) ?? 0)],
    [size, resolvePageSizes(size, undefined).preferredSize],
  ]);
  return Object.fromEntries(
    requiredInputs.flatMap(({ name, parameter }) => {
      const defaultValue = defaultsByParameter.get(parameter);
      return defaultValue === undefined ? [] : [[name, defaultValue]];
    }),
  );
}
