/** The sidebar of the SQL view, which lists views, tables and example queries. */
import type { SqlSchemaSummary, SqlTableSummary } from "../../../core/sql-result.ts";
import { type DomChild, h } from "../../components/dom.ts";
import { formatColumnName, formatTableName, isFileTable } from "./schema-catalog.ts";
import { renderLazyEntry, renderSidebarEntry, renderSidebarSection } from "./sidebar-entries.ts";

const PREVIEW_ROW_COUNT = 50;
const START_DATE_PARAMETER_PATTERN = /from|start|since|first/i;
const END_DATE_PARAMETER_PATTERN = /as_?of|date|day$|until|_to$|end|last/i;

export interface SchemaBrowserActions {
  describeTable(tableName?: string, profile?: string): Promise<SqlSchemaSummary>;
  runQuery(sql: string): void;
  insertText(text: string): void;
}

/** Renders the sections for `schema`, with `storedTablesNode` among them. Each of `profileNames` expands to its tables. */
export function renderSchemaBrowser(
  schema: SqlSchemaSummary,
  profileNames: string[],
  storedTablesNode: HTMLElement,
  actions: SchemaBrowserActions,
): DomChild {
  const { instructions, views, tables, examples } = schema;
  const renderQueryEntry = (label: string, sql: string, tooltip?: string): HTMLElement =>
    renderSidebarEntry(label, tooltip, () => actions.runQuery(sql));
  const viewEntries = views.map(({ name, description }) =>
    renderQueryEntry(name.replace(/\(.*/, ""), buildViewQuery(name), description),
  );
  const profileEntries = profileNames.map((profile) =>
    renderLazyEntry(profile, undefined, async () =>
      renderApiTables(await actions.describeTable(undefined, profile), actions, profile),
    ),
  );
  return [
    renderSidebarSection("Terms", instructions ? [h("p", { class: "schema-text" }, instructions)] : []),
    renderSidebarSection("Views", viewEntries),
    storedTablesNode,
    renderSidebarSection(
      "Files",
      tables.filter(isFileTable).map((table) => renderTableEntry(table, actions)),
    ),
    renderSidebarSection("Profiles", profileEntries.length > 1 ? profileEntries : []),
    renderSidebarSection("Tables", renderApiTables(schema, actions)),
    renderSidebarSection(
      "Examples",
      examples.map((sql) => renderQueryEntry(sql, sql, sql)),
    ),
  ];
}

/**
 * Builds a query for `viewSignature`, which is a view's name with its parameter list, if any. Date parameters select
 * the year to date, parameters with a default are omitted, and any other parameter is left for the user to replace.
 */
function buildViewQuery(viewSignature: string): string {
  // The Swedish locale formats a date as YYYY-MM-DD.
  const today = new Date().toLocaleDateString("sv");
  const viewCall = viewSignature.replace(/\((.+)\)/, (_, parameterList: string) => {
    const values = parameterList.split(",").flatMap((parameter) => {
      if (parameter.includes("=")) return [];
      if (START_DATE_PARAMETER_PATTERN.test(parameter)) return `DATE '${today.slice(0, 4)}-01-01'`;
      return END_DATE_PARAMETER_PATTERN.test(parameter) ? `DATE '${today}'` : parameter.trim();
    });
    return `(${values.join(", ")})`;
  });
  return `SELECT *\nFROM ${viewCall}`;
}

/** Renders the API's tables, and an entry for each group of tables that the summary omits. */
function renderApiTables(
  { tables, moreTables = {} }: SqlSchemaSummary,
  actions: SchemaBrowserActions,
  profile?: string,
): HTMLElement[] {
  const groupEntries = Object.entries(moreTables).map(([pattern, count]) =>
    renderLazyEntry(`${pattern} (${count})`, undefined, async () =>
      renderApiTables(await actions.describeTable(pattern, profile), actions, profile),
    ),
  );
  const apiTables = tables.filter((table) => !isFileTable(table));
  return [...apiTables.map((table) => renderTableEntry(table, actions, profile)), ...groupEntries];
}

/** Fetches the columns of `table` when its entry is first expanded, because the summary of a large API omits them. */
function renderTableEntry(table: SqlTableSummary, actions: SchemaBrowserActions, profile?: string): HTMLElement {
  return renderLazyEntry(table.name, table.description, async () => {
    const { tables } = await actions.describeTable(table.name, profile);
    return renderTableDetails(tables.find(({ name }) => name === table.name) ?? table, actions, profile);
  });
}

function renderTableDetails(table: SqlTableSummary, actions: SchemaBrowserActions, profile?: string): DomChild {
  const { description, columns = {}, enums = {}, about = {}, joins = [] } = table;
  const formatTooltip = (label: string): string =>
    [Array.isArray(enums[label]) && `One of: ${enums[label].join(", ")}.`, about[label]].filter(Boolean).join(" ") ||
    label;
  const renderInsertEntry = (label: string, detail: string, sqlText: string): HTMLElement =>
    renderSidebarEntry(label, formatTooltip(label), () => actions.insertText(sqlText), detail);
  const previewTable = (): void =>
    actions.runQuery(`SELECT *\nFROM ${formatTableName(table, profile)}\nLIMIT ${PREVIEW_ROW_COUNT}`);
  return [
    description && h("p", { class: "schema-text" }, description),
    h(
      "button",
      { type: "button", class: "schema-entry link", onclick: previewTable },
      `Show ${PREVIEW_ROW_COUNT} rows`,
    ),
    Object.entries(columns).map(([columnName, type]) =>
      renderInsertEntry(columnName, type, formatColumnName(table, columnName)),
    ),
    joins.map((join) => renderInsertEntry(join, "join", join)),
  ];
}
