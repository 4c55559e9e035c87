/** Turns a query and its views into equivalents whose `/` and `avg` are exact, and checks them for implicit rounding. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { getErrorMessage } from "../../../core/errors.ts";
import { getIdentifier, isKeyword, tokenizeSql } from "../../../core/text/sql-tokenizer.ts";
import { type BoundExpression, getBoundExpressions } from "../bound-plan.ts";
import { WorkerQueryError } from "../errors.ts";
import type { MaterializedTable } from "../materialize-table.ts";
import { assertNoImplicitRounding, dependsOnQuotient, getEffectiveScale, isQuotientCall } from "../rounding.ts";
import { formatExpression, formatQuery, parseQueryLosslessly } from "../syntax/codec.ts";
import type { SyntaxNode } from "../syntax/syntax-node.ts";
import { cloneNode, collectNodes } from "../syntax/traverse-nodes.ts";
import { EXACT_TYPE_PATTERN, EXTENDED_QUOTIENT_SCALE, QUOTIENT_SCALE } from "./quotient-function.ts";
import { isQuotientNode, type QuotientRewriteOptions, rewriteQuotients } from "./rewrite-quotients.ts";
import { widenBranches } from "./widen-branches.ts";

/** A query that is bound on `connection`, which has its views and is in a read-only transaction. */
export interface BoundQuery {
  connection: DuckDBConnection;
  sql: string;
  viewStatements: string[];
  expressions: BoundExpression[];
  tables: MaterializedTable[];
}

interface ParsedStatement {
  /** The name of the view or macro, or "" for the query. */
  name: string;
  /** The CREATE statement up to its body, or "" for the query. */
  header: string;
  /** The body is an expression, which `tree` has as its only select item. */
  isScalarMacro: boolean;
  tree: SyntaxNode;
}

interface RewriteOptions extends QuotientRewriteOptions {
  widensBranches?: boolean;
}

const QUOTIENT_TOKEN_PATTERN = /^(\/|"?(\/|avg|mean|list_avg)"?)$/i;
/**
 * The first strategy that binds is used. Merged operators do not bind if GROUP BY has a part of the formula, as in
 * `SELECT a / b * 100 … GROUP BY a / b`.
 */
const REWRITE_STRATEGIES = [
  { mergesOperators: true, dispatchesOnType: false },
  { mergesOperators: true, dispatchesOnType: true },
  { mergesOperators: false, dispatchesOnType: false },
  { mergesOperators: false, dispatchesOnType: true },
];

/**
 * Returns the SQL to execute for `query`, and replaces the views on its connection with their exact equivalents.
 * Throws if DuckDB would round a value implicitly.
 */
export async function prepareExactQuery(query: BoundQuery): Promise<string> {
  const { connection, sql, viewStatements, expressions } = query;
  const hasQuotient = [sql, ...viewStatements].some((text) =>
    tokenizeSql(text).some((token) => QUOTIENT_TOKEN_PATTERN.test(token.text)),
  );
  if (!hasQuotient) {
    assertNoImplicitRounding(expressions, { sql, viewsSql: viewStatements.join(";\n") });
    return sql;
  }
  const statements: ParsedStatement[] = [];
  for (const viewStatement of viewStatements) statements.push(await parseViewStatement(connection, viewStatement));
  statements.push({ name: "", header: "", isScalarMacro: false, tree: await parseQueryLosslessly(connection, sql) });

  let bindError: unknown;
  for (const strategy of REWRITE_STRATEGIES) {
    try {
      const exactSql = await applyStrategy(query, statements, { ...strategy, scale: QUOTIENT_SCALE });
      if (exactSql !== undefined) return exactSql;
    } catch (error) {
      if (error instanceof WorkerQueryError) throw error;
      bindError = error;
      await restartTransaction(connection);
    }
  }
  const cause = getErrorMessage(bindError).split("\n")[0];
  throw new WorkerQueryError(
    "queryNotVerifiable",
    `The / and avg() of the query cannot be computed exactly. Compute each in a subquery, and round() it there. Cause: ${cause}`,
  );
}

