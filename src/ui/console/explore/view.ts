/** The Explore view: a searchable list of tools, an argument form, and the result of the call. */
import { type DomChild, h, setChildren } from "../../components/dom.ts";
import { renderJsonSnippet } from "../../components/highlight.ts";
import type { UiJsonObject } from "../../components/json.ts";
import {
  createSidebar,
  formatItemCount,
  renderButton,
  renderEmptyState,
  renderNotice,
  showDialog,
} from "../../components/widgets.ts";
import { createAsyncPanel } from "../async-panel.ts";
import { type ConsoleSession, type ConsoleTool, callMcpTool, getConsoleToolNamespace } from "../mcp-client.ts";
import { BROKEN_LINK_MESSAGE, createHistoryEntryCache } from "../navigation.ts";
import type { ConsoleView } from "../view.ts";
import { renderCallForm } from "./call-form.ts";
import { buildExploreHash, parseExploreHash } from "./links.ts";
import { renderExploreResult } from "./result.ts";
import { searchTools } from "./search.ts";

export function createExploreView(session: ConsoleSession): ConsoleView {
  const { credentials, tools, profileNames } = session;
  const toolList = h("nav", { "aria-label": "Tools" });
  const searchInput = h("input", {
    type: "search",
    placeholder: "Find a tool",
    "aria-label": "Find a tool",
    oninput: updateToolList,
  });
  const sidebar = createSidebar("Tools", searchInput, toolList);
  const toolSection = h("div", { class: "stack" });
  const resultPanel = createAsyncPanel();
  const resultCache = createHistoryEntryCache<Element>();
  let currentHash: string | undefined;

  function updateToolList(): void {
    const matchingTools = searchTools(tools, searchInput.value);
    const groups = groupToolsByNamespace(matchingTools).map(([namespace, namespaceTools]) => {
      const links = h("div", { class: "tool-links" }, namespaceTools.map(renderToolLink));
      return h("div", { class: "tool-group" }, h("h3", {}, namespace), links);
    });
    setChildren(toolList, groups.length > 0 ? groups : h("p", { class: "muted" }, "No tool matches."));
    highlightCurrentTool();
  }

  function highlightCurrentTool(): void {
    const toolHash = buildExploreHash(parseExploreHash(currentHash ?? "").toolName);
    for (const link of toolList.querySelectorAll("a"))
      link.setAttribute("aria-current", String(link.hash === toolHash));
  }

  function runTool(tool: ConsoleTool, args: UiJsonObject): void {
    const cacheResult = resultCache.createSetter();
    void resultPanel.loadContent(`Calling ${tool.name}…`, async (callOptions) => {
      const content = await callMcpTool(credentials, tool.name, args, callOptions);
      const result = renderExploreResult({ ...session, tool, args }, content);
      cacheResult(result);
      return result;
    });
  }

  /**
   * Shows the tool in `hash`, and calls it if `hash` has arguments or the tool requires none. Back and Forward restore
   * the result instead, with its loaded pages and its scroll position.
   */
  function handleNavigation(hash: string): void {
    const cachedResult = resultCache.get();
    if (hash === currentHash) {
      // A link from another view returns to this result in a new history entry.
      const displayedResult = resultPanel.node.querySelector(":scope > :is(.result, .async-panel)");
      if (displayedResult && !cachedResult) resultCache.createSetter()(displayedResult);
      return;
    }
    currentHash = hash;
    highlightCurrentTool();
    sidebar.collapse();
    const { toolName, args, hasInvalidArguments } = parseExploreHash(hash);
    const tool = tools.find(({ name }) => name === toolName);
    if (!tool) {
      const warning = `The tool ${toolName} does not exist, or this credential is not allowed to call it.`;
      setChildren(toolSection, toolName && renderNotice("warning", warning), renderToolOverview(tools));
      resultPanel.showContent();
      return;
    }
    const handleSubmit = (formArgs: UiJsonObject): void => {
      // Setting `currentHash` first prevents the hashchange event from calling the tool a second time.
      currentHash = buildExploreHash(toolName, formArgs);
      location.hash = currentHash;
      runTool(tool, formArgs);
    };
    setChildren(toolSection, renderToolHeader(tool), renderCallForm(tool, profileNames, args ?? {}, handleSubmit));
    if (cachedResult) resultPanel.showContent(cachedResult);
    else if (hasInvalidArguments) resultPanel.showContent(renderNotice("error", BROKEN_LINK_MESSAGE));
    else if (args || !tool.inputSchema.required?.length) runTool(tool, args ?? {});
    else {
      const instructions = h("p", {}, "Fill in the fields marked *, and run the call.");
      resultPanel.showContent(renderEmptyState("run", "Ready", instructions));
    }
  }

  updateToolList();
  const viewContent = h("div", { class: "view-content" }, toolSection, resultPanel.node);
  return { node: h("div", { class: "sidebar-layout" }, sidebar.node, viewContent), onNavigate: handleNavigation };
}

function groupToolsByNamespace(tools: ConsoleTool[]): [namespace: string, tools: ConsoleTool[]][] {
  const namespaces = [...new Set(tools.map(getConsoleToolNamespace))];
  return namespaces.map((namespace) => [
    namespace,
    tools.filter((tool) => getConsoleToolNamespace(tool) === namespace),
  ]);
}

function renderToolLink({ name, description }: ConsoleTool): HTMLElement {
  return h("a", { href: buildExploreHash(name), "aria-label": name, title: description }, name.split(".")[1]);
}

/** Renders one tile per namespace, which links to the namespace's first tool. */
function renderToolOverview(tools: ConsoleTool[]): DomChild {
  if (tools.length === 0)
    return renderEmptyState("explore", "No tools", h("p", {}, "This credential is not allowed to call any tool."));
  const tiles = groupToolsByNamespace(tools).map(([namespace, namespaceTools]) => {
    const { name, description } = namespaceTools[0] as ConsoleTool;
    return h(
      "a",
      { class: "card tile", href: buildExploreHash(name) },
      h("h2", {}, namespace),
      h("p", {}, description),
    );
  });
  const summary = `${formatItemCount(tools.length, "read-only tool")} in ${formatItemCount(tiles.length, "namespace")}. Each call here is the call that a model would make.`;
  return [
    h("header", {}, h("h1", {}, "What the model sees"), h("p", {}, summary)),
    h("div", { class: "tiles" }, tiles),
  ];
}

function renderToolHeader(tool: ConsoleTool): HTMLElement {
  const showDefinition = (): unknown => showDialog(tool.name, renderJsonSnippet(JSON.stringify(tool)));
  const definitionButton = renderButton("Definition", showDefinition, "subtle");
  const titleBar = h("div", { class: "toolbar" }, h("h1", {}, tool.name), definitionButton);
  return h("header", {}, titleBar, h("p", {}, tool.description));
}
