/** Finds the table and column names that complete the text before the caret. */
import {
  getDepthChange,
  isKeyword,
  removeComments,
  type SqlToken,
  tokenizeSql,
} from "../../../core/text/sql-tokenizer.ts";
import { findClosingIndex, getLowercaseName } from "../../components/sql-clauses.ts";

export interface CompletionItem {
  /** The SQL to insert. */
  text: string;
  detail?: string;
}

export interface CompletionTable extends CompletionItem {
  /** Absent until the table's details are fetched. */
  columns?: CompletionItem[];
}

export interface Completions {
  /** The offset from which an item replaces the text, up to the caret. */
  start: number;
  items: CompletionItem[];
}

const MAX_ITEMS = 50;
const CLAUSE_KEYWORDS = ["select", "from", "join", "on", "using", "where", "by", "having", "qualify", "limit"];
/** After one of these words, Enter must start a new line, and not accept a longer name. */
const KEYWORD_PATTERN =
  /^(select|from|join|on|where|group|order|by|having|limit|as|and|or|not|in|is|all|asc|desc|end|case|when|then|else|left|null)$/i;

/** Returns the completions at `caretOffset` of `sql`: tables after FROM or JOIN, and otherwise the query's columns. */
export function findCompletions(sql: string, caretOffset: number, tables: CompletionTable[]): Completions {
  const tokensBefore = tokenizeSql(sql.slice(0, caretOffset));
  let start = caretOffset;
  const isNamePart = (token: SqlToken): boolean => token.text === "." || getLowercaseName(token) !== "";
  const lastToken = tokensBefore.at(-1);
  const isInLiteral = lastToken?.end === caretOffset && /^(comment|string|unterminated)$/.test(lastToken.kind);
  for (let token = lastToken; token?.end === start && isNamePart(token); token = tokensBefore.at(-1)) {
    start = token.start;
    tokensBefore.pop();
  }
  const typedText = sql.slice(start, caretOffset);
  const context = removeComments(tokensBefore);
  if (!isInLiteral && expectsTable(context)) return { start, items: selectMatches(tables, typedText) };
  if (isInLiteral || /^\d/.test(typedText) || KEYWORD_PATTERN.test(typedText) || isKeyword(context.at(-1), "as"))
    return { start, items: [] };

  const tablesByAlias = findReferencedTables(sql, tables);
  const [qualifier = ""] = typedText.split(".");
  const qualifiedTable = typedText.includes(".") && tablesByAlias.get(normalizeName(qualifier));
  if (qualifiedTable)
    return {
      start: start + qualifier.length + 1,
      items: selectMatches(qualifiedTable.columns ?? [], typedText.slice(qualifier.length + 1)),
    };
  const columns = [...(tablesByAlias.size > 0 ? tablesByAlias.values() : tables)].flatMap(
    (table) => table.columns ?? [],
  );
  return { start, items: selectMatches(columns, typedText) };
}

/** Returns those of `tables` that follow FROM or JOIN in `sql`, by their lowercase names and aliases. */
export function findReferencedTables(sql: string, tables: CompletionTable[]): Map<string, CompletionTable> {
  const tokens = removeComments(tokenizeSql(sql));
  const findTable = (name: string): CompletionTable | undefined =>
    tables.find(({ text }) => normalizeName(text) === name);
  const tablesByAlias = new Map<string, CompletionTable>();
  for (const [index, token] of tokens.entries()) {
    if (!isKeyword(token, "from", "join") && !(token.text === "," && expectsTable(tokens.slice(0, index + 1))))
      continue;
    let nameIndex = index + 1;
    const schemaPrefix = tokens[nameIndex + 1]?.text === "." ? `${getLowercaseName(tokens[nameIndex])}.` : "";
    if (schemaPrefix) nameIndex += 2;
    const name = getLowercaseName(tokens[nameIndex]);
    const table = findTable(schemaPrefix + name) ?? findTable(name);
    if (!table) continue;
    let aliasIndex = (tokens[nameIndex + 1]?.text === "(" ? findClosingIndex(tokens, nameIndex + 1) : nameIndex) + 1;
    if (isKeyword(tokens[aliasIndex], "as")) aliasIndex++;
    tablesByAlias.set(name, table).set(getLowercaseName(tokens[aliasIndex]), table);
  }
  return tablesByAlias;
}

/** Returns whether `context` ends with FROM, JOIN, or a comma in a FROM clause. */
function expectsTable(context: SqlToken[]): boolean {
  if (context.at(-1)?.text !== ",") return isKeyword(context.at(-1), "from", "join");
  let depth = 0;
  const clauseToken = context.findLast((token) => {
    depth -= getDepthChange(token);
    return depth < 0 || (depth === 0 && isKeyword(token, ...CLAUSE_KEYWORDS));
  });
  return isKeyword(clauseToken, "from", "join");
}

/** Returns the `items` that start with `typedText`, shortest first, and then those that contain it. A complete name has no matches. */
function selectMatches(items: CompletionItem[], typedText: string): CompletionItem[] {
  const typedName = normalizeName(typedText);
  const entries = [...new Map(items.map((item) => [normalizeName(item.text), item]))];
  if (entries.some(([name]) => name === typedName)) return [];
  const prefixMatches = entries.filter(([name]) => name.startsWith(typedName));
  if (typedName !== "") prefixMatches.sort(([left], [right]) => left.length - right.length);
  const otherMatches = typedName.length > 2 ? entries.filter(([name]) => name.indexOf(typedName) > 0) : [];
  return [...prefixMatches, ...otherMatches].slice(0, MAX_ITEMS).map(([, item]) => item);
}

function normalizeName(sqlName: string): string {
  return sqlName.replaceAll('"', "").toLowerCase();
}
