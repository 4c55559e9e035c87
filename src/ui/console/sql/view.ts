/**
 * The SQL view: a sidebar, an editor, and the result of `sql.query`. The fragment `#sql/ARGUMENTS` follows the editor.
 * Each query that was run or opened keeps its history entry, and the next edit starts a new one.
 */
import { type DomChild, h } from "../../components/dom.ts";
import { renderJsonSnippet } from "../../components/highlight.ts";
import { renderIcon } from "../../components/icons.ts";
import { toDisplayText, type UiJsonObject } from "../../components/json.ts";
import { renderQueryError, renderQueryResult } from "../../components/query-result.ts";
import { getToolContentText, type UiCallOptions } from "../../components/tool-call.ts";
import {
  createSidebar,
  renderButton,
  renderEmptyState,
  renderIconButton,
  renderNotice,
  renderSnippet,
  showDialog,
} from "../../components/widgets.ts";
import { createAsyncPanel } from "../async-panel.ts";
import { renderCurlSnippet } from "../curl.ts";
import { createRowExporter } from "../export.ts";
import { createFormFields } from "../form.ts";
import { type ConsoleSession, callMcpTool } from "../mcp-client.ts";
import {
  BROKEN_LINK_MESSAGE,
  createHistoryEntryCache,
  decodeHashArguments,
  encodeHashArguments,
  writeHistoryEntry,
} from "../navigation.ts";
import type { ConsoleView } from "../view.ts";
import { createSqlEditor } from "./editor.ts";
import { createQueryLibrary } from "./query-library.ts";
import { createQueryOptions } from "./query-options.ts";
import { renderSchemaBrowser } from "./schema-browser.ts";
import { createSchemaCatalog } from "./schema-catalog.ts";
import { createStoredTableList } from "./stored-tables.ts";

const SQL_HASH_PREFIX = "#sql/";
/** Browsers limit how often a page may change its address. */
const ADDRESS_UPDATE_DELAY_MS = 150;

