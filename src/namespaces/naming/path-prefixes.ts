/** Finds the path segments that tool names omit: `api`, a version, a product name or a tenant. */
import { toSingular } from "../../core/text/words.ts";
import { hasPlaceholders, isPluralNoun, isVersionSegment, type PathSegment } from "../path-segments.ts";

/** The segments of one path, divided by whether its tool name uses them. */
export interface PartitionedPath {
  /** The segments that the name omits, such as `api`, `v1` and a tenant. */
  omittedSegments: PathSegment[];
  segments: PathSegment[];
}

interface PathState extends PartitionedPath {
  /** The segments that precede `api` or a version, and so are probably part of a prefix too. */
  likelyPrefixSegments: PathSegment[];
}

const GENERIC_SEGMENT_PATTERN = /^(apis?|rest|restapi|webapi|odata|json|wp-json|index|api[-_]?v?\d+)$/i;
const TENANT_SEGMENT_PATTERN =
  /^(company|tenant|organi[sz]ation|org|administration|workspace|realm|division|business)$/;
/** The first word of a segment that names a lookup on its parent, and not a resource: `by-number`, `search`. */
const ACCESSOR_WORD_PATTERN = /^(by|for|search|find|lookup|query|get|list|fetch|download|export|pagination)$/;
/** A first segment with a well-known tenant name, such as `/companies/{id}`, must start more than this fraction of paths. */
const MIN_NAMED_TENANT_RATIO = 0.5;
/** The fraction for a tenant of any other name, such as `/Accounts/{Sid}`. */
const MIN_TENANT_RATIO = 0.75;
/** The fraction for a first segment without placeholders, such as `/kb`. */
const MIN_STATIC_PREFIX_RATIO = 0.8;
/** A first segment that could itself be a resource is a prefix only if it has this many child collections. */
const MIN_CHILD_COLLECTION_COUNT = 3;

/** Partitions each of `paths`. All paths of the API must be passed together. The segment arrays are modified. */
export function omitPathPrefixes(paths: PathSegment[][]): PartitionedPath[] {
  const states = paths.map((segments): PathState => ({ omittedSegments: [], likelyPrefixSegments: [], segments }));
  // Each iteration removes one shared first segment, which can expose another.
  let changedStates = states;
  while (changedStates.length > 0) {
    for (const state of changedStates) omitGenericSegments(state);
    changedStates = findPathsWithSharedPrefix(states);
    for (const { omittedSegments, segments } of changedStates) omittedSegments.push(...segments.splice(0, 1));
  }
  return states;
}

export function isAccessorWord(word: string | undefined): boolean {
  return ACCESSOR_WORD_PATTERN.test(word ?? "");
}

/** Returns a key for `segments` that ignores case, punctuation and placeholders. */
export function toPathKey(segments: PathSegment[]): string {
  return segments.map(({ words }) => words.join("")).join("/");
}

/** Omits versions and generic segments, up to the first placeholder: in `/forms/{id}/1099` the number is a name. */
function omitGenericSegments({ omittedSegments, likelyPrefixSegments, segments }: PathState): void {
  let index = 0;
  while (index < segments.length && !hasPlaceholders(segments[index - 1])) {
    const segment = segments[index] as PathSegment;
    const previousSegment = segments[index - 1];
    const isLast = index === segments.length - 1;
    const isGeneric = isLast
      ? previousSegment !== undefined && /^v\d+$/i.test(segment.text)
      : isVersionSegment(segment.text) || GENERIC_SEGMENT_PATTERN.test(segment.text);
    if (!isGeneric && segment.text !== "") {
      index++;
      continue;
    }
    // In `/invoices/v1/{id}` the placeholder selects an invoice.
    if (previousSegment && isPluralNoun(previousSegment.words)) {
      previousSegment.placeholders.push(...segment.placeholders.splice(0));
    }
    likelyPrefixSegments.push(...segments.slice(0, index));
    omittedSegments.push(...segments.splice(index, 1));
  }
}

/** Returns the `paths` whose first segment is a prefix that most paths share, such as a product name or a tenant. */
function findPathsWithSharedPrefix(paths: PathState[]): PathState[] {
  const pathsByFirstSegment = new Map<string, PathState[]>();
  for (const path of paths) {
    const key = toPathKey(path.segments.slice(0, 1));
    if (!pathsByFirstSegment.has(key)) pathsByFirstSegment.set(key, []);
    pathsByFirstSegment.get(key)?.push(path);
  }
  return [...pathsByFirstSegment].flatMap(([prefixKey, group]) => {
    const nestedPaths = group.filter(({ segments }) => segments.length > 1);
    // A path that ends at the first segment, such as `/companies`, counts on neither side of the ratio.
    const pathRatio = nestedPaths.length / (paths.length - group.length + nestedPaths.length);
    if (nestedPaths.length === 0 || pathRatio <= MIN_NAMED_TENANT_RATIO) return [];
    const scopedPaths = nestedPaths.filter(({ segments }) => hasPlaceholders(segments[0]));
    if (scopedPaths.length > 0) {
      const isMostlyScoped = scopedPaths.length * 2 > nestedPaths.length;
      return isMostlyScoped && isTenantPrefix(prefixKey, scopedPaths, pathRatio) ? scopedPaths : [];
    }
    const hasOwnOperation = nestedPaths.length < group.length;
    return !hasOwnOperation && isStaticPrefix(prefixKey, nestedPaths, pathRatio) ? nestedPaths : [];
  });
}

/** Whether a first segment with a placeholder is a tenant. `pathRatio` is the fraction of paths that it starts. */
function isTenantPrefix(prefixKey: string, paths: PathState[], pathRatio: number): boolean {
  if (TENANT_SEGMENT_PATTERN.test(toSingular(prefixKey))) return true;
  return pathRatio >= MIN_TENANT_RATIO && countChildCollections(paths) >= MIN_CHILD_COLLECTION_COUNT;
}

/** Whether a first segment without placeholders only groups `paths`. `pathRatio` is the fraction of paths that it starts. */
function isStaticPrefix(prefixKey: string, paths: PathState[], pathRatio: number): boolean {
  if (pathRatio < MIN_STATIC_PREFIX_RATIO || isAccessorWord(prefixKey)) return false;
  if (paths.every(({ likelyPrefixSegments, segments }) => likelyPrefixSegments.includes(segments[0] as PathSegment))) {
    return true;
  }
  const resourcePaths = paths.filter(({ segments }) => !isAccessorWord(segments[1]?.words[0]));
  if (isPluralNoun([prefixKey])) return countChildCollections(resourcePaths) >= MIN_CHILD_COLLECTION_COUNT;
  return resourcePaths.some(
    ({ segments }) => isPluralNoun(segments[1]?.words ?? []) || hasPlaceholders(segments[1]) || segments.length > 2,
  );
}

/** Counts the distinct second segments of `paths` that have a placeholder. */
function countChildCollections(paths: PathState[]): number {
  const recordPaths = paths.filter(({ segments }) => hasPlaceholders(segments[1]));
  return new Set(recordPaths.map(({ segments }) => toPathKey(segments.slice(1, 2)))).size;
}
