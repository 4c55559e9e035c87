/** Decides which currency the values of a column are in, so that one axis never has two. */
import type { SqlQueryResult, SqlResultColumn } from "../../../core/sql-result.ts";
import { isKeyword, removeComments, type SqlToken, tokenizeSql } from "../../../core/text/sql-tokenizer.ts";
import { splitWords } from "../../../core/text/words.ts";
import { findDefinition, getLowercaseName, splitTopLevel } from "../sql-clauses.ts";

const CURRENCY_CODES = new Set(Intl.supportedValuesOf("currency"));
/** Currency codes that, in a column's name, are more often English words. */
const AMBIGUOUS_CODE_PATTERN = /^(all|top|try|cup|pen|mad|gel|bob|mop|sos|std)$/;
const CURRENCY_COLUMN_PATTERN = /(currency|currency_?(code|id)|ccy)$/i;
const CONVERTED_WORD_PATTERN = /^(local|base|home|converted)$/;
const TAX_BASE_PATTERN = /\b(tax|taxable|vat) base\b/;
/** Matches a word in a column name that indicates a ratio, a quantity, or an amount in a different currency. */
const NOT_IN_ROW_CURRENCY_PATTERN = /^(rate|percent|pct|share|ratio|quantity|foreign)$/;
const UNITLESS_WORD_PATTERN = /^(percent|pct|share|ratio|quantity|qty|days|count)$/;
const EXCHANGE_RATE_PATTERN = /^(?!.*(tax|vat|discount|interest|hour|fee)).*(rate|fx)/;
const MONEY_COLUMN_PATTERN =
  /amount|total|sum|balance|price|cost|net|gross|tax|vat|paid|due|fee|cent|value|revenue|spend/i;
const CLAUSE_KEYWORDS = ["select", "from", "where", "group", "having", "qualify", "order", "limit", "union"];

/** Returns the indexes of the columns that are named like a currency, or that contain only currency codes. */
export function findCurrencyColumns({ columns, rows }: SqlQueryResult): number[] {
  return columns.flatMap(({ name, type }, index) => {
    if (CURRENCY_COLUMN_PATTERN.test(name) && !/^(DECIMAL|DOUBLE)/.test(type)) return [index];
    const values = rows.map((row) => row[index]).filter((value) => value !== null);
    return values.length > 0 && values.every(isCurrencyCode) ? [index] : [];
  });
}

/** Returns the currency that `columnName` states, as `total_eur` and the columns of a PIVOT by currency do. */
export function findCurrencyInName(columnName: string, result: SqlQueryResult): string | undefined {
  const isCurrencyWord = (word: string): boolean =>
    AMBIGUOUS_CODE_PATTERN.test(word) ? getSourceCurrencies(result).includes(word.toUpperCase()) : isCurrencyCode(word);
  const codes = new Set(splitWords(columnName).filter(isCurrencyWord));
  return codes.size === 1 ? [...codes][0]?.toUpperCase() : undefined;
}

/** Returns false if `columnName`, or its expression in `sql`, indicates a rate or an amount in another currency. */
export function isInRowCurrency(columnName: string, sql: string): boolean {
  if (hasConvertedName(columnName) || splitWords(columnName).some((word) => NOT_IN_ROW_CURRENCY_PATTERN.test(word)))
    return false;
  const tokens = removeComments(tokenizeSql(sql));
  return !isConverted(findDefinition(tokens, columnName) ?? [], tokens);
}

export function getSourceCurrencies({ sources }: SqlQueryResult): string[] {
  return [...new Set(sources.flatMap((source) => source.currencies ?? []))];
}

/** Returns whether two values of `measure`, in a `result` of `sql` with no currency column, may differ in currency. */
export function mayMixCurrencies(result: SqlQueryResult, sql: string, measure: SqlResultColumn): boolean {
  if (result.rows.length < 2 || getSourceCurrencies(result).length < 2 || !canContainMoney(measure)) return false;
  if (hasConvertedName(measure.name)) return false;
  const tokens = removeComments(tokenizeSql(sql));
  const definition = findDefinition(tokens, measure.name) ?? tokenizeSql(measure.name);
  return !isConverted(definition, tokens) && !selectsOneCurrency(tokens) && !selectsOneCurrency(definition);
}

