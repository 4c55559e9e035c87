import { splitWords, toSingular } from "../../../core/text/words.ts";

/** Words that a question may contain, and that name no tool. */
const STOP_WORD_PATTERN = /^(a|an|the|all|my|of|for|show|find)$/;

/**
 * Returns the `tools` that contain every word of `searchText`, in any order and in singular or plural. Those that have
 * them all in their name come first.
 */
export function searchTools<Tool extends { name: string; description: string }>(
  tools: Tool[],
  searchText: string,
): Tool[] {
  const words = splitWords(searchText);
  const searchWords = words.filter((word) => !STOP_WORD_PATTERN.test(word));
  const hasAllWords = (text: string): boolean => {
    const searchedText = `${text.toLowerCase()} ${splitWords(text).map(toSingular).join(" ")}`;
    return (searchWords.length > 0 ? searchWords : words).every(
      (word) => searchedText.includes(word) || searchedText.includes(toSingular(word)),
    );
  };
  const nameMatches = tools.filter(({ name }) => hasAllWords(name));
  return [
    ...new Set([...nameMatches, ...tools.filter(({ name, description }) => hasAllWords(`${name} ${description}`))]),
  ];
}
