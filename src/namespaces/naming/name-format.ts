/** Builds the text of a name from its words. */
import { createHash } from "node:crypto";
import { toCamelCase, toSingular } from "../../core/text/words.ts";

/** When a name is truncated, at least this many of its characters precede the suffix. */
const MIN_STEM_LENGTH = 3;

/**
 * Joins `prefixWords`, `middleWords` and `suffixWords` into a camelCase name of at most `maxLength` characters.
 * Words are dropped from the start of `middleWords`, because the last ones name what the operation returns. If the
 * name is still too long with one middle word, it is truncated before the suffix.
 */
export function joinWordsWithinLimit(
  prefixWords: string[],
  middleWords: string[],
  suffixWords: string[],
  maxLength: number,
): string {
  for (let droppedCount = 0; droppedCount < Math.max(1, middleWords.length); droppedCount++) {
    const name = toCamelCase([...prefixWords, ...middleWords.slice(droppedCount), ...suffixWords]);
    if (name.length <= maxLength) return name;
  }
  // The empty first word makes `toCamelCase` capitalize every suffix word.
  const suffix = toCamelCase(["", ...suffixWords]).slice(0, maxLength - MIN_STEM_LENGTH);
  return toCamelCase([...prefixWords, ...middleWords.slice(-1)]).slice(0, maxLength - suffix.length) + suffix;
}

/** Removes each word that the next one repeats, in singular or plural: `report report runs` becomes `report runs`. */
export function removeRepeatedWords(words: string[]): string[] {
  return words.filter((word, index) => toSingular(word) !== toSingular(words[index + 1] ?? ""));
}

/** Returns four hexadecimal digits that depend only on `text`, for names that no words can distinguish. */
export function createHashSuffix(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 4);
}
