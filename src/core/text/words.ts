/**
 * Matches one word: an acronym with an optional plural `s` (`IDs`), a lowercase or capitalized word, or a number.
 * Trailing digits belong to the word.
 */
const WORD_PATTERN = /\p{Lu}+s?(?!\p{Ll})\d*|\p{Lu}?[\p{Ll}\p{Lo}]+\d*|\d+/gu;

/** Splits `name` into lowercase words: `InvoiceID`, `invoice_id` and `invoice-id` all become `["invoice", "id"]`. */
export function splitWords(name: string): string[] {
  return (name.match(WORD_PATTERN) ?? []).map((word) => word.toLowerCase());
}

export function toCamelCase(words: string[]): string {
  return words.map((word, index) => (index ? word.charAt(0).toUpperCase() + word.slice(1) : word)).join("");
}

/** Lowercases `name` and removes its punctuation, so that different naming styles compare equal. */
export function normalizeName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\d]/gu, "");
}

/** Returns the singular of the lowercase English noun `word`, using suffix rules and lists of exceptions. */
export function toSingular(word: string): string {
  if (!word.endsWith("s")) return word === "people" ? "person" : word === "children" ? "child" : word;
  // Words that end in "s" but are not plurals.
  if (/(sis|series|news|kubernetes|^(alias|dns|nfs|sms|tls|aws|saas|pos|ios))$/.test(word)) return word;
  // Regular plurals that the suffix rules below would get wrong.
  if (/(cache|tranche|cookie|movie|sku|menu)s$/.test(word)) return word.slice(0, -1);
  if (word.endsWith("ies")) return `${word.slice(0, -3)}y`;
  if (word.endsWith("yses")) return `${word.slice(0, -2)}is`;
  if (/(ss|x|ch|sh|tus|alias|bonus)es$/.test(word)) return word.slice(0, -2);
  return /[^su]s$/.test(word) ? word.slice(0, -1) : word;
}

/** Normalizes `name` and makes it singular: `bank-accounts` and `BankAccount` both become `bankaccount`. */
export function normalizeNoun(name: string): string {
  return toSingular(normalizeName(name));
}

/** Returns whether `left` and `right` are equal, ignoring case, punctuation and plural endings. */
export function isSameNoun(left: string, right: string): boolean {
  return normalizeNoun(left) === normalizeNoun(right);
}

/** Shortens `text` to at most `maxLength` characters, ending in an ellipsis. It never splits a surrogate pair. */
export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).replace(/\p{Surrogate}$/u, "")}…`;
}

/**
 * Escapes the control characters in untrusted `text`, which could otherwise move a terminal's cursor or overwrite a
 * line. Those that JSON does not escape become U+FFFD.
 */
export function escapeControlCharacters(text: string): string {
  return text.replace(/\p{Control}/gu, (character) =>
    JSON.stringify(character)
      .slice(1, -1)
      .replace(/\p{Control}/u, "\ufffd"),
  );
}
