import { truncateText } from "../core/text/words.ts";

const HTML_BLOCK_TAG_PATTERN = /<\/?(p|br|li|ul|ol|div|h\d|tr|td|table)\b[^<>]*>/gi;
const HTML_INLINE_TAG_PATTERN = /<\/?(a|b|i|em|strong|code|span|pre)\b[^<>]*>/gi;
/** Matches a Markdown link or image, and captures its text. */
const MARKDOWN_LINK_PATTERN = /!?\[([^[\]]*)]\([^()]*\)/g;
/** Bounds the work on a long text, while allowing for markup that is several times longer than the visible text. */
const MAX_INPUT_LENGTH_FACTOR = 8;

/**
 * Converts `text` to one line of at most `maxLength` characters, without HTML tags and link targets. A longer text
 * is truncated at the end of a sentence, if that retains more than half of `maxLength`.
 */
export function shortenDescription(text: string, maxLength: number): string {
  const line = text
    .slice(0, maxLength * MAX_INPUT_LENGTH_FACTOR)
    .replace(HTML_BLOCK_TAG_PATTERN, " ")
    .replace(HTML_INLINE_TAG_PATTERN, "")
    .replace(MARKDOWN_LINK_PATTERN, "$1")
    .replace(/\s+/g, " ")
    .trim();
  if (line.length <= maxLength) return line;
  const sentenceEndIndex = line.lastIndexOf(". ", maxLength - 1);
  return sentenceEndIndex > maxLength / 2 ? line.slice(0, sentenceEndIndex + 1) : truncateText(line, maxLength);
}
