/** Determines from tokens which columns a statement returns, for the overview of `sql.schema`, which has no worker. */

import {
  getDepthChange,
  getIdentifier,
  isKeyword,
  removeComments,
  type SqlToken,
  tokenizeSql,
} from "../../core/text/sql-tokenizer.ts";
import { CLAUSE_KEYWORDS, isFromKeyword, isNameOnlyPosition } from "./from-items.ts";

/** Words that end an expression, and so are not an alias or a column name. */
const EXPRESSION_KEYWORDS = ["end", "null", "true", "false", "isnull", "notnull"];

/** Returns the names of the result columns of `sql`, or `undefined` if a `*` or an unnamed expression leaves one open. */
export function findResultColumnNames(sql: string): string[] | undefined {
  const tokens = getTopLevelTokens(sql);
  const selectIndex = tokens.findIndex((token) => isKeyword(token, "select"));
  const isUnionByName = tokens.some((token, index) => isKeyword(token, "by") && isKeyword(tokens[index + 1], "name"));
  if (selectIndex < 0 || (isUnionByName && tokens.some((token) => isKeyword(token, "union")))) return undefined;
  let index = selectIndex + 1;
  // `DISTINCT ON (…)` is four top-level tokens.
  if (isKeyword(tokens[index], "distinct", "all")) index += isKeyword(tokens[index + 1], "on") ? 4 : 1;
  const items: SqlToken[][] = [[]];
  for (; index < tokens.length && !isClauseStart(tokens, index); index++) {
    const token = tokens[index] as SqlToken;
    if (token.text === ",") items.push([]);
    else items.at(-1)?.push(token);
  }
  const names = items.filter((item) => item.length > 0).map(getItemName);
  // DuckDB renames a column whose name is already taken.
  const isUnique = new Set(names.map((name) => name?.toLowerCase())).size === names.length;
  return isUnique && names.every((name) => name !== undefined) ? names : undefined;
}

/** Returns the tokens of `sql` outside all parentheses, brackets and braces, and the outermost of those delimiters. */
function getTopLevelTokens(sql: string): SqlToken[] {
  let depth = 0;
  return removeComments(tokenizeSql(sql)).filter((token) => {
    const previousDepth = depth;
    depth += getDepthChange(token);
    return depth === 0 || previousDepth === 0;
  });
}

function isClauseStart(tokens: SqlToken[], index: number): boolean {
  if (isNameOnlyPosition(tokens[index - 1]) || isKeyword(tokens[index - 1], "within")) return false;
  return isFromKeyword(tokens, index) || isKeyword(tokens[index], ...CLAUSE_KEYWORDS);
}

/** Returns the name of a select `item` of the form `expression [AS] name`, `name: expression` or `table.name`. */
function getItemName(item: SqlToken[]): string | undefined {
  if (item.some((token, index) => isKeyword(token, "columns") && item[index + 1]?.text === "(")) return undefined;
  if (item[1]?.text === ":" && item[2]?.text !== ":") return getIdentifier(item[0]);
  const [previousToken, lastToken] = [item.at(-2), item.at(-1)];
  if (isKeyword(previousToken, "as")) return getIdentifier(lastToken);
  if (isKeyword(lastToken, ...EXPRESSION_KEYWORDS) || /^\d/.test(lastToken?.text ?? "")) return undefined;
  const hasImplicitAlias =
    previousToken?.text === ")" || isKeyword(previousToken, "end") || isColumnReference(item.slice(0, -1));
  return hasImplicitAlias || isColumnReference(item) ? getIdentifier(lastToken) : undefined;
}

function isColumnReference(tokens: SqlToken[]): boolean {
  return (
    tokens.length % 2 === 1 &&
    !isKeyword(tokens[0], "not") &&
    tokens.every((token, index) => (index % 2 === 0 ? getIdentifier(token) !== undefined : token.text === "."))
  );
}
