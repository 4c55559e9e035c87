/** Renders a `sql.query` result or rejection, for the SQL and Chat views and the App. */
import { stringifyLosslessJson } from "../../core/json/stringify.ts";
import {
  formatTruncatedRowCount,
  isNumericColumn,
  type SqlQueryResult,
  type SqlResultSource,
} from "../../core/sql-result.ts";
import { renderChart } from "./chart/chart.ts";
import { type DomChild, h } from "./dom.ts";
import { planDrillDown } from "./drill-down.ts";
import { createExportControls, type RowExporter } from "./export-controls.ts";
import { highlightSql, renderJsonSnippet } from "./highlight.ts";
import { renderIcon } from "./icons.ts";
import { isUiJsonObject, parseUiJson, toDisplayText } from "./json.ts";
import { buildSortedSql, parseSortOrder, removeSortWrapper } from "./sort-rows.ts";
import { type DataGrid, renderDataGrid } from "./table.ts";
import { renderTabs, type TabPanelRenderers } from "./tabs.ts";
import { ToolResultError } from "./tool-call.ts";
import {
  formatItemCount,
  renderAge,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderErrorNotice,
  renderNotice,
  renderSnippet,
} from "./widgets.ts";

export interface QueryResultOptions {
  /** The query that produced the result. */
  sql: string;
  /** Runs another query with the same options. It enables drill-down, corrections, and sorting a truncated result. */
  runQuery?(sql: string): void;
  exportRows?: RowExporter;
  /** The tabs after Table and Chart. */
  extraPanels?: TabPanelRenderers;
}

/** Renders `resultText` as a card with tabs, or as a snippet if it has no `rows`. */
export function renderQueryResult(resultText: string, options: QueryResultOptions): HTMLElement {
  const parsedJson = parseUiJson(resultText);
  if (!isUiJsonObject(parsedJson) || !Array.isArray(parsedJson.rows)) return renderJsonSnippet(resultText);
  const result = parsedJson as unknown as SqlQueryResult;
  const { rows, truncated, sources, notes = [], omittedProfiles = {} } = result;
  const completenessBadge = truncated
    ? renderBadge("warning", `Partial: the first ${formatTruncatedRowCount(result)} rows`)
    : renderBadge("success", `Complete: ${formatItemCount(rows.length, "row")}`);
  const exportControls = options.exportRows && createExportControls(options.exportRows);
  const table = renderResultTable(result, options);
  const panels = { Table: () => table, Chart: () => renderChart(result, options.sql), ...options.extraPanels };
  const omissions = Object.entries(omittedProfiles).map(
    ([name, profiles]) => `${name} omits ${profiles.join(", ")}, where there is no such table.`,
  );
  const notices = [[...omissions, ...notes].map((note) => renderNotice("warning", note)), exportControls?.status];
  const card = renderTabs(panels, [completenessBadge, exportControls?.buttons], notices);
  if (sources.length > 0)
    card.append(h("ul", { class: "sources", "aria-label": "Sources" }, sources.map(renderQuerySource)));
  return card;
}

/** Renders `error`. If it has a corrected query, that is shown apart, with a button that passes it to `runQuery`. */
export function renderQueryError(error: unknown, runQuery?: (sql: string) => void): DomChild {
  const correctedSql = error instanceof ToolResultError && error.correctedSql;
  if (!correctedSql || !runQuery) return renderErrorNotice(error);
  const runButton = renderButton(
    [renderIcon("run"), "Run the corrected query"],
    () => runQuery(correctedSql),
    "primary",
  );
  const correction = h(
    "div",
    { class: "card correction" },
    renderSnippet(correctedSql, highlightSql(correctedSql)),
    runButton,
  );
  const notice = renderNotice("error", error.message.replace(correctedSql, "see below."));
  return h("div", { class: "stack" }, notice, correction);
}

function renderResultTable(
  { columns, rows, truncated }: SqlQueryResult,
  { sql, runQuery }: QueryResultOptions,
): HTMLElement {
  if (rows.length === 0) return renderEmptyState("sql", "No rows", h("p", {}, "The query returned no rows."));
  const grid: DataGrid = {
    rows,
    columns: columns.map((column) => ({
      name: column.approximate ? `≈ ${column.name}` : column.name,
      isNumeric: isNumericColumn(column),
      tooltip: column.approximate ? `${column.type}: floating point, so its last digits are not exact` : column.type,
    })),
    // Sorting only the first rows would present their extremes as those of the whole result.
    isSortable: !truncated || runQuery !== undefined,
    sortOrder: parseSortOrder(sql),
  };
  if (runQuery) {
    if (truncated) grid.onSort = (order) => runQuery(buildSortedSql(sql, order));
    const buildDetailSql = planDrillDown(removeSortWrapper(sql), columns);
    if (buildDetailSql) grid.onDrillDown = (row) => runQuery(buildDetailSql(row));
  }
  return renderDataGrid(grid);
}

function renderQuerySource(source: SqlResultSource): HTMLElement {
  // `parseUiJson` returns each number as a LosslessNumber, although the declared type is `number`.
  const rowCount = Number(toDisplayText(source.rows));
  const requestCount = Number(toDisplayText(source.requests));
  const origin = source.file ?? (requestCount > 0 && formatItemCount(requestCount, "request"));
  const details = [
    formatItemCount(rowCount, "row") + (origin ? ` in ${origin}` : ""),
    source.skippedRows && `skipped ${source.skippedRows.join(", ")}`,
    source.notes?.join(" "),
    Object.keys(source.arguments).length > 0 && stringifyLosslessJson(source.arguments),
    source.currencies?.join(", "),
  ];
  const name = source.profile ? `${source.profile}.${source.table}` : source.table;
  const age = source.modifiedAt
    ? [" · changed ", renderAge(source.modifiedAt)]
    : [" · read ", renderAge(source.fetchedAt)];
  return h("li", {}, h("b", {}, name), ` ${details.filter(Boolean).join(" · ")}`, age);
}
