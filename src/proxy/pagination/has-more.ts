/**
 * Reads what one response states about further rows. The `hasMoreBy…` functions return `undefined` if it states
 * nothing. Their `pageCountFromStart` is the number of pages read, if reading began at the list's first row.
 */
import { type EnvelopeField, normalizeEnvelopeFieldName } from "../../namespaces/pagination/field-roles.ts";
import { type Envelope, findFieldsByRole, getNumberByRole } from "./envelope.ts";
import type { ResponseField } from "./envelope-fields.ts";

const AMBIGUOUS_FLAG_PATTERN = /^(is)?(final|done|truncated)$/;
const COMMON_PAGE_SIZES = new Set([10, 20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000]);

export function isCommonPageSize(rowCount: number): boolean {
  return COMMON_PAGE_SIZES.has(rowCount);
}

/** Whether an API might use `rowCount` as its page size, as with 15, 24 or 75. It includes the common page sizes. */
export function isPlausiblePageSize(rowCount: number): boolean {
  return rowCount >= 10 && (rowCount % 5 === 0 || rowCount % 12 === 0 || Number.isInteger(Math.log2(rowCount)));
}

/** Reads boolean flags such as `has_more` and `isLast`. One flag that indicates more rows is sufficient. */
export function hasMoreByFlag({ fields }: Envelope): boolean | undefined {
  const flags = fields.filter(isPaginationFlag);
  return flags.length > 0 ? flags.some(({ text, role }) => (text === "true") === (role === "more")) : undefined;
}

/** Whether all flags have names such as `isFinal`, which may describe the data and not the list. */
export function hasOnlyAmbiguousFlags({ fields }: Envelope): boolean {
  const flags = fields.filter(isPaginationFlag);
  return (
    flags.length > 0 &&
    flags.every(({ path }) => AMBIGUOUS_FLAG_PATTERN.test(normalizeEnvelopeFieldName(path.at(-1) as string)))
  );
}

function isPaginationFlag({ role }: EnvelopeField): boolean {
  return role === "more" || role === "last";
}

/** Compares `pageCountFromStart` with the response's page count or last page number. */
export function hasMoreByPageCount(envelope: Envelope, pageCountFromStart: number | undefined): boolean | undefined {
  const pageCountField = envelope.fields.find(({ role }) => role === "pageCount");
  if (!pageCountField || pageCountFromStart === undefined) return undefined;
  const reportedValue = Number(pageCountField.text);
  // Page numbers may start at 0, so `lastPage` is compared with this page's number, or else with its lowest possible one.
  const isLastPageNumber = /last|max/i.test(pageCountField.path.join());
  const currentValue = isLastPageNumber
    ? (getNumberByRole(envelope, "page") ?? pageCountFromStart - 1)
    : pageCountFromStart;
  if (currentValue >= reportedValue) return false;
  return pageCountFromStart < reportedValue ? true : undefined;
}

/** Reads, in order of precedence: flags, a non-empty `next`, the page count, an empty `next`, and sibling links. */
export function hasMoreByResponse(envelope: Envelope, pageCountFromStart: number | undefined): boolean | undefined {
  const flagValue = hasMoreByFlag(envelope);
  if (flagValue !== undefined) return flagValue;
  const nextFields = findFieldsByRole(envelope, "next");
  if (nextFields.some(({ text }) => text !== "")) return true;
  if (pageCountFromStart !== undefined && findFieldsByRole(envelope, "pageCount").length > 0)
    return hasMoreByPageCount(envelope, pageCountFromStart);
  if (nextFields.length > 0) return false;
  // An API that links to the first, previous or last page would also link to the next page, if there were one.
  const hasSiblingLink = envelope.fields.some(isSiblingPageLink);
  const hasCursor = envelope.fields.some(({ role, text }) => role === "cursor" && text !== "");
  return hasSiblingLink && !hasCursor ? false : undefined;
}

/** A field named only `first` or `previous` may hold a date or an amount, so a query or a more specific name is required. */
function isSiblingPageLink({ role, text, path }: ResponseField): boolean {
  return role === "siblingLink" && text !== "" && (text.includes("?") || /page|link|cursor|token/i.test(path.join()));
}
