/** Calls DuckDB's functions that parse and format SQL. Their results depend only on their argument. */
import type { DuckDBConnection, DuckDBPreparedStatement } from "@duckdb/node-api";
import { memoizeByKey } from "../../../core/memoize.ts";

/** The cache is emptied when its keys and results would exceed this length. */
const MAX_CACHED_CHARS = 2_000_000;

/** Caches statements and results, because a query and its views are parsed by several stages. */
class SyntaxFunctions {
  readonly #statementsBySql = new Map<string, DuckDBPreparedStatement>();
  readonly #resultsByCall = new Map<string, string>();
  #cachedCharCount = 0;

  constructor(readonly connection: DuckDBConnection) {}

  async call(sql: string, argument: string): Promise<string> {
    const key = `${sql};${argument}`;
    const cachedResult = this.#resultsByCall.get(key);
    if (cachedResult !== undefined) return cachedResult;
    const statement = this.#statementsBySql.get(sql) ?? (await this.connection.prepare(sql));
    this.#statementsBySql.set(sql, statement);
    statement.bindVarchar(1, argument);
    const result = String((await statement.run()).getChunk(0).getRows()[0]?.[0]);
    this.#cachedCharCount += key.length + result.length;
    this.#resultsByCall.set(key, result);
    if (this.#cachedCharCount > MAX_CACHED_CHARS) {
      this.#resultsByCall.clear();
      this.#cachedCharCount = 0;
    }
    return result;
  }
}

const mainConnections = new WeakMap<DuckDBConnection, DuckDBConnection>();
const getSyntaxFunctions = memoizeByKey((connection: DuckDBConnection) => new SyntaxFunctions(connection));

/** Makes the short-lived `connection` use the statements and cached results of `mainConnection`. */
export function shareSyntaxFunctions(connection: DuckDBConnection, mainConnection: DuckDBConnection): void {
  mainConnections.set(connection, mainConnection);
}

/** Returns the one value that `sql` selects, with `argument` as its parameter. */
export function callSyntaxFunction(connection: DuckDBConnection, sql: string, argument: string): Promise<string> {
  return getSyntaxFunctions(mainConnections.get(connection) ?? connection).call(sql, argument);
}
