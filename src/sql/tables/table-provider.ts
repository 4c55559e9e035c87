import type { SqlResultSource } from "../../core/sql-result.ts";
import type { CallContext } from "../../core/tool.ts";
import type { RowChunk, SqlTablePlan } from "../worker-protocol.ts";

/** All rows of a table that no API supplies. */
export interface ProvidedTable {
  plan: Omit<SqlTablePlan, "name" | "selectsAllColumns">;
  chunks: RowChunk[];
  source: SqlResultSource;
}

/** Supplies the tables of one schema name that is not a profile. */
export interface SqlTableProvider {
  /** Authorizes `call.caller` for the table with the lowercase `localName`, and reads it. Throws if there is none. */
  loadTable(localName: string, call: CallContext): Promise<ProvidedTable>;
  /** Starts to load the tables that the unparsed `sql` appears to name, while a worker starts and parses it. */
  prefetchTables?(sql: string, call: CallContext): void;
}
