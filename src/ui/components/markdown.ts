/** Renders a model's Markdown as DOM nodes. Links, images and HTML are displayed as their source text. */
import type { MarkedToken, Token, Tokens } from "marked";
import { type DomChild, h } from "./dom.ts";
import { lexMarkdown } from "./markdown-lexer.ts";

/** Matches an amount, with an optional sign, currency symbol or currency code, and `**` markers. */
const NUMERIC_CELL_PATTERN = /^\W{0,3}([A-Z]{3} ?)?[\d\s,.]+ ?([A-Z]{3}|\W)?\**$/;
const TABLE_SYNTAX_PATTERN = /[\s|\\:-]/g;
const LANGUAGE_NAME_PATTERN = /^[a-z][a-z+-]*$/;

/** Renders `source`, which may be incomplete while it streams. It is unformatted if it exceeds the lexer's limits. */
export function renderMarkdown(source: string): DomChild[] {
  const tokens = lexMarkdown(source);
  return tokens ? renderTokens(tokens) : [h("p", {}, source)];
}

function renderTokens(tokens: Token[]): DomChild[] {
  return (tokens as MarkedToken[]).map(renderToken);
}

function renderToken(token: MarkedToken): DomChild {
  switch (token.type) {
    case "space":
      return undefined;
    case "paragraph":
      return h("p", {}, renderTokens(token.tokens));
    case "heading":
      return h("h3", {}, renderTokens(token.tokens));
    case "blockquote":
      return h("blockquote", {}, renderTokens(token.tokens));
    case "hr":
      return h("hr");
    case "code":
      return renderCodeBlock(token);
    case "list":
      return h(token.ordered ? "ol" : "ul", {}, token.items.map(renderListItem));
    case "table":
      return renderTable(token);
    case "strong":
    case "em":
      return h(token.type, {}, renderTokens(token.tokens));
    case "codespan":
      return h("code", {}, token.text);
    case "escape":
      return token.text;
    case "br":
      return "\n";
    case "text":
      return token.tokens ? renderTokens(token.tokens) : token.raw;
    default:
      return token.raw;
  }
}

/** Text after the opening fence is displayed as the first line, unless it is a language name. */
function renderCodeBlock({ lang, text }: Tokens.Code): HTMLElement {
  const firstLine = lang && !LANGUAGE_NAME_PATTERN.test(lang) && `${lang}\n`;
  return h("pre", { tabindex: 0 }, firstLine, text);
}

/** Sets `value` to the item's number in the source, because the browser would otherwise renumber the list. */
function renderListItem({ raw, tokens }: Tokens.ListItem): HTMLElement {
  return h("li", { value: /^\s*(\d+)/.exec(raw)?.[1] }, renderTokens(tokens));
}

function renderTable(table: Tokens.Table): HTMLElement {
  if (hasDroppedCells(table)) return h("pre", { tabindex: 0 }, table.raw);
  const { header, rows } = table;
  const isNumericByColumn = header.map(
    (_, columnIndex) => rows.length > 0 && rows.every((cells) => isNumericOrEmpty(cells[columnIndex]?.text)),
  );
  const renderRow = (cellTag: "th" | "td", cells: Tokens.TableCell[]): HTMLElement => {
    const cellElements = cells.map(({ tokens }, columnIndex) =>
      h(cellTag, { class: isNumericByColumn[columnIndex] && "number" }, renderTokens(tokens)),
    );
    return h("tr", {}, cellElements);
  };
  const bodyRows = rows.map((cells) => renderRow("td", cells));
  return h("div", { class: "table-scroll-area", tabindex: 0 }, h("table", {}, renderRow("th", header), bodyRows));
}

/** Returns whether the table's source has text that is in no cell. The lexer drops cells beyond the header's count. */
function hasDroppedCells({ raw, header, rows }: Tokens.Table): boolean {
  const cellText = [header, ...rows].flatMap((cells) => cells.map(({ text }) => text)).join("");
  return cellText.replace(TABLE_SYNTAX_PATTERN, "") !== raw.replace(TABLE_SYNTAX_PATTERN, "");
}

function isNumericOrEmpty(cellText: string | undefined): boolean {
  return !cellText || NUMERIC_CELL_PATTERN.test(cellText);
}
