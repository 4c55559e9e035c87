/** Selects the page size to request. */
import type { OperationParameter } from "../../openapi/model.ts";

export interface PageSizeParameter {
  name: string;
  /** The size to send by default. Absent if no next page can be requested, because a size could then truncate the list. */
  preferredSize?: number;
  maxSize: number;
  /** The API accepts only the sizes in an `enum`, which include `preferredSize` and `maxSize`. */
  isEnumerated: boolean;
  /** The default and the maximum that the spec or the settings state. `declaredDefault` is 0 if there is none. */
  declaredDefault?: number;
  declaredMax?: number;
}

const PREFERRED_PAGE_SIZE = 50;
/** A smaller declared default is not used, because it would need too many requests. */
const MIN_USABLE_DEFAULT_SIZE = 10;
const ASSUMED_MAX_PAGE_SIZE = 100;
const MAX_PAGE_SIZE = 1000;
const FALLBACK_PAGE_SIZE = 10_000;
/** Captures the number in "max 200", "maximum page size is 1,000", "between 1 and 50", "up to 100" or "at most 25". */
const DESCRIBED_MAXIMUM_PATTERN =
  /\b(?:max(?:imum)?(?: \w+){0,4}? (?:is |of )?|between 1 and |up to |at most )`?(\d[\d,]*)/i;

/**
 * Derives the preferred and the maximum page size from the spec of `parameter`. `maxSizeOverride` is the setting
 * `paging.maxSize`, and `maxODataTop` is the limit for a `$top` that declares no maximum.
 */
export function resolvePageSizes(
  parameter: OperationParameter | undefined,
  maxSizeOverride: number | undefined,
  maxODataTop: number = MAX_PAGE_SIZE,
): Omit<PageSizeParameter, "name"> {
  const schema = parameter?.schema ?? {};
  const allowedSizes = schema.enum?.map(Number).filter((size) => size > 0);
  const declaredDefault = Number(schema.default) || 0;
  const declaredMax =
    maxSizeOverride ??
    (allowedSizes ? Math.max(...allowedSizes) : (schema.maximum ?? parseDescribedMaximum(parameter?.description)));
  // A large `$top` is safe, because OData allows a service to respond with a shorter page.
  const assumedMax = parameter?.name === "$top" ? maxODataTop : Math.max(ASSUMED_MAX_PAGE_SIZE, declaredDefault);
  const upperBound = allowedSizes ? Number.POSITIVE_INFINITY : MAX_PAGE_SIZE;
  const maxSize = maxSizeOverride ?? Math.min(declaredMax ?? assumedMax, upperBound);

  const isDefaultUsable = declaredDefault >= MIN_USABLE_DEFAULT_SIZE && declaredDefault <= ASSUMED_MAX_PAGE_SIZE;
  const targetSize = isDefaultUsable ? declaredDefault : Math.max(PREFERRED_PAGE_SIZE, schema.minimum ?? 0);
  const nearestAllowedSize = allowedSizes
    ? (allowedSizes.toSorted((left, right) => left - right).find((size) => size >= targetSize) ?? maxSize)
    : targetSize;
  return {
    preferredSize: Math.min(nearestAllowedSize, maxSize),
    maxSize,
    isEnumerated: allowedSizes !== undefined,
    declaredDefault,
    declaredMax,
  };
}

function parseDescribedMaximum(description = ""): number | undefined {
  return Number(DESCRIBED_MAXIMUM_PATTERN.exec(description)?.[1]?.replaceAll(",", "")) || undefined;
}

/**
 * Returns the page size with which to read a list again that has no reachable next page: 0 for none, or `undefined`
 * if no size helps. A service that rejects `$skip` sends next links only without `$top`.
 */
export function selectFallbackPageSize(sizeParameter: PageSizeParameter | undefined): number | undefined {
  if (!sizeParameter) return undefined;
  const { name, preferredSize, declaredMax } = sizeParameter;
  if (name === "$top" && preferredSize) return 0;
  return preferredSize || declaredMax ? undefined : FALLBACK_PAGE_SIZE;
}

/** Returns the page size to send for `requestedRowCount` rows, or `undefined` to send none. */
export function selectPageSize(
  sizeParameter: PageSizeParameter | undefined,
  requestedRowCount: number,
): number | undefined {
  if (!sizeParameter) return undefined;
  const { preferredSize, maxSize, isEnumerated, declaredDefault = 0, declaredMax } = sizeParameter;
  // No next page can be requested, so the only page is made as large as the API allows.
  if (!preferredSize) return declaredMax && requestedRowCount > declaredDefault ? maxSize : undefined;
  if (requestedRowCount <= preferredSize) return preferredSize;
  return isEnumerated ? maxSize : Math.min(requestedRowCount, maxSize);
}