export function createSqlConsoleView(session: ConsoleSession): ConsoleView {
  const { credentials, tools, profileNames } = session;
  const queryTool = tools.find(({ name }) => name === "sql.query");
  if (!queryTool) {
    const reason = "SQL is disabled, DuckDB is not installed, or this credential is not allowed to call any list tool.";
    return { node: renderEmptyState("sql", "SQL is not available", h("p", {}, reason)) };
  }
  const fields = createFormFields(queryTool.inputSchema, profileNames, { _profile: profileNames[0] });
  const profileField = fields.find(({ name }) => name === "_profile");
  const options = createQueryOptions(queryTool.inputSchema, scheduleAddressUpdate);
  const editor = createSqlEditor({
    onSubmit: runEditorQuery,
    onChange: scheduleAddressUpdate,
    findCompletions: (sql, caretOffset) => catalog.findCompletions(sql, caretOffset),
  });
  const library = createQueryLibrary(credentials, (args) => openQuery(args) && runEditorQuery());
  const storedTables = createStoredTableList(credentials);
  const schemaPanel = createAsyncPanel();
  const sidebar = createSidebar("Views and tables", profileField?.node, library.node, schemaPanel.node);
  const hint = h("p", {}, "Pick a view, or write one SELECT. A query fails if it cannot read every row that it needs.");
  const emptyState = renderEmptyState("sql", "Exact results over complete lists", hint);
  const resultPanel = createAsyncPanel(emptyState);
  const resultCache = createHistoryEntryCache<DomChild>();
  let catalog = createSchemaCatalog(session, undefined);
  let addressTimer: number | undefined;
  /** True while the current history entry has only edits, which the next edit may replace. */
  let isDraftEntry = true;

  const getArguments = (): UiJsonObject => ({
    sql: editor.getText(),
    ...options.getValues(),
    _profile: profileField?.getValue(),
  });
  const buildHash = (): string => SQL_HASH_PREFIX + encodeHashArguments(getArguments());

  function scheduleAddressUpdate(): void {
    clearTimeout(addressTimer);
    addressTimer = setTimeout(updateAddress, ADDRESS_UPDATE_DELAY_MS);
  }

  function updateAddress(): void {
    clearTimeout(addressTimer);
    const hash = editor.getText() === "" ? "#sql" : buildHash();
    if (!node.isConnected || node.hidden || hash === location.hash) return;
    writeHistoryEntry(isDraftEntry ? "replaceState" : "pushState", hash);
    isDraftEntry = true;
  }

  /** Fills the editor, the options and the profile from `args`. Returns false if its profile is not available. */
  function fillForm(args: UiJsonObject): boolean {
    const { _profile: profile = profileField?.getValue() } = args;
    const isAvailable = profile === undefined || profileNames.includes(profile as string);
    editor.setText(toDisplayText(args.sql));
    options.setValues(args);
    if (!isAvailable) {
      const message = `This query is for the profile "${toDisplayText(profile)}", which is not available to you. Run would read other data.`;
      resultPanel.showContent(renderNotice("error", message));
    } else if (profileField && profile !== profileField.getValue()) {
      profileField.setValue(profile);
      loadSchemaBrowser();
    }
    return isAvailable;
  }

  /** Like `fillForm`, but keeps the editor's previous text in its own history entry. */
  function openQuery(args: UiJsonObject): boolean {
    updateAddress();
    isDraftEntry &&= editor.getText() === "";
    sidebar.collapse();
    return fillForm(args);
  }

  function runEditorQuery(): void {
    if (editor.getText().trim() === "") return;
    updateAddress();
    isDraftEntry = false;
    const args = getArguments();
    const cacheResult = resultCache.createSetter();
    library.addToHistory(args);
    void resultPanel.loadContent("Reading and computing…", async (callOptions) => {
      const content = await fetchResult(args, callOptions);
      if (!callOptions.signal?.aborted) cacheResult(content);
      void storedTables.update();
      return content;
    });
  }

  async function fetchResult(args: UiJsonObject, callOptions: UiCallOptions): Promise<DomChild> {
    const runQuery = (sql: string): unknown => openQuery({ ...args, sql, fresh: undefined }) && runEditorQuery();
    try {
      const resultText = getToolContentText(await callMcpTool(credentials, "sql.query", args, callOptions));
      const extraPanels = {
        JSON: () => renderJsonSnippet(resultText),
        curl: () => renderCurlSnippet(credentials, "sql.query", args),
      };
      return renderQueryResult(resultText, {
        sql: String(args.sql),
        runQuery,
        exportRows: createRowExporter(session, args),
        extraPanels,
      });
    } catch (error) {
      return renderQueryError(error, runQuery);
    }
  }

  /** Shows the query in `hash`, with its result if this page has it. A link never runs by itself. */
  function handleNavigation(hash: string): void {
    clearTimeout(addressTimer);
    const cachedResult = resultCache.get();
    if (!hash.startsWith(SQL_HASH_PREFIX)) {
      isDraftEntry = true;
      updateAddress();
    } else if (cachedResult || hash !== buildHash()) {
      const args = decodeHashArguments(hash.slice(SQL_HASH_PREFIX.length));
      if (typeof args?.sql !== "string") resultPanel.showContent(renderNotice("error", BROKEN_LINK_MESSAGE));
      else if (fillForm(args))
        resultPanel.showContent(
          cachedResult ?? renderEmptyState("run", "Ready", h("p", {}, "Check the query, and run it.")),
        );
    }
    isDraftEntry = editor.getText() === "";
  }

  function loadSchemaBrowser(): void {
    catalog = createSchemaCatalog(session, profileField?.getValue());
    const actions = {
      describeTable: catalog.fetchSchema,
      runQuery: (sql: string) => openQuery({ sql }) && runEditorQuery(),
      insertText: editor.insertText,
    };
    const loadSections = async (): Promise<DomChild> =>
      renderSchemaBrowser(await actions.describeTable(), profileNames, storedTables.node, actions);
    void schemaPanel.loadContent("Reading the schema…", loadSections).then(storedTables.update);
  }

  function showLinkDialog(): void {
    updateAddress();
    const explanation = "The link fills the editor and waits for Run. Whoever opens it sees only their own data.";
    showDialog(
      "Link to this query",
      h("div", { class: "stack" }, h("p", { class: "muted" }, explanation), renderSnippet(location.href)),
    );
  }

  profileField?.node.addEventListener("change", () => {
    resultPanel.showContent(emptyState);
    updateAddress();
    loadSchemaBrowser();
  });
  loadSchemaBrowser();
  const runLabel = [renderIcon("run"), "Run", h("kbd", { "aria-hidden": "true" }, "Ctrl ↵")];
  const buttons = h(
    "div",
    { class: "button-group" },
    renderIconButton("undo", "Undo", editor.undo),
    renderIconButton("history", "History", library.showHistoryDialog),
    renderIconButton("save", "Save the query", () => editor.getText().trim() && library.showSaveDialog(getArguments())),
    renderIconButton("link", "Link to this query", showLinkDialog),
    renderButton(runLabel, runEditorQuery, "primary"),
  );
  const toolbar = h("div", { class: "toolbar" }, options.node, buttons);
  const inputCard = h("div", { class: "card input-card", onfocusout: updateAddress }, editor.node, toolbar);
  const viewContent = h("div", { class: "view-content sql-view" }, inputCard, resultPanel.node);
  const node: HTMLElement = h("div", { class: "sidebar-layout" }, sidebar.node, viewContent);
  return { node, onNavigate: handleNavigation, dispose: () => resultPanel.showContent() };
}
