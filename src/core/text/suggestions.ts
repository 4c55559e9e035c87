import { distance } from "fastest-levenshtein";
import { normalizeName } from "./words.ts";

/** Bounds the cost of the edit distance, because `name` comes from a caller. */
const MAX_COMPARED_LENGTH = 100;

/** Returns the member of `candidates` with the smallest edit distance to `name`. */
export function findClosestMatch(name: string, candidates: Iterable<string>): string | undefined {
  const normalizedName = normalizeName(name.slice(0, MAX_COMPARED_LENGTH));
  let closestMatch: string | undefined;
  let minDistance = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const editDistance = distance(normalizedName, normalizeName(candidate));
    if (editDistance >= minDistance) continue;
    closestMatch = candidate;
    minDistance = editDistance;
  }
  return closestMatch;
}

/** Returns ` Did you mean "…"?` with the candidate closest to `name`, or an empty string if `candidates` is empty. */
export function formatSuggestion(name: string, candidates: Iterable<string>): string {
  const closestMatch = findClosestMatch(name, candidates);
  return closestMatch === undefined ? "" : ` Did you mean "${closestMatch}"?`;
}

/** Returns whether `name` differs from `candidate` in at most a quarter of its letters, ignoring case and punctuation. */
export function isLikelyMisspelling(name: string, candidate: string): boolean {
  const normalizedName = normalizeName(name.slice(0, MAX_COMPARED_LENGTH));
  return distance(normalizedName, normalizeName(candidate)) <= normalizedName.length / 4;
}
