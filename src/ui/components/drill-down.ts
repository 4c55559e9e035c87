/** Builds the query for the rows behind one row of a grouped result. */
import { isNumericColumn, type SqlResultColumn } from "../../core/sql-result.ts";
import { quoteSqlString } from "../../core/text/sql-quote.ts";
import { isKeyword, removeComments, type SqlToken, tokenizeSql } from "../../core/text/sql-tokenizer.ts";
import { toDisplayText } from "./json.ts";
import { findClosingIndex, getLowercaseName, splitAtCommas, splitTopLevel } from "./sql-clauses.ts";

interface SelectItem {
  columnIndex: number;
  /** With the alias. */
  tokens: SqlToken[];
  expression: SqlToken[];
  /** In lowercase. Absent if the item has none, or has the name of its own column. */
  alias?: string;
  isAggregate: boolean;
}

const CLAUSE_KEYWORDS = ["select", "from", "where", "group", "having", "order", "limit", "offset"];
/** With one of these at the top level, a row is not one group of the FROM clause's rows. */
const UNSUPPORTED_KEYWORDS = ["union", "except", "intersect", "qualify", "window"];
/** Matches a word in the select list or GROUP BY that makes rows differ from groups. */
const UNSUPPORTED_WORD_PATTERN = /^(rollup|cube|grouping|unnest|columns)$/;
/** Matches a call or clause, in normalized tokens, that gives other rows each time that the query runs. */
const NONDETERMINISTIC_PATTERN = /\b((random|uuid\w*|gen_random_uuid) \(|using sample|tablesample)/;
const AGGREGATE_PATTERN =
  /^(f?sum|f?avg|mean|count(_if|if|_star)?|min|max|(min|max)_by|arg_?(min|max)|any_value|first|last|list|(array|string)_agg|group_concat|listagg|median|mode|product|bool_(and|or)|quantile\w*|stddev\w*|var(iance|_pop|_samp)|approx_\w+)$/;
const EXPRESSION_KEYWORD_PATTERN = /^(\d.*|case|when|then|else|end|and|or|not|is|null|true|false|as|in|between|over)$/;
/** Matches the types whose text converts back to the same value. */
const EXACT_TYPE_PATTERN = /^(VARCHAR|BOOLEAN|UUID|DATE|TIME[A-Z_ ]*|DECIMAL\([\d, ]+\)|U?[A-Z]*INT(EGER)?)$/;

/**
 * Returns a function that builds the query for the rows that `sql` aggregated into a row. Returns `undefined` unless
 * `sql` is one SELECT with aggregates whose group keys are all among its `columns`.
 */
export function planDrillDown(sql: string, columns: SqlResultColumn[]): ((row: unknown[]) => string) | undefined {
  const tokens = removeComments(tokenizeSql(sql)).filter(({ text }) => text !== ";");
  const [prefix = [], ...clauses] = splitTopLevel(
    tokens,
    (token, index) =>
      isKeyword(token, ...CLAUSE_KEYWORDS, ...UNSUPPORTED_KEYWORDS) &&
      tokens[index - 1]?.text !== "." &&
      !isKeyword(tokens[index - 1], "as", "distinct", "within"),
  );
  const getClause = (keyword: string): SqlToken[] =>
    clauses.find(([first]) => isKeyword(first, keyword))?.slice(1) ?? [];
  const [selectList, from, where] = [getClause("select"), getClause("from"), getClause("where")];
  const groupBy = getClause("group").slice(1);
  const isSupported =
    from.length > 0 &&
    !NONDETERMINISTIC_PATTERN.test(normalizeTokens(tokens)) &&
    (prefix.length === 0 || isKeyword(prefix[0], "with")) &&
    !isKeyword(selectList[0], "distinct", "all") &&
    !clauses.some(([first]) => isKeyword(first, ...UNSUPPORTED_KEYWORDS)) &&
    ![...selectList, ...groupBy].some((token) => UNSUPPORTED_WORD_PATTERN.test(getLowercaseName(token)));
  if (!isSupported) return undefined;
  const items = splitAtCommas(selectList).map((itemTokens, index) => parseSelectItem(itemTokens, index, columns));
  if (items.length !== columns.length || items.some(({ expression }) => expression.at(-1)?.text === "*"))
    return undefined;
  const keys = findGroupKeys(items, groupBy);
  if (!keys?.every(({ columnIndex }) => EXACT_TYPE_PATTERN.test(columns[columnIndex]?.type ?? ""))) return undefined;

  const getText = (part: SqlToken[]): string => sql.slice(part[0]?.start ?? 0, part.at(-1)?.end ?? 0);
  // WHERE and the keys may refer to an alias, which must then stay in the select list.
  const referencedItems = items.filter(
    (item) =>
      !item.isAggregate &&
      [where, ...items.flatMap((other) => (other === item || other.isAggregate ? [] : [other.expression]))].some(
        (part) => hasName(part, item.alias),
      ),
  );
  const detailList = [...referencedItems.map((item) => getText(item.tokens)), "*"].join(", ");
  return (row) => {
    const conditions = keys.map(({ expression, columnIndex }) => {
      const operand = isSimpleOperand(expression) ? getText(expression) : `(${getText(expression)})`;
      return `${operand} ${formatComparison(row[columnIndex], columns[columnIndex] as SqlResultColumn)}`;
    });
    if (where.length > 0)
      conditions.unshift(where.some((token) => isKeyword(token, "or")) ? `(${getText(where)})` : getText(where));
    const whereClause = conditions.length > 0 && `WHERE ${conditions.join("\n  AND ")}`;
    return [getText(prefix), `SELECT ${detailList}`, `FROM ${getText(from)}`, whereClause].filter(Boolean).join("\n");
  };
}

function parseSelectItem(tokens: SqlToken[], columnIndex: number, columns: SqlResultColumn[]): SelectItem {
  const columnName = columns[columnIndex]?.name.toLowerCase();
  let expression = tokens;
  if (isKeyword(tokens.at(-2), "as")) expression = tokens.slice(0, -2);
  else if (getLowercaseName(tokens[0]) === columnName && tokens[1]?.text === ":" && tokens[2]?.text !== ":")
    expression = tokens.slice(2);
  // An alias without AS is recognized by being the column's name.
  else if (tokens.length > 1 && getLowercaseName(tokens.at(-1)) === columnName && tokens.at(-2)?.text !== ".")
    expression = tokens.slice(0, -1);
  const isOwnName = isColumnReference(expression) && getLowercaseName(expression.at(-1)) === columnName;
  const alias = expression === tokens || isOwnName ? undefined : columnName;
  return {
    columnIndex,
    tokens,
    expression,
    alias,
    isAggregate: removeAggregates(expression).length < expression.length,
  };
}

/** Returns the items that identify a group, or `undefined` if `groupBy` has a key that may not be among `items`. */
function findGroupKeys(items: SelectItem[], groupBy: SqlToken[]): SelectItem[] | undefined {
  const aggregates = items.filter(({ isAggregate }) => isAggregate);
  if (groupBy.length === 0)
    return aggregates.some(({ expression }) => !expression.some((token) => isKeyword(token, "over"))) ? [] : undefined;
  if (groupBy.length === 1 && isKeyword(groupBy[0], "all")) {
    const keys = items.filter(({ isAggregate }) => !isAggregate);
    // A column beside an aggregate is a key too, and an aggregate's alias may also be a column.
    const hasHiddenKey = aggregates.some(({ expression }) => hasColumnReference(removeAggregates(expression)));
    const isAmbiguous = keys.some(({ expression }) => aggregates.some(({ alias }) => hasName(expression, alias)));
    return hasHiddenKey || isAmbiguous ? undefined : keys;
  }
  const keys = splitAtCommas(groupBy).map((key) => {
    const keyText = normalizeTokens(key);
    if (/^\d+$/.test(keyText)) return items[Number(keyText) - 1];
    return (
      items.find(({ expression }) => normalizeTokens(expression) === keyText) ??
      // In GROUP BY, a column takes precedence over an alias of the same name.
      items.find(({ alias, expression }) => alias === keyText && !hasName(expression, alias)) ??
      items.find(
        ({ expression }) => isColumnReference(expression) && normalizeTokens(expression).endsWith(` . ${keyText}`),
      )
    );
  });
  return keys.every((key) => key !== undefined && !key.isAggregate) ? (keys as SelectItem[]) : undefined;
}

/** Returns `tokens` without each aggregate call and its FILTER clause. A subquery's aggregates are its own, and stay. */
function removeAggregates(tokens: SqlToken[]): SqlToken[] {
  const remainingTokens: SqlToken[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const name = getLowercaseName(tokens[index]);
    if (tokens[index + 1]?.text === "(" && (AGGREGATE_PATTERN.test(name) || name === "filter"))
      index = findClosingIndex(tokens, index + 1);
    else if (tokens[index]?.text === "(" && isKeyword(tokens[index + 1], "select", "from", "with")) {
      const closingIndex = findClosingIndex(tokens, index);
      remainingTokens.push(...tokens.slice(index, closingIndex + 1));
      index = closingIndex;
    } else remainingTokens.push(tokens[index] as SqlToken);
  }
  return remainingTokens;
}

function hasColumnReference(tokens: SqlToken[]): boolean {
  return tokens.some((token, index) => {
    const name = getLowercaseName(token);
    const isTypeName = tokens[index - 1]?.text === ":" || isKeyword(tokens[index - 1], "as");
    return name !== "" && !isTypeName && tokens[index + 1]?.text !== "(" && !EXPRESSION_KEYWORD_PATTERN.test(name);
  });
}

function hasName(tokens: SqlToken[], name: string | undefined): boolean {
  return tokens.some((token, index) => getLowercaseName(token) === name && tokens[index + 1]?.text !== "(");
}

function isColumnReference(tokens: SqlToken[]): boolean {
  return tokens.every((token, index) => (index % 2 === 0 ? getLowercaseName(token) !== "" : token.text === "."));
}

/** Returns whether `tokens` is a column or one function call, which need no parentheses before an operator. */
function isSimpleOperand(tokens: SqlToken[]): boolean {
  const isCall = !isKeyword(tokens[0], "not") && tokens[0]?.kind === "word" && tokens[1]?.text === "(";
  return isColumnReference(tokens) || (isCall && findClosingIndex(tokens, 1) === tokens.length - 1);
}

function normalizeTokens(tokens: SqlToken[]): string {
  return tokens.map((token) => getLowercaseName(token) || token.text).join(" ");
}

function formatComparison(value: unknown, column: SqlResultColumn): string {
  if (value === null) return "IS NULL";
  const text = toDisplayText(value);
  return `= ${typeof value === "boolean" || (isNumericColumn(column) && /^-?[\d.]+$/.test(text)) ? text : quoteSqlString(text)}`;
}
