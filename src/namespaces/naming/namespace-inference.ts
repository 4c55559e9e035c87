/** Determines which segment of each path is its namespace. The decision depends on all paths of the API. */
import type { Operation } from "../../openapi/model.ts";
import {
  hasPlaceholders,
  isPluralNoun,
  type PathSegment,
  parsePathSegments,
  tokenizeName,
  toSingularNoun,
} from "../path-segments.ts";
import { createHashSuffix, removeRepeatedWords } from "./name-format.ts";
import { isAccessorWord, omitPathPrefixes, type PartitionedPath, toPathKey } from "./path-prefixes.ts";

export interface NamespaceAssignment {
  /** The segments that the name omits, such as `api`, `v1` and a tenant. */
  omittedSegments: PathSegment[];
  namespaceWords: string[];
  /** The namespace's segment and those after it. Empty for the root path of the API. */
  segments: PathSegment[];
  /** True if some path selects one record of the namespace with a placeholder. */
  hasRecordPath: boolean;
}

/** The paths of an API, as results of `toPathKey`. */
interface PathKeyIndex {
  /** Each path that has a placeholder, up to the first one: `invoices` for `/invoices/{id}/lines`. */
  recordPathKeys: Set<string>;
  /** Each path that has no placeholder. */
  staticPathKeys: Set<string>;
}

/** The words of an operationId or a tag that do not name a resource. */
const STOP_WORD_PATTERN = /^(get|list|all|by|id|using|\d+)$/;

export function inferNamespaces(operations: readonly Operation[]): Map<Operation, NamespaceAssignment> {
  const parsedPaths = operations.map(({ path }) => parsePathSegments(path));
  assignWordsToNonLatinSegments(parsedPaths, operations);
  const paths = omitPathPrefixes(parsedPaths);
  const pathKeyIndex = buildPathKeyIndex(paths);
  return new Map(
    operations.map((operation, index) => [operation, assignNamespace(paths[index] as PartitionedPath, pathKeyIndex)]),
  );
}

function buildPathKeyIndex(paths: PartitionedPath[]): PathKeyIndex {
  const recordPathKeys = new Set<string>();
  const staticPathKeys = new Set<string>();
  for (const { segments } of paths) {
    const placeholderIndex = segments.findIndex(hasPlaceholders);
    if (placeholderIndex < 0) staticPathKeys.add(toPathKey(segments));
    else recordPathKeys.add(toPathKey(segments.slice(0, placeholderIndex + 1)));
  }
  return { recordPathKeys, staticPathKeys };
}

/**
 * The namespace is normally the first segment. A collection that is nested without a placeholder before it is a
 * namespace of its own: `issuingCards` for `/issuing/cards`, `customerGroups` for `/customers/groups/{id}`.
 */
function assignNamespace(
  { omittedSegments, segments }: PartitionedPath,
  { recordPathKeys, staticPathKeys }: PathKeyIndex,
): NamespaceAssignment {
  const [firstSegment] = segments;
  if (!firstSegment) return { omittedSegments, namespaceWords: ["root"], segments, hasRecordPath: false };
  const firstKey = toPathKey([firstSegment]);
  // A segment such as `/issuing` only groups other resources, and is not one itself.
  const startsWithGroup =
    !recordPathKeys.has(firstKey) &&
    !staticPathKeys.has(firstKey) &&
    !isPluralNoun(firstSegment.words) &&
    !isAccessorWord(firstKey);
  for (let index = 1; index < segments.length && !hasPlaceholders(segments[index - 1]); index++) {
    const { words } = segments[index] as PathSegment;
    if (isAccessorWord(words[0])) break;
    const pathKey = toPathKey(segments.slice(0, index + 1));
    const hasRecordPath = recordPathKeys.has(pathKey);
    const isCollection = hasRecordPath
      ? isPluralNoun(words) || staticPathKeys.has(pathKey)
      : startsWithGroup && index === 1 && isPluralNoun(words);
    if (!isCollection) continue;
    const parentWords = segments.slice(0, index).flatMap((segment) => toSingularNoun(segment.words));
    const namespaceWords = removeRepeatedWords([...parentWords, ...words]);
    return { omittedSegments, namespaceWords, segments: segments.slice(index), hasRecordPath };
  }
  return { omittedSegments, namespaceWords: firstSegment.words, segments, hasRecordPath: recordPathKeys.has(firstKey) };
}

/**
 * Sets `words` on each segment of `paths` that cannot be transliterated. The words come from the operationId or a tag
 * of the operation with the shortest path that ends in that segment, or else from a hash of the segment.
 */
function assignWordsToNonLatinSegments(paths: PathSegment[][], operations: readonly Operation[]): void {
  const sources = operations
    .flatMap((operation, index) => {
      const lastSegment = paths[index]?.at(-1);
      return lastSegment && isNonLatinSegment(lastSegment) ? { operation, text: lastSegment.text } : [];
    })
    .sort((left, right) => compareOperationPaths(left.operation, right.operation));
  const wordsByText = new Map<string, string[]>();
  for (const { operation, text } of sources) {
    const words = [operation.operationId ?? "", ...operation.tags]
      .map((name) => tokenizeName(name).filter((word) => !STOP_WORD_PATTERN.test(word)))
      .find((candidate) => candidate.length > 0);
    if (words && !wordsByText.has(text)) wordsByText.set(text, words);
  }
  for (const segment of paths.flat().filter(isNonLatinSegment)) {
    segment.words = wordsByText.get(segment.text) ?? ["resource", createHashSuffix(segment.text)];
  }
}

function isNonLatinSegment({ text, words }: PathSegment): boolean {
  return words.length === 0 && text !== "";
}

/** Orders by path length, then by path text, so that names do not depend on the order of paths in the spec. */
export function compareOperationPaths(left: Operation, right: Operation): number {
  return left.path.length - right.path.length || (left.path < right.path ? -1 : 1);
}
