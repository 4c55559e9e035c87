/** Syntax highlighting for SQL and JSON. */
import { type DomChild, h } from "./dom.ts";
import { parseUiJson } from "./json.ts";
import { renderSnippet } from "./widgets.ts";

/** Longer text is not highlighted, because each token is a DOM element. */
const MAX_HIGHLIGHT_CHARS = 150_000;
/** Matches an object key (a string before a colon), any other string, or a number, boolean or null. */
const JSON_TOKEN_PATTERN =
  /(?<key>"(?:[^"\\]|\\.)*"(?=:))|(?<string>"(?:[^"\\]|\\.)*")|(?<number>-?\d[\d.eE+-]*|true|false|null)/g;
/**
 * Matches a comment, a string (possibly unterminated), a quoted identifier, a number or a keyword. A quoted identifier
 * has no group: it is matched only so that its content is not highlighted.
 */
const SQL_TOKEN_PATTERN =
  /(?<comment>--.*)|(?<string>'[^']*'?)|"[^"]*"|(?<number>\b\d[\d.]*)|(?<keyword>\b(?:select|from|where|group|order|by|having|qualify|limit|offset|with|as|on|using|join|left|right|inner|full|cross|union|all|and|or|not|in|is|null|like|ilike|between|case|when|then|else|end|distinct|asc|desc|over|partition|filter|date|interval|exists)\b)/gi;
/** Matches a string (to skip its content), an empty array or object, a structural character, or whitespace. */
const JSON_STRUCTURE_PATTERN = /"(?:[^"\\]|\\.)*"|\[]|\{}|[[\]{},:]|\s+/g;

export function highlightSql(sql: string): DomChild[] {
  return highlightTokens(sql, SQL_TOKEN_PATTERN);
}

/** Renders `text` as a snippet, indented and highlighted if it is JSON. The copy button copies `text` unchanged. */
export function renderJsonSnippet(text: string): HTMLElement {
  return parseUiJson(text) === undefined
    ? renderSnippet(text)
    : renderSnippet(text, highlightTokens(indentJson(text), JSON_TOKEN_PATTERN));
}

/** Wraps each match of `tokenPattern` in a span of class `token-NAME`, where NAME is the group that matched. */
function highlightTokens(text: string, tokenPattern: RegExp): DomChild[] {
  if (text.length > MAX_HIGHLIGHT_CHARS) return [text];
  const children: DomChild[] = [];
  let offset = 0;
  for (const match of text.matchAll(tokenPattern)) {
    const groupName = Object.entries(match.groups ?? {}).find(([, groupText]) => groupText)?.[0];
    children.push(text.slice(offset, match.index), h("span", { class: groupName && `token-${groupName}` }, match[0]));
    offset = match.index + match[0].length;
  }
  return [...children, text.slice(offset)];
}

/** Indents `json` without parsing it, so that digits, escapes and key order stay as the model receives them. */
function indentJson(json: string): string {
  let depth = 0;
  const formatLineBreak = (): string => `\n${"  ".repeat(depth)}`;
  return json.replace(JSON_STRUCTURE_PATTERN, (token) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + formatLineBreak();
    }
    if (token === "}" || token === "]") {
      depth--;
      return formatLineBreak() + token;
    }
    if (token === ",") return token + formatLineBreak();
    return token === ":" ? ": " : token.trim();
  });
}
