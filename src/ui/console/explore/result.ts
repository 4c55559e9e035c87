/** Renders a tool result according to its type: a list, a record, text or a file. */

import { formatSqlIdentifier } from "../../../core/text/sql-quote.ts";
import { type DomChild, h, setChildren } from "../../components/dom.ts";
import { createExportControls } from "../../components/export-controls.ts";
import { renderJsonSnippet } from "../../components/highlight.ts";
import { isUiJsonObject, parseUiJson, type UiJsonObject } from "../../components/json.ts";
import { renderDataGrid } from "../../components/table.ts";
import { renderTabs } from "../../components/tabs.ts";
import { getToolContentText, type UiToolContent } from "../../components/tool-call.ts";
import { type RecordLinkResolver, renderRecord } from "../../components/values.ts";
import { renderButton, renderEmptyState, renderErrorNotice, renderNotice } from "../../components/widgets.ts";
import { renderCurlSnippet } from "../curl.ts";
import { createRowExporter } from "../export.ts";
import { buildTableArguments } from "../list-arguments.ts";
import { type ConsoleSession, type ConsoleTool, callMcpTool } from "../mcp-client.ts";
import { renderFileResult } from "./file.ts";
import { createRecordLinkResolver, findRelatedToolLinks } from "./links.ts";
import { buildDataGrid, type ConsoleListPage, isConsoleListPage, renderCompletenessBadge } from "./list.ts";

const LOAD_MORE_ROW_COUNT = 200;

export interface ExploreCall extends ConsoleSession {
  tool: ConsoleTool;
  args: UiJsonObject;
}

export function renderExploreResult(call: ExploreCall, content: UiToolContent): HTMLElement {
  const { tools, tool, args } = call;
  const renderCurl = (): DomChild => renderCurlSnippet(call.credentials, call.tool.name, call.args);
  if (content.type !== "text") return renderFileResult(content, { curl: renderCurl });
  const result = parseUiJson(content.text);
  if (isConsoleListPage(result)) return renderListResult(call, result, content.text);
  const renderRawText = (): DomChild => renderJsonSnippet(content.text);
  if (!isUiJsonObject(result)) return renderTabs({ Text: renderRawText, curl: renderCurl });
  const relatedLinks = findRelatedToolLinks(tools, tool, args).map(({ name, href }) =>
    h("a", { class: "button", href }, name),
  );
  const renderFields = (): DomChild =>
    renderRecord(Object.entries(result), createRecordLinkResolver(tools, tool, args));
  return renderTabs({ Record: renderFields, JSON: renderRawText, curl: renderCurl }, relatedLinks);
}

/** Renders `firstPage`, with a "Load more" button that appends the next page while the list has a cursor. */
function renderListResult(call: ExploreCall, firstPage: ConsoleListPage, firstPageText: string): HTMLElement {
  const { credentials, tools, tool, args } = call;
  const pages = [firstPage];
  const pageTexts = [firstPageText];
  const resolveLink = createRecordLinkResolver(tools, tool, args);
  const node = h("div", { class: "async-panel" });
  const tableName = tool.name.replace(/\.list$/, "").replace(".", "_");
  const exportRows = createRowExporter(call, {
    sql: `SELECT * FROM ${formatSqlIdentifier(tableName)}`,
    arguments: buildTableArguments(tableName, args),
    _profile: args._profile,
  });
  const exportControls = exportRows && firstPage.items.length > 0 ? createExportControls(exportRows) : undefined;
  let loadMoreButton: HTMLButtonElement | undefined;

  function updateCard(errorNotice?: HTMLElement): void {
    const { next } = pages.at(-1) as ConsoleListPage;
    loadMoreButton = next ? renderButton("Load more", () => loadNextPage(next)) : undefined;
    const uniqueNotes = new Set(pages.flatMap(({ note }) => note ?? []));
    const notices = [...uniqueNotes].map((note) => renderNotice("warning", note));
    const table = renderListTable(pages, resolveLink);
    const panels = {
      Table: () => table,
      JSON: () => (pageTexts.length > 1 ? renderPageTexts(pageTexts) : renderJsonSnippet(firstPageText)),
      curl: () => renderCurlSnippet(call.credentials, call.tool.name, call.args),
    };
    setChildren(
      node,
      renderTabs(
        panels,
        [renderCompletenessBadge(pages), loadMoreButton, exportControls?.buttons],
        [notices, errorNotice, exportControls?.status],
      ),
    );
  }

  async function loadNextPage(cursor: string): Promise<void> {
    if (loadMoreButton) {
      setChildren(loadMoreButton, "Loading…");
      loadMoreButton.disabled = true;
    }
    let errorNotice: HTMLElement | undefined;
    try {
      const pageArgs = { _cursor: cursor, _rows: LOAD_MORE_ROW_COUNT, _profile: args._profile };
      const pageText = getToolContentText(await callMcpTool(credentials, tool.name, pageArgs));
      const page = parseUiJson(pageText);
      if (!isConsoleListPage(page)) throw new Error(`${tool.name} did not return a list page for _cursor.`);
      pages.push(page);
      pageTexts.push(pageText);
    } catch (error) {
      errorNotice = renderErrorNotice(error);
    }
    updateCard(errorNotice);
    // `updateCard` removed the button that had the focus.
    (loadMoreButton ?? node.querySelector<HTMLElement>(".grid"))?.focus();
  }

  updateCard();
  return node;
}

/** Renders the rows of all `pages`, scrolled to the first row of the last page. */
function renderListTable(pages: ConsoleListPage[], resolveLink: RecordLinkResolver): HTMLElement {
  const items = pages.flatMap((page) => page.items);
  const lastPage = pages.at(-1) as ConsoleListPage;
  if (items.length === 0) {
    const explanation = lastPage.complete ? "Nothing matches these arguments." : "This page is empty.";
    return renderEmptyState("explore", "No rows", h("p", {}, explanation));
  }
  const isSortable = lastPage.next === null && !pages.some(({ note }) => note);
  return renderDataGrid({ ...buildDataGrid(items), resolveLink, isSortable }, items.length - lastPage.items.length);
}

/** Renders the JSON of each page in a collapsible section. Only the last section is expanded. */
function renderPageTexts(pageTexts: string[]): DomChild {
  return pageTexts.map((pageText, index) =>
    h(
      "details",
      { open: index === pageTexts.length - 1 },
      h("summary", {}, `Response ${index + 1}`),
      renderJsonSnippet(pageText),
    ),
  );
}