/** Returns the rewritten query, or `undefined` if it needs type dispatch. Throws DuckDB's error if it does not bind. */
async function applyStrategy(
  query: BoundQuery,
  statements: ParsedStatement[],
  options: RewriteOptions,
): Promise<string | undefined> {
  const { connection, tables } = query;
  const texts = await rewriteStatements(connection, statements, options);
  const sql = texts.pop() as string;
  const viewsSql = texts.join(";\n");
  // `viewsSql` must start its own text, because `isExplicitCast` uses byte offsets into it.
  if (viewsSql) await restartTransaction(connection, viewsSql);
  const expressions = await getBoundExpressions(connection, sql, tables);
  const operands = expressions.filter(isQuotientCall).flatMap(({ children = [] }) => children.slice(1));
  if (!options.dispatchesOnType && !operands.every(hasExactType)) return undefined;
  const exceedsScale = (operand: BoundExpression): boolean =>
    hasExactType(operand) && !dependsOnQuotient(operand) && getEffectiveScale(operand) > options.scale;
  if (options.scale === QUOTIENT_SCALE && operands.some(exceedsScale))
    return applyStrategy(query, statements, { ...options, scale: EXTENDED_QUOTIENT_SCALE });
  try {
    assertNoImplicitRounding(expressions, { sql, viewsSql });
    return sql;
  } catch (roundingError) {
    if (options.widensBranches) throw roundingError;
    return applyStrategy(query, statements, { ...options, widensBranches: true }).catch(() =>
      Promise.reject(roundingError),
    );
  }
}

/** Ends the current transaction, which a bind error aborts, runs `setupSql`, and begins a read-only transaction. */
async function restartTransaction(connection: DuckDBConnection, setupSql?: string): Promise<void> {
  await connection.run("ROLLBACK");
  try {
    if (setupSql) await connection.run(setupSql);
  } finally {
    await connection.run("BEGIN TRANSACTION READ ONLY");
  }
}

function hasExactType({ return_type, value }: BoundExpression): boolean {
  const type = return_type ?? value?.type;
  return EXACT_TYPE_PATTERN.test((type?.id === "LIST" ? type.type_info?.child_type : type)?.id ?? "");
}

/** Splits `createStatement`, which has the form `CREATE TEMP VIEW|MACRO "name"[(…)] AS [TABLE] body`. */
async function parseViewStatement(connection: DuckDBConnection, createStatement: string): Promise<ParsedStatement> {
  const tokens = tokenizeSql(createStatement);
  const asIndex = tokens.findIndex((token) => isKeyword(token, "as"));
  const hasTableKeyword = isKeyword(tokens[asIndex + 1], "table");
  const isScalarMacro = isKeyword(tokens[2], "macro") && !hasTableKeyword;
  const bodyStart = tokens[asIndex + (hasTableKeyword ? 1 : 0)]?.end;
  const body = createStatement.slice(bodyStart);
  return {
    name: getIdentifier(tokens[3]) ?? "",
    header: `${createStatement.slice(0, bodyStart).replace("CREATE", "CREATE OR REPLACE")} `,
    isScalarMacro,
    tree: await parseQueryLosslessly(connection, isScalarMacro ? `SELECT ${body}` : body),
  };
}

/** Returns the rewritten text of each of `statements`. */
async function rewriteStatements(
  connection: DuckDBConnection,
  statements: ParsedStatement[],
  options: RewriteOptions,
): Promise<string[]> {
  const copies = statements.map((statement) => ({ ...statement, tree: cloneNode(statement.tree) }));
  for (const { tree, isScalarMacro } of copies) {
    const namedItems = collectNodes(tree).flatMap((node) =>
      isScalarMacro && node === tree ? [] : getNamedItems(node),
    );
    await preserveColumnNames(connection, namedItems, options.widensBranches);
  }
  if (options.widensBranches) widenBranches(new Map(copies.map(({ name, tree }) => [name, tree])), options.scale);
  const texts: string[] = [];
  for (const { header, isScalarMacro, tree } of copies) {
    const select = await formatQuery(connection, rewriteQuotients(tree, options));
    texts.push(header + (isScalarMacro ? select.slice("SELECT ".length) : select));
  }
  return texts;
}

/** Returns the expressions of `node` that give their names to columns. A PIVOT with one aggregate does not use its name. */
function getNamedItems({ select_list, aggregates = [] }: SyntaxNode): SyntaxNode[] {
  return select_list ?? (aggregates.length > 1 ? aggregates : []);
}

/** Sets the alias of each of `items` that the rewrite may change to its default name. Outer items must come first. */
async function preserveColumnNames(
  connection: DuckDBConnection,
  items: SyntaxNode[],
  mayChangeAnyItem = false,
): Promise<void> {
  for (const item of items) {
    const nodes = collectNodes(item);
    // A star, and an expression over `COLUMNS(…)`, take their names from the columns that they match.
    if (item.alias || item.class === "STAR" || nodes.some(({ columns }) => columns === true)) continue;
    if (mayChangeAnyItem || nodes.some(isQuotientNode))
      item.alias = item.column_names?.at(-1) ?? (await formatExpression(connection, item));
  }
}