function isCurrencyCode(value: unknown): boolean {
  return typeof value === "string" && CURRENCY_CODES.has(value.toUpperCase());
}

/** Returns whether `name` states a converted amount, as `amount_eur` and `baseTotal` do. `tax_base` does not. */
function hasConvertedName(name: string): boolean {
  const words = splitWords(name).join(" ").replace(TAX_BASE_PATTERN, "").split(" ");
  return words.some(
    (word) => CONVERTED_WORD_PATTERN.test(word) || (isCurrencyCode(word) && !AMBIGUOUS_CODE_PATTERN.test(word)),
  );
}

/** A BIGINT or INTEGER column is assumed to be a count, unless it is named like an amount. */
function canContainMoney({ name, type }: SqlResultColumn): boolean {
  if (!name.includes("(") && UNITLESS_WORD_PATTERN.test(splitWords(name).at(-1) ?? "")) return false;
  return !/^(BIGINT|INTEGER)$/.test(type) || (MONEY_COLUMN_PATTERN.test(name) && !/count/i.test(name));
}

/** Returns whether `expression` applies an exchange rate or reads a converted column, also through an earlier alias. */
function isConverted(expression: SqlToken[], tokens: SqlToken[], remainingDepth = 3): boolean {
  const hasFactor = expression.some(({ text }) => text === "*" || text === "/");
  const hasCase = expression.some((token) => isKeyword(token, "case"));
  const earlierTokens = tokens.slice(0, Math.max(0, tokens.indexOf(expression[0] as SqlToken)));
  return expression.some((token, index) => {
    const name = getLowercaseName(token);
    if (name === "" || /^[(.]$/.test(expression[index + 1]?.text ?? "")) return false;
    // A factor that depends on the currency, as in `amount * CASE currency WHEN …`, is a rate too.
    const isRate = EXCHANGE_RATE_PATTERN.test(name) || (hasCase && CURRENCY_COLUMN_PATTERN.test(name));
    if ((hasFactor && isRate) || hasConvertedName(token.text)) return true;
    const definition = remainingDepth > 0 && findDefinition(earlierTokens, name);
    return definition && isConverted(definition, earlierTokens, remainingDepth - 1);
  });
}

/**
 * Returns whether the query or aggregate in `tokens` keeps one currency: its WHERE requires `currency = 'EUR'`, or it
 * reads a subquery or has a FILTER that does. A subquery in any other clause does not restrict the rows.
 */
function selectsOneCurrency(tokens: SqlToken[]): boolean {
  const clauses = splitTopLevel(tokens, (token) => isKeyword(token, ...CLAUSE_KEYWORDS));
  if (clauses.some(([first]) => isKeyword(first, "union"))) return false;
  return clauses.some((clause) => {
    if (isKeyword(clause[0], "where", "having")) {
      if (splitTopLevel(clause, (token) => isKeyword(token, "or", "case")).length > 1) return false;
      return splitTopLevel(clause, (token) => isKeyword(token, "and")).some((term) =>
        isCurrencyEquality(term.slice(1)),
      );
    }
    if (!isKeyword(clause[0], "from") && clause !== clauses[0]) return false;
    const groups = splitTopLevel(clause, ({ text }) => text === "(").slice(1);
    const subqueries = groups
      .map((group) => (splitTopLevel(group, (_, index) => index > 0)[0] as SqlToken[]).slice(1, -1))
      .filter(([first]) => isKeyword(first, "select", "from", "with", "where"));
    return subqueries.length > 0 && subqueries.every(selectsOneCurrency);
  });
}

function isCurrencyEquality(term: SqlToken[]): boolean {
  const text = term.map((token) => getLowercaseName(token) || token.text).join(" ");
  const [, operand = ""] =
    /^([\w .()]+) (?:= '[^'%]+'|i?like '[a-z]+'|in \( '[^']+' \))$/i.exec(text) ??
    /^'[^']+' = ([\w .()]+)$/.exec(text) ??
    [];
  return /currency|ccy/.test(operand) && !/\bnot\b/.test(operand);
}
