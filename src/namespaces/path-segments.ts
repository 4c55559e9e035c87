/** Parses a path template into resource names. Tool naming and the safety checks both work on the result. */
import { unescape as percentDecode } from "node:querystring";
import { toAscii } from "../core/text/transliterate.ts";
import { splitWords, toSingular } from "../core/text/words.ts";
import { getPlaceholderNames } from "../openapi/parameter-object.ts";

/** A name with the placeholders that follow it. `bank-accounts/{id}` and `BankAccounts({id})` are each one segment. */
export interface PathSegment {
  /** The name, percent-decoded and without placeholders. Empty for placeholders at the start of the path. */
  text: string;
  /** The lowercase ASCII words of `text`. Empty if `text` cannot be transliterated. */
  words: string[];
  /** The names of the placeholders that select one record. */
  placeholders: string[];
}

/** Matches a file extension, or a placeholder for one: `.json`, `.{format}`, `{.format}`. */
const FORMAT_SUFFIX_PATTERN = /\.(json|jsonld|xml|csv|ya?ml|php|aspx?|svc|do|\{[^{}]+})$|\{\.[^{}]+}$/i;
/** Matches `v1`, `v1_2`, `v1beta2`, `1.0`, `2026-01` and `2026-01-31`. */
const VERSION_PATTERN = /^(v\d+([._]\d+)*((alpha|beta|preview|p)\d*)*|\d+(\.\d+)*|\d{4}-\d\d(-\d\d)?)$/i;
/** Matches each run of text between `.` and `:` separators. A separator inside braces or parentheses is ignored. */
const SEGMENT_PART_PATTERN = /(\{[^{}]*}|\([^()]*\)|[^.:])+/g;
/** SAP's prefixes for an entity set (`A_SalesOrder`) and for a navigation property (`to_Item`, `_Item`). */
const SAP_PREFIX_PATTERN = /^([ACI]_|to_|_)(?=[A-Z])/;
const SINGLETON_NOUN_PATTERN =
  /^(me|self|whoami|ping|health|healthz|check|status|version|info|config|settings|preferences|details|stats|statistics|analytics|metrics|totals)$/;

export function parsePathSegments(path: string): PathSegment[] {
  const segments: PathSegment[] = [];
  for (const rawSegment of path.split("/")) {
    // Fast path: most segments are one lowercase word, and a large spec has thousands of them.
    if (/^[a-z]+$/.test(rawSegment)) {
      segments.push({ text: rawSegment, words: [rawSegment], placeholders: [] });
      continue;
    }
    const baseName = rawSegment.replace(FORMAT_SUFFIX_PATTERN, "");
    // `conversations.list` and `{name}:cancel` each have two parts.
    const parts = isVersionSegment(baseName) ? [baseName] : (baseName.match(SEGMENT_PART_PATTERN) ?? []);
    for (const part of parts) {
      const text = percentDecode(part.replace(/\(.*\)|\{[^{}]*}/g, ""));
      const placeholders = getPlaceholderNames(part);
      const previousSegment = segments.at(-1);
      if (/[\p{L}\d]/u.test(text)) segments.push({ text, words: tokenizeName(text), placeholders });
      else if (previousSegment) previousSegment.placeholders.push(...placeholders);
      else if (placeholders.length > 0) segments.push({ text: "", words: [], placeholders });
    }
  }
  return segments;
}

/** Splits `name` into lowercase ASCII words, without any SAP prefix. */
export function tokenizeName(name: string): string[] {
  return splitWords(toAscii(name).replace(SAP_PREFIX_PATTERN, ""));
}

export function isVersionSegment(text: string): boolean {
  return VERSION_PATTERN.test(text);
}

export function hasPlaceholders(segment: PathSegment | undefined): boolean {
  return segment !== undefined && segment.placeholders.length > 0;
}

/** Whether the last of `words` names a single resource even if it looks plural, as `settings` and `status` do. */
export function isSingletonNoun(words: string[]): boolean {
  return SINGLETON_NOUN_PATTERN.test(words.at(-1) ?? "");
}

/** Whether the last of `words` is plural and names a collection. */
export function isPluralNoun(words: string[]): boolean {
  const lastWord = words.at(-1) ?? "";
  return toSingular(lastWord) !== lastWord && !isSingletonNoun(words);
}

export function toSingularNoun(words: string[]): string[] {
  return isPluralNoun(words) ? words.with(-1, toSingular(words.at(-1) as string)) : words;
}
