/** Fetches `sql.schema` for the sidebar, and keeps what it returned for completion. */
import type { SqlSchemaSummary, SqlTableSummary } from "../../../core/sql-result.ts";
import { formatSqlIdentifier } from "../../../core/text/sql-quote.ts";
import { getToolContentText } from "../../components/tool-call.ts";
import { type ConsoleSession, callMcpTool } from "../mcp-client.ts";
import { type Completions, type CompletionTable, findCompletions, findReferencedTables } from "./completion.ts";

/** The tables of one profile. */
export interface SchemaCatalog {
  /** Describes `tableName`, or else returns the overview. With `otherProfile`, it describes that profile instead. */
  fetchSchema(tableName?: string, otherProfile?: string): Promise<SqlSchemaSummary>;
  /** Returns the completions at `caretOffset`, after fetching the columns of the tables that `sql` names. */
  findCompletions(sql: string, caretOffset: number): Promise<Completions>;
}

export function isFileTable({ name }: { name: string }): boolean {
  return name.startsWith("files.");
}

/** Formats the name of `table` as SQL, qualified by `profile` if that is set. A file's name is SQL already. */
export function formatTableName(table: SqlTableSummary, profile?: string): string {
  if (isFileTable(table)) return table.name;
  return (profile === undefined ? [table.name] : [profile, table.name]).map(formatSqlIdentifier).join(".");
}

/** Formats `columnName` as SQL. Except in a file, a dot separates the parts of a nested column. */
export function formatColumnName(table: SqlTableSummary, columnName: string): string {
  return (isFileTable(table) ? [columnName] : columnName.split(".")).map(formatSqlIdentifier).join(".");
}

export function createSchemaCatalog({ credentials, profileNames }: ConsoleSession, profile: unknown): SchemaCatalog {
  const tablesByText = new Map<string, CompletionTable & { name: string; profile?: string }>();
  const columnRequests = new Map<string, Promise<unknown>>();

  function addTable(table: SqlTableSummary, detail: string, tableProfile?: string): void {
    const text = formatTableName(table, tableProfile);
    const columns =
      table.columns &&
      Object.entries(table.columns).map(([name, type]) => ({ text: formatColumnName(table, name), detail: type }));
    tablesByText.set(text, {
      text,
      detail,
      name: table.name,
      profile: tableProfile,
      columns: columns ?? tablesByText.get(text)?.columns,
    });
  }

  async function fetchSchema(tableName?: string, otherProfile?: string): Promise<SqlSchemaSummary> {
    const content = await callMcpTool(credentials, "sql.schema", {
      table: tableName,
      _profile: otherProfile ?? profile,
    });
    const schema: SqlSchemaSummary = JSON.parse(getToolContentText(content));
    for (const table of schema.tables) addTable(table, isFileTable(table) ? "file" : "table", otherProfile);
    for (const { name, columnNames, columns } of schema.views) {
      const namedColumns = columnNames && Object.fromEntries(columnNames.map((columnName) => [columnName, ""]));
      addTable({ name: name.replace(/\(.*/s, ""), columns: columns ?? namedColumns }, "view", otherProfile);
    }
    return schema;
  }

  /** Fetches `tableName` at most once. After a failure, there are only fewer completions. */
  function fetchOnce(tableName: string | undefined, tableProfile: string | undefined): Promise<unknown> {
    const key = JSON.stringify([tableName, tableProfile]);
    const request = columnRequests.get(key) ?? fetchSchema(tableName, tableProfile).catch(() => {});
    columnRequests.set(key, request);
    return request;
  }

  return {
    fetchSchema,
    async findCompletions(sql, caretOffset) {
      const qualifiers = profileNames.filter((name) => sql.includes(`${formatSqlIdentifier(name)}.`));
      await Promise.all(qualifiers.map((name) => fetchOnce(undefined, name)));
      const referencedTables = [...findReferencedTables(sql, [...tablesByText.values()]).values()];
      const incompleteTables = referencedTables.flatMap(({ text, columns }) =>
        columns ? [] : (tablesByText.get(text) ?? []),
      );
      await Promise.all(incompleteTables.map((table) => fetchOnce(table.name, table.profile)));
      const schemas = profileNames.length > 1 ? [...profileNames, "all_profiles"] : [];
      const tables = [...tablesByText.values()];
      const unionTables = sql.includes("all_profiles.")
        ? tables
            .filter((table) => !table.profile && !isFileTable(table))
            .map((table) => ({ ...table, text: `all_profiles.${table.text}` }))
        : [];
      const schemaItems = schemas.map((name) => ({ text: formatSqlIdentifier(name), detail: "profile" }));
      return findCompletions(sql, caretOffset, [...tables, ...unionTables, ...schemaItems]);
    },
  };
}
