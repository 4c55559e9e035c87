/** The MCP App: displays one `sql.query` call inside a chat client. It reaches the server only through the host. */
import type { SqlExportResult } from "../../core/sql-result.ts";
import { type DomChild, h, setChildren } from "../components/dom.ts";
import type { RowExporter } from "../components/export-controls.ts";
import { highlightSql } from "../components/highlight.ts";
import { renderIcon } from "../components/icons.ts";
import { toDisplayText, type UiJsonObject } from "../components/json.ts";
import { renderQueryError, renderQueryResult } from "../components/query-result.ts";
import { callUntilLoaded, getToolContentText, type UiToolResult } from "../components/tool-call.ts";
import { createLoadingIndicator, renderButton, renderNotice, startAgeUpdates } from "../components/widgets.ts";
import { applyHostContext, connectToHost, type HostInfo, notifyHost, requestHost } from "./host.ts";

const LOADING_MESSAGE = "Reading and computing…";
const MAX_BACK_STEPS = 10;

const root = h("div", { class: "stack" });
/** The arguments of the model's call. */
let modelArgs: UiJsonObject = {};
/** The content that each query of the user replaced, for the Back button. */
let previousContents: DomChild[] = [];
let currentContent: DomChild;
let abortController = new AbortController();
let host: HostInfo = { hostCapabilities: {} };

/** Displays `content`, and stops the query that is in progress. */
function showContent(content: DomChild): void {
  abortController.abort();
  abortController = new AbortController();
  currentContent = content;
  const backButton = renderButton(
    [renderIcon("back"), "Back"],
    () => showContent(previousContents.pop()),
    "back-button",
  );
  setChildren(root, previousContents.length > 0 && backButton, content);
}

/** Calls `sql.query` or `sql.export`, with the separator that the host's tool list has. */
function callSqlTool(action: "query" | "export", args: UiJsonObject): Promise<UiToolResult> {
  const separator = host.hostContext?.toolInfo?.tool?.name?.endsWith("sql_query") ? "_" : ".";
  return requestHost("tools/call", { name: `sql${separator}${action}`, arguments: args });
}

function createRowExporter({ fresh: _fresh, ...args }: UiJsonObject): RowExporter {
  return async (format, callOptions) => {
    const content = await callUntilLoaded(() => callSqlTool("export", { ...args, format }), callOptions);
    const file: SqlExportResult = JSON.parse(getToolContentText(content));
    return { ...file, isDelivered: file.url !== undefined && (await deliverLink(file.url, `query.${format}`)) };
  };
}

/** Asks the host to open or download `url`, because a sandboxed frame cannot. Returns whether the host did. */
async function deliverLink(url: string, fileName: string): Promise<boolean> {
  const { openLinks, downloadFile } = host.hostCapabilities;
  if (!openLinks && !downloadFile) return false;
  const request = openLinks
    ? requestHost<{ isError?: boolean }>("ui/open-link", { url })
    : requestHost<{ isError?: boolean }>("ui/download-file", {
        contents: [{ type: "resource_link", uri: url, name: fileName }],
      });
  return request.then(
    ({ isError }) => !isError,
    () => false,
  );
}

/** Displays the query with `args`, starting from `firstResult` if that is given. It is repeated while tables load. */
async function showQuery(args: UiJsonObject, firstResult?: UiToolResult): Promise<void> {
  const canCallTools = host.hostCapabilities.serverTools !== undefined;
  const sql = toDisplayText(args.sql);
  const loadingIndicator = createLoadingIndicator(LOADING_MESSAGE);
  showContent(loadingIndicator.node);
  const { signal } = abortController;
  const pendingResults = firstResult ? [firstResult] : [];

  async function sendCall(): Promise<UiToolResult> {
    const result = pendingResults.pop();
    // Without `serverTools`, the last progress stays until the model repeats its call.
    return result ?? (canCallTools ? callSqlTool("query", args) : new Promise(() => {}));
  }

  function runOtherQuery(otherSql: string): void {
    previousContents = [...previousContents, currentContent].slice(-MAX_BACK_STEPS);
    const { fresh: _fresh, ...sharedArgs } = args;
    void showQuery({ ...sharedArgs, sql: otherSql });
  }

  const isInteractive = canCallTools && sql !== "";
  const runQuery = isInteractive ? runOtherQuery : undefined;
  const exportRows = isInteractive ? createRowExporter(args) : undefined;
  const extraPanels = { SQL: () => h("div", { class: "snippet" }, h("pre", {}, highlightSql(sql))) };
  const content = await callUntilLoaded(sendCall, { signal, onProgress: loadingIndicator.setProgress })
    .then((result) => renderQueryResult(getToolContentText(result), { sql, runQuery, exportRows, extraPanels }))
    .catch((error: unknown) => renderQueryError(error, runQuery));
  if (!signal.aborted) showContent(content);
}

document.body.append(root);
showContent(createLoadingIndicator(LOADING_MESSAGE).node);
host = await connectToHost({
  "ui/notifications/tool-input"({ arguments: args = {} }: { arguments?: UiJsonObject }) {
    modelArgs = args;
  },
  "ui/notifications/tool-result"(result: UiToolResult) {
    previousContents = [];
    if (result.content?.[0]) return showQuery(modelArgs, result);
    showContent(
      renderNotice("warning", "The client did not pass the result to this view. The text answer is complete."),
    );
  },
  "ui/notifications/tool-cancelled": ({ reason }: { reason?: string }) =>
    showContent(renderNotice("warning", "The query was cancelled.", reason && ` ${reason}`)),
  "ui/notifications/host-context-changed": applyHostContext,
  "ui/resource-teardown": () => abortController.abort(),
  ping() {},
});
applyHostContext(host.hostContext ?? {});
notifyHost("ui/notifications/initialized");
// The width is the host's choice.
new ResizeObserver(() =>
  notifyHost("ui/notifications/size-changed", { height: Math.ceil(root.getBoundingClientRect().height) }),
).observe(root);
startAgeUpdates();
