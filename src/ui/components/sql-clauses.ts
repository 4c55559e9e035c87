/** Splits the tokens of a query at its top level, for features that read SQL in the browser. */
import { getDepthChange, getIdentifier, isKeyword, type SqlToken } from "../../core/text/sql-tokenizer.ts";

/**
 * Splits `tokens` before each one that is outside all brackets and for which `isSeparator` returns true. Each part
 * but the first starts with its separator.
 */
export function splitTopLevel(
  tokens: SqlToken[],
  isSeparator: (token: SqlToken, index: number) => boolean,
): SqlToken[][] {
  const parts: SqlToken[][] = [[]];
  let depth = 0;
  for (const [index, token] of tokens.entries()) {
    if (depth === 0 && isSeparator(token, index)) parts.push([]);
    depth += getDepthChange(token);
    parts.at(-1)?.push(token);
  }
  return parts;
}

export function splitAtCommas(tokens: SqlToken[]): SqlToken[][] {
  return splitTopLevel(tokens, ({ text }) => text === ",")
    .map((part, index) => part.slice(index === 0 ? 0 : 1))
    .filter((part) => part.length > 0);
}

/** Returns the lowercase name in `token`, or "" if it is not an identifier or a keyword. */
export function getLowercaseName(token: SqlToken | undefined): string {
  return getIdentifier(token)?.toLowerCase() ?? "";
}

/** Returns the index of the bracket that closes the one at `openIndex`, or `tokens.length` if there is none. */
export function findClosingIndex(tokens: SqlToken[], openIndex: number): number {
  let depth = 0;
  for (let index = openIndex; index < tokens.length; index++) {
    depth += getDepthChange(tokens[index]);
    if (depth === 0) return index;
  }
  return tokens.length;
}

/** Returns the last expression in `tokens` that has `alias`. Without AS, the expression must end with `)`. */
export function findDefinition(tokens: SqlToken[], alias: string): SqlToken[] | undefined {
  const aliasIndex = tokens.findLastIndex((token, index) => {
    if (getLowercaseName(token) !== alias.toLowerCase()) return false;
    const isItemEnd = tokens[index + 1]?.text === "," || isKeyword(tokens[index + 1], "from");
    return isKeyword(tokens[index - 1], "as") || (tokens[index - 1]?.text === ")" && isItemEnd);
  });
  if (aliasIndex < 0) return undefined;
  const end = isKeyword(tokens[aliasIndex - 1], "as") ? aliasIndex - 1 : aliasIndex;
  let start = end;
  for (let depth = 0; start > 0; start--) {
    const token = tokens[start - 1] as SqlToken;
    depth -= getDepthChange(token);
    if (depth < 0 || (depth === 0 && (token.text === "," || isKeyword(token, "select")))) break;
  }
  return tokens.slice(start, end);
}
