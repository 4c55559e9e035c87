/** Determines from tokens what a statement reads. `validateStatement` is the authority on that, but needs a worker. */
import {
  getDepthChange,
  getIdentifier,
  isKeyword,
  removeComments,
  type SqlToken,
  tokenizeSql,
} from "../../core/text/sql-tokenizer.ts";

/** A table, view, CTE or table function in a FROM clause. */
export interface SqlFromItem {
  /** A qualified name has its segments joined by dots. */
  name: string;
  kind: "tableOrView" | "call" | "cte";
}

/** The parser state for the statement, or for one pair of parentheses, brackets or braces in it. */
interface ParserScope {
  /** A comma is followed by another FROM item. */
  isInFromClause?: boolean;
  /** The next token begins a FROM item. */
  expectsItem?: boolean;
  /** The scope is the argument list of one of `FUNCTIONS_WITH_FROM_ARGUMENT`. */
  hasFromArgument?: boolean;
  isRecursive?: boolean;
  /** The lowercase names of the CTEs that are visible in this scope and those inside it. */
  cteNames: string[];
  /** The CTE that is being defined. Unless it is recursive, its own body cannot refer to it. */
  pendingCte?: { name: string; bodyIndex: number };
}

/** In the arguments of these functions, FROM does not introduce a table: `extract(year FROM day)`. */
const FUNCTIONS_WITH_FROM_ARGUMENT = ["extract", "substring", "trim", "overlay"];
/** The keywords that end a FROM clause or a select list. */
export const CLAUSE_KEYWORDS =
  "select where group having window qualify order limit offset fetch union intersect except".split(" ");

/** Returns the FROM items of `sql` and of all its subqueries, in the order of the text. */
export function findFromItems(sql: string): SqlFromItem[] {
  const tokens = removeComments(tokenizeSql(sql));
  const fromItems: SqlFromItem[] = [];
  const scopes: ParserScope[] = [{ cteNames: [] }];
  for (const [index, token] of tokens.entries()) {
    const scope = scopes.at(-1) as ParserScope;
    const { expectsItem } = scope;
    const previousToken = tokens[index - 1];
    scope.expectsItem = false;
    if (getDepthChange(token) > 0) {
      // A parenthesis in place of an item opens a subquery or a join: `FROM (a JOIN b ON true)`.
      const hasFromArgument = isKeyword(previousToken, ...FUNCTIONS_WITH_FROM_ARGUMENT);
      scopes.push({ cteNames: [], expectsItem, hasFromArgument });
    } else if (getDepthChange(token) < 0) {
      if (scopes.length > 1) scopes.pop();
      completePendingCte(scopes.at(-1) as ParserScope, index);
    } else if (isNameOnlyPosition(previousToken)) continue;
    else if (isFromKeyword(tokens, index) && !scope.hasFromArgument) scope.expectsItem = scope.isInFromClause = true;
    else if (token.text === ",") scope.expectsItem = scope.isInFromClause;
    else if (isKeyword(token, "join")) scope.expectsItem = true;
    else if (isKeyword(token, "table", "pivot", "unpivot")) scope.expectsItem = expectsItem || !scope.isInFromClause;
    else if (isKeyword(token, ...CLAUSE_KEYWORDS)) scope.isInFromClause = false;
    else if (isKeyword(token, "recursive")) scope.isRecursive = true;
    else if (!expectsItem) recordCte(scope, tokens, index);
    // `FROM alias: name` puts the alias first.
    else if (isKeyword(token, "lateral") || [token.text, tokens[index + 1]?.text].includes(":"))
      scope.expectsItem = true;
    else if (!isKeyword(token, "with", "values")) fromItems.push(...parseFromItem(tokens, index, scopes));
  }
  return fromItems;
}

/** Returns whether `tokens[index]` is FROM, other than in `IS [NOT] DISTINCT FROM`. */
export function isFromKeyword(tokens: SqlToken[], index: number): boolean {
  const isComparison = isKeyword(tokens[index - 1], "distinct") && isKeyword(tokens[index - 2], "is", "not");
  return isKeyword(tokens[index], "from") && !isComparison;
}

/** Returns whether a word after `previousToken` is a name even if it is reserved, as in `t.from` and `AS order`. */
export function isNameOnlyPosition(previousToken: SqlToken | undefined): boolean {
  return previousToken?.text === "." || isKeyword(previousToken, "as");
}

function parseFromItem(tokens: SqlToken[], startIndex: number, scopes: ParserScope[]): SqlFromItem[] {
  const segments = [getIdentifier(tokens[startIndex])];
  let index = startIndex + 1;
  for (; tokens[index]?.text === "."; index += 2) segments.push(getIdentifier(tokens[index + 1]));
  if (segments.includes(undefined)) return [];
  const name = segments.join(".");
  if (tokens[index]?.text === "(") return [{ name, kind: "call" }];
  return [{ name, kind: scopes.some(({ cteNames }) => cteNames.includes(name.toLowerCase())) ? "cte" : "tableOrView" }];
}

/** Records the CTE at `nameIndex` if it begins `name [(columns)] [USING KEY (columns)] AS [NOT] [MATERIALIZED] (`. */
function recordCte(scope: ParserScope, tokens: SqlToken[], nameIndex: number): void {
  const name = getIdentifier(tokens[nameIndex])?.toLowerCase();
  const previousToken = tokens[nameIndex - 1];
  if (name === undefined || !(previousToken?.text === "," || isKeyword(previousToken, "with", "recursive"))) return;
  let index = skipNameList(tokens, nameIndex + 1);
  if (isKeyword(tokens[index], "using")) index = skipNameList(tokens, index + 2);
  if (!isKeyword(tokens[index++], "as")) return;
  while (isKeyword(tokens[index], "not", "materialized")) index++;
  if (tokens[index]?.text !== "(") return;
  if (scope.isRecursive) scope.cteNames.push(name);
  else scope.pendingCte = { name, bodyIndex: index };
}

/** Makes the pending CTE of `scope` visible if the parenthesis at `closeIndex` ends its body. */
function completePendingCte(scope: ParserScope, closeIndex: number): void {
  if (!scope.pendingCte || closeIndex < scope.pendingCte.bodyIndex) return;
  scope.cteNames.push(scope.pendingCte.name);
  scope.pendingCte = undefined;
}

/** Returns the index after the parenthesized names that begin at `startIndex`, or `startIndex` if there are none. */
function skipNameList(tokens: SqlToken[], startIndex: number): number {
  if (tokens[startIndex]?.text !== "(") return startIndex;
  let index = startIndex + 1;
  while (getIdentifier(tokens[index]) !== undefined || tokens[index]?.text === ",") index++;
  return tokens[index]?.text === ")" ? index + 1 : startIndex;
}
