/** Selects the response field that holds the list's total, and detects when the total changes between pages. */
import { normalizeName } from "../../core/text/words.ts";
import { type Envelope, findFieldsByRole, getNumberByRole } from "./envelope.ts";
import type { ResponseField } from "./envelope-fields.ts";
import { hasMoreByResponse, isCommonPageSize } from "./has-more.ts";
import { getRequestedPageSize, type PageContext } from "./page-context.ts";
import type { PaginationStateUpdate, ReadonlyPaginationState } from "./state.ts";

/** Names that may denote a row count. The lookbehind excludes `account` and `discount`. */
const COUNT_NAME_PATTERN =
  /total|(?<!ac|dis)count|match|found|hits|size|records|rows|results|entries|items|available|^n(um|b)/i;
/** Names of amounts, durations, byte sizes and estimates, such as `totalAmount`. */
const NON_COUNT_NAME_PATTERN =
  /amount|sum|balance|price|cost|net|gross|tax|vat|debit|credit|cents|due|paid|time|bytes|estimate/i;

/** These two are tested against `<normalized path>=<value>` of each field. */
const LOWER_BOUND_MARKER_PATTERN =
  /relation=(gte?|greater)|(total|count|hits)\w*(exceeded|capped|lowerbound|atleast|limited)=true|^(is)?(capped|lowerbound)=true/i;
const ESTIMATE_MARKER_PATTERN =
  /(total|count|found|hits)\w*(exact|accurate)=false|(exact|exhaustive)(total|count|nbhits)=false|(total|count)\w*(estimated?|approximate)=true/i;
/** Matches a total such as `1000+` or `>1000`. */
const LOWER_BOUND_TEXT_PATTERN = /^(\d{1,15}\+|>=? ?\d{1,15})$/;

/** Returns what the page in `context` changes about the total. `state` already counts the rows of that page. */
export function getTotalCountUpdate(state: ReadonlyPaginationState, context: PageContext): PaginationStateUpdate {
  const { envelope } = context;
  if (state.readPageCount <= 1 && state.totalFieldPath === undefined)
    return reclassifyInexactTotal(detectTotal(envelope, getRequestedPageSize(context)), context);
  if (state.totalCount === undefined || envelope.rows.length === 0) return {};
  // Under a time bound, the total counts only the remaining rows.
  if (context.pointer.style === "timeBound") return compareTotals(state, state.totalCount);
  const totalField = envelope.fields.find(({ path }) => path.join(".") === state.totalFieldPath);
  // Some APIs report a total of 0, or none, on every page but the first.
  return compareTotals(state, (totalField?.role && Number(totalField.text)) || state.totalCount);
}

/** Replaces the `detectedTotal` of a first page if the response shows that it is a lower bound or an estimate. */
function reclassifyInexactTotal(detectedTotal: PaginationStateUpdate, context: PageContext): PaginationStateUpdate {
  const { fields, rows } = context.envelope;
  const total = detectedTotal.totalCount ?? detectedTotal.candidateTotal;
  const boundField = fields.find(
    ({ path, text }) => LOWER_BOUND_TEXT_PATTERN.test(text) && COUNT_NAME_PATTERN.test(path.join()),
  );
  if (boundField) return { totalLowerBound: Number(boundField.text.replace(/\D/g, "")) };
  if (total === undefined) return detectedTotal;
  const markers = fields.flatMap(({ role, path, text }) =>
    !role && /^(true|false|g)/i.test(text) ? `${normalizeName(path.join())}=${text}` : [],
  );
  if (markers.some((marker) => LOWER_BOUND_MARKER_PATTERN.test(marker))) return { totalLowerBound: total };
  // Some OData services apply `$top` before they count, even if they then split the result into several pages.
  const mayCountTop =
    context.plan.sizeParameter?.name === "$top" && total === getRequestedPageSize(context) && total > rows.length;
  const isEstimate = markers.some((marker) => ESTIMATE_MARKER_PATTERN.test(marker));
  return mayCountTop || isEstimate ? { candidateTotal: total } : detectedTotal;
}

/** Finds the total on the first page, or else a candidate for it. */
function detectTotal(envelope: Envelope, requestedPageSize: number | undefined): PaginationStateUpdate {
  const totalFields = findFieldsByRole(envelope, "total");
  // If there are two totals, the other one may count the rows before filtering.
  const filteredTotalFields = totalFields.filter(({ path }) => /filter/i.test(path.join()));
  const field = [
    ...filteredTotalFields,
    ...totalFields,
    ...findFieldsByRole(envelope, "ambiguousTotal"),
    ...findFieldsByRole(envelope, "count"),
  ].find(({ text }) => Number(text) >= envelope.rows.length);
  if (field && !isUnreliableTotal(field, envelope, requestedPageSize))
    return { totalCount: Number(field.text), totalFieldPath: field.path.join(".") };
  const candidateField = field?.role === "count" ? field : findCandidateTotalField(envelope);
  return { candidateTotal: candidateField && Number(candidateField.text) };
}

/** A `total` in a response that has a currency is an amount, and a `count` may be the page size. */
function isUnreliableTotal(
  { role, text }: ResponseField,
  envelope: Envelope,
  requestedPageSize: number | undefined,
): boolean {
  if (role === "ambiguousTotal") return envelope.fields.some(({ path }) => /currency/i.test(path.at(-1) as string));
  if (role !== "count") return false;
  const count = Number(text);
  const equalsPageSize =
    count === envelope.rows.length || count === requestedPageSize || count === getNumberByRole(envelope, "size");
  return equalsPageSize || (isCommonPageSize(count) && hasMoreByResponse(envelope, undefined) !== true);
}

/** Finds an integer field with no known role that exceeds the row count, and whose name might denote the total. */
function findCandidateTotalField({ fields, rows }: Envelope): ResponseField | undefined {
  return fields.find(({ role, type, text, path }) => {
    const name = path.at(-1) as string;
    const exceedsRowCount = !role && type === "number" && /^\d{1,9}$/.test(text) && Number(text) > rows.length;
    return exceedsRowCount && path.length < 3 && COUNT_NAME_PATTERN.test(name) && !NON_COUNT_NAME_PATTERN.test(name);
  });
}

/** Returns the update for a later page that reports `newTotal`. */
function compareTotals(state: ReadonlyPaginationState, newTotal: number): PaginationStateUpdate {
  const previousTotal = state.totalCount ?? newTotal;
  const isPerPageCount =
    newTotal < state.emittedRowCount && newTotal === state.lastPageRowCount && previousTotal <= state.maxPageRowCount;
  // A total that stays the same while more distinct rows arrive is the limit at which the API stops counting.
  const isCapped = newTotal === previousTotal && state.emittedRowCount > newTotal && !state.hasDuplicates;
  if (isPerPageCount || isCapped) return { totalCount: undefined, totalFieldPath: "" };
  // Some APIs count only the rows from the current position on.
  const previousRowCount = state.receivedRowCount - state.lastPageRowCount;
  if (newTotal === previousTotal - previousRowCount && previousRowCount > 1) return {};
  // A deletion shifts an unread row onto a page that was already read. An insertion shows in the final row count,
  // but only if rows have a key by which duplicates are removed.
  const hasListChanged = newTotal < previousTotal || (newTotal > previousTotal && state.keySelector === "none");
  return { totalCount: newTotal, incompleteReason: hasListChanged ? "listChanged" : undefined };
}
