/** Renders one tool call of an assistant message, as an expandable card. */
import type { SqlExportResult } from "../../../core/sql-result.ts";
import { h, setChildren } from "../../components/dom.ts";
import { highlightSql, renderJsonSnippet } from "../../components/highlight.ts";
import { renderIcon } from "../../components/icons.ts";
import { isUiJsonObject, parseUiJson, toDisplayText, type UiJsonObject } from "../../components/json.ts";
import { renderQueryResult } from "../../components/query-result.ts";
import { formatItemCount, renderBadge, renderButton, renderNotice, renderSnippet } from "../../components/widgets.ts";
import { isConsoleListPage, renderCompletenessBadge } from "../explore/list.ts";
import { createRowExporter, startDownload } from "../export.ts";
import type { ConsoleSession } from "../mcp-client.ts";

export interface ToolCallView {
  node: HTMLElement;
  showResult(resultText: string): void;
  showError(message: string): void;
}

export function createToolCallView(toolName: string, args: unknown, session: ConsoleSession): ToolCallView {
  const sql = toolName === "sql.query" && isUiJsonObject(args) && typeof args.sql === "string" ? args.sql : undefined;
  const hasOnlySqlArgument = sql !== undefined && Object.keys(args as object).length === 1;
  const argsText = toDisplayText(args);
  const preview = h("span", { class: "tool-call-preview" }, sql ?? argsText);
  const statusContainer = h("span", {}, renderBadge("neutral", "Running…"));
  const details = h(
    "details",
    { class: "card tool-call" },
    h("summary", {}, h("b", {}, toolName), preview, statusContainer),
    hasOnlySqlArgument ? renderSnippet(sql, highlightSql(sql)) : renderJsonSnippet(argsText),
  );
  const node = h("div", { class: "stack" }, details);
  return {
    node,
    showResult(resultText) {
      const result = parseUiJson(resultText);
      const badge = isConsoleListPage(result) ? renderCompletenessBadge([result]) : renderBadge("neutral", "Done");
      setChildren(statusContainer, badge);
      if (toolName === "sql.export") node.append(renderExportDownload(JSON.parse(resultText)));
      // A query result is always visible. Any other result is rendered only once the card is expanded.
      const appendResultJson = (): void => details.append(renderJsonSnippet(resultText));
      if (sql !== undefined) {
        const exportRows = createRowExporter(session, args as UiJsonObject);
        node.append(
          renderQueryResult(resultText, {
            sql,
            exportRows,
            extraPanels: { JSON: () => renderJsonSnippet(resultText) },
          }),
        );
      } else if (details.open) appendResultJson();
      else details.addEventListener("toggle", appendResultJson, { once: true });
    },
    showError(message) {
      setChildren(statusContainer, renderBadge("warning", "Failed"));
      details.append(renderNotice("error", message));
    },
  };
}

/** Renders the button that downloads `file`. A link in the model's own text is never clickable. */
function renderExportDownload(file: SqlExportResult): HTMLElement {
  const label = [renderIcon("download"), `Download ${formatItemCount(file.rowCount, "row")}`];
  const button = renderButton(label, () => startDownload(file), "primary");
  const expiryTime = new Date(file.expiresAt as string).toLocaleTimeString("en-GB", { timeStyle: "short" });
  const expiryNote = h("span", { class: "muted" }, `The link expires at ${expiryTime}.`);
  const notices = file.notes?.map((note) => renderNotice("warning", note));
  return h("div", { class: "stack" }, h("div", { class: "toolbar" }, button, expiryNote), notices);
}
