/** The sidebar's list of the user's stored tables, each with its age and a button that reads it again. */
import { stringifyLosslessJson } from "../../../core/json/stringify.ts";
import { h, setChildren } from "../../components/dom.ts";
import { parseUiJson, type UiJsonObject } from "../../components/json.ts";
import { formatItemCount, renderAge, renderErrorNotice, renderIconButton } from "../../components/widgets.ts";
import { type ConsoleCredentials, requestServer } from "../http-client.ts";
import { buildTableArguments } from "../list-arguments.ts";
import { callMcpTool } from "../mcp-client.ts";
import type { ConsoleStoredTable } from "../page-config.ts";
import { formatTableName } from "./schema-catalog.ts";
import { renderSidebarSection } from "./sidebar-entries.ts";

export function createStoredTableList(credentials: ConsoleCredentials): { node: HTMLElement; update(): Promise<void> } {
  const node = h("div", { class: "sidebar-group" });
  /** The entries whose refresh is in progress, by table and arguments. An update keeps them. */
  const refreshingEntries = new Map<string, HTMLElement>();
  let updateId = 0;

  async function update(): Promise<void> {
    const currentId = ++updateId;
    try {
      const response = await requestServer(credentials, "/api/tables");
      const { tables } = parseUiJson(await response.text()) as { tables: ConsoleStoredTable[] };
      if (currentId === updateId) setChildren(node, renderSidebarSection("Stored", tables.map(renderTable)));
    } catch {
      // The previous list stays. Its ages can only be too high.
    }
  }

  function renderTable({ profile, table, arguments: listArgs, rows, fetchedAt }: ConsoleStoredTable): HTMLElement {
    const name = formatTableName({ name: table }, profile);
    const filterText = Object.keys(listArgs).length > 0 ? stringifyLosslessJson(listArgs) : "";
    const key = name + filterText;
    const status = h("small", {}, `${formatItemCount(Number(rows), "row")} · `, renderAge(fetchedAt));
    const errorContainer = h("div");

    async function refreshTable(): Promise<void> {
      const sql = `SELECT count(*) FROM ${formatTableName({ name: table })}`;
      const args: UiJsonObject = {
        sql,
        arguments: buildTableArguments(table, listArgs),
        fresh: true,
        _profile: profile,
      };
      const previousStatus = [...status.childNodes];
      refreshingEntries.set(key, entry);
      refreshButton.disabled = true;
      setChildren(status, "Reading…");
      const error = await callMcpTool(credentials, "sql.query", args, {
        onProgress: ({ message }) => setChildren(status, message ?? "Reading…"),
      }).then(() => undefined, renderErrorNotice);
      refreshingEntries.delete(key);
      refreshButton.disabled = false;
      setChildren(status, previousStatus);
      setChildren(errorContainer, error);
      if (!error) await update();
    }

    const refreshButton = renderIconButton("refresh", `Refresh ${name}`, refreshTable);
    const description = h(
      "div",
      { class: "stored-table" },
      h("span", {}, name),
      status,
      filterText && h("small", { title: filterText }, filterText),
    );
    const entry = h("div", {}, h("div", { class: "sidebar-row" }, description, refreshButton), errorContainer);
    return refreshingEntries.get(key) ?? entry;
  }

  return { node, update };
}
