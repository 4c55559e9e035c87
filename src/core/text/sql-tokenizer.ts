/**
 * A minimal SQL tokenizer, for code that must not start a worker to use DuckDB's parser: start-up, `sql.schema`, and
 * the preflight for an unverified token. Whether a query may run is decided from its syntax tree, never from tokens.
 */

export interface SqlToken {
  kind: "comment" | "string" | "quotedIdentifier" | "unterminated" | "word" | "symbol";
  /** The source text, including quotes and comment markers. */
  text: string;
  /** The range of `text` in the source. `end` is exclusive. */
  start: number;
  end: number;
}

/** The patterns are tried in this order. Whitespace matches none of them, and is skipped. */
const PATTERN_BY_TOKEN_KIND: Record<SqlToken["kind"], RegExp> = {
  // Block comments nest, so only the opening marker is matched here, and `findBlockCommentEnd` finds the end.
  comment: /--[^\r\n]*|\/\*/,
  // 'it''s', E'it\'s' or $tag$it's$tag$.
  string: /(?:'[^']*')+|[eE]'(?:[^'\\]|\\.|'')*'|(?<delimiter>\$\w*\$).*?\k<delimiter>/,
  quotedIdentifier: /(?:"[^"]*")+/,
  // An opening delimiter that is never closed consumes the rest of the text, which keeps tokenizing linear in time.
  unterminated: /(?:['"]|\$\w*\$).*/,
  // A keyword, an unquoted identifier or the digits of a number.
  word: /[\p{L}\p{N}_][\p{L}\p{N}_$]*/u,
  symbol: /\S/,
};
const TOKEN_KINDS = Object.keys(PATTERN_BY_TOKEN_KIND) as SqlToken["kind"][];
const TOKEN_PATTERN_SOURCE = TOKEN_KINDS.map((kind) => `(?<${kind}>${PATTERN_BY_TOKEN_KIND[kind].source})`).join("|");
const TOKEN_PATTERN = new RegExp(TOKEN_PATTERN_SOURCE, "gsu");
const COMMENT_MARKER_PATTERN = /\/\*|\*\//g;

/** Splits `sql` into tokens, including comments. Never throws. */
export function tokenizeSql(sql: string): SqlToken[] {
  const tokens: SqlToken[] = [];
  TOKEN_PATTERN.lastIndex = 0;
  for (let match = TOKEN_PATTERN.exec(sql); match; match = TOKEN_PATTERN.exec(sql)) {
    const { 0: text, index: start, groups } = match;
    const end = text === "/*" ? findBlockCommentEnd(sql, start) : start + text.length;
    const kind = end === undefined ? "unterminated" : TOKEN_KINDS.find((name) => groups?.[name] !== undefined);
    TOKEN_PATTERN.lastIndex = end ?? sql.length;
    tokens.push({ kind: kind as SqlToken["kind"], text: sql.slice(start, end), start, end: end ?? sql.length });
  }
  return tokens;
}

/** Returns the exclusive end of the block comment that opens at `start`, or `undefined` if it is never closed. */
function findBlockCommentEnd(sql: string, start: number): number | undefined {
  let depth = 0;
  COMMENT_MARKER_PATTERN.lastIndex = start;
  for (let match = COMMENT_MARKER_PATTERN.exec(sql); match; match = COMMENT_MARKER_PATTERN.exec(sql)) {
    depth += match[0] === "/*" ? 1 : -1;
    if (depth === 0) return COMMENT_MARKER_PATTERN.lastIndex;
  }
  return undefined;
}

/** Returns 1 if `token` is an opening parenthesis, bracket or brace, -1 if it is a closing one, and otherwise 0. */
export function getDepthChange(token: SqlToken | undefined): number {
  if (token?.kind !== "symbol") return 0;
  return Number("([{".includes(token.text)) - Number(")]}".includes(token.text));
}

export function removeComments(tokens: SqlToken[]): SqlToken[] {
  return tokens.filter(({ kind }) => kind !== "comment");
}

/** Returns whether `token` is an unquoted word that equals one of the lowercase `keywords`, ignoring case. */
export function isKeyword(token: SqlToken | undefined, ...keywords: string[]): boolean {
  return token?.kind === "word" && keywords.includes(token.text.toLowerCase());
}

/** Returns the text of a word, or the unquoted text of a quoted identifier. Returns `undefined` for other tokens. */
export function getIdentifier(token: SqlToken | undefined): string | undefined {
  if (token?.kind === "quotedIdentifier") return token.text.slice(1, -1).replaceAll('""', '"');
  return token?.kind === "word" ? token.text : undefined;
}
