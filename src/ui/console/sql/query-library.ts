/** The named queries in the sidebar, and the dialogs for the history and for naming a query. */
import { stringifyLosslessJson } from "../../../core/json/stringify.ts";
import { type DomChild, h, setChildren } from "../../components/dom.ts";
import { highlightSql } from "../../components/highlight.ts";
import { parseUiJson, toDisplayText, type UiJsonObject } from "../../components/json.ts";
import {
  renderAge,
  renderButton,
  renderEmptyState,
  renderErrorNotice,
  renderIconButton,
  renderNotice,
  showDialog,
} from "../../components/widgets.ts";
import { type ConsoleCredentials, requestServer } from "../http-client.ts";
import {
  createMemoryQueryStore,
  openEncryptedQueryStore,
  type QueryStore,
  type StoredQueries,
  type StoredQuery,
} from "./query-store.ts";
import { renderSidebarEntry, renderSidebarSection } from "./sidebar-entries.ts";

const MAX_HISTORY_QUERIES = 50;
const MAX_NAMED_QUERIES = 200;
const MAX_NAME_CHARS = 80;
const MAX_HISTORY_QUERY_CHARS = 25_000;
const MAX_PREVIEW_CHARS = 500;
const NOT_PERSISTENT_MESSAGE =
  "Queries are kept only until you leave this page. Keeping them needs HTTPS, the browser's storage, and a server that can identify you.";

export interface QueryLibrary {
  node: HTMLElement;
  addToHistory(args: UiJsonObject): void;
  showHistoryDialog(): Promise<void>;
  showSaveDialog(args: UiJsonObject): Promise<void>;
}

/** Creates the library of the user of `credentials`. `openQuery` receives the arguments of the query that is selected. */
export function createQueryLibrary(
  credentials: ConsoleCredentials,
  openQuery: (args: UiJsonObject) => void,
): QueryLibrary {
  const node = h("div", { class: "sidebar-group" });
  const storePromise = fetchQueryStore(credentials);
  const parseArgs = ({ argsJson }: StoredQuery): UiJsonObject => parseUiJson(argsJson) as UiJsonObject;
  const createQuery = (args: UiJsonObject, name?: string): StoredQuery => ({
    argsJson: stringifyLosslessJson(args),
    time: new Date().toISOString(),
    name,
  });
  /** The name of the query that was last opened or saved, which Save proposes. */
  let lastName = "";

  async function updateQueries(change: (queries: StoredQueries) => Partial<StoredQueries>): Promise<void> {
    await (await storePromise).update((queries) => ({ ...queries, ...change(queries) }));
    await showNamedQueries();
  }

  async function showNamedQueries(): Promise<void> {
    const { named } = await (await storePromise).read();
    setChildren(node, renderSidebarSection("Saved", named.map(renderNamedQuery)));
  }

  function renderNamedQuery(query: StoredQuery): HTMLElement {
    const { name = "" } = query;
    const entry = renderSidebarEntry(name, toDisplayText(parseArgs(query).sql), () => {
      lastName = name;
      openQuery(parseArgs(query));
    });
    const deleteButton = renderIconButton("close", `Delete ${name}`, async () => {
      if (confirm(`Delete the saved query "${name}"?`))
        await updateQueries(({ named }) => ({ named: named.filter((other) => other.name !== name) }));
    });
    return h("div", { class: "sidebar-row" }, entry, deleteButton);
  }

  async function showHistoryDialog(): Promise<void> {
    const store = await storePromise;
    const { history } = await store.read();
    if (!node.isConnected) return;
    const entries = history.map((query) => {
      const { sql, ...options } = parseArgs(query);
      const onclick = (): void => {
        dialog.close();
        openQuery(parseArgs(query));
      };
      const optionsText = Object.keys(options).length > 0 && ` · ${stringifyLosslessJson(options)}`;
      const preview = h("pre", {}, highlightSql(toDisplayText(sql).slice(0, MAX_PREVIEW_CHARS)));
      return h(
        "button",
        { type: "button", class: "history-entry", onclick },
        preview,
        h("small", {}, renderAge(query.time), optionsText),
      );
    });
    const clearButton = renderButton("Clear the history", () =>
      updateQueries(() => ({ history: [] })).then(() => dialog.close()),
    );
    const content =
      entries.length > 0 ? [h("div", {}, entries), clearButton] : renderEmptyState("history", "No queries yet");
    const dialog = showDialog("History", h("div", { class: "stack" }, renderPersistenceNotice(store), content));
  }

  async function showSaveDialog(args: UiJsonObject): Promise<void> {
    const store = await storePromise;
    const { named: existingQueries } = await store.read();
    if (!node.isConnected) return;
    const saveButton = h("button", { class: "button primary" });
    const updateLabel = (): unknown =>
      setChildren(saveButton, existingQueries.some(({ name }) => name === nameInput.value.trim()) ? "Replace" : "Save");
    const nameInput = h("input", {
      value: lastName,
      required: true,
      maxlength: MAX_NAME_CHARS,
      pattern: ".*\\S.*",
      autocomplete: "off",
      oninput: updateLabel,
    });
    const errorContainer = h("div");

    async function handleSubmit(event: Event): Promise<void> {
      event.preventDefault();
      const name = nameInput.value.trim();
      try {
        await updateQueries(({ named }) => {
          const otherQueries = named.filter((query) => query.name !== name);
          if (otherQueries.length >= MAX_NAMED_QUERIES)
            throw new Error(`You have ${MAX_NAMED_QUERIES} saved queries, which is the limit. Delete one first.`);
          return {
            named: [...otherQueries, createQuery(args, name)].sort((left, right) =>
              `${left.name}`.localeCompare(`${right.name}`),
            ),
          };
        });
        lastName = name;
        dialog.close();
      } catch (error) {
        setChildren(errorContainer, renderErrorNotice(error));
      }
    }

    const nameField = h("label", { class: "field" }, h("span", {}, "Name"), nameInput);
    const form = h(
      "form",
      { class: "stack short-form", onsubmit: handleSubmit },
      renderPersistenceNotice(store),
      nameField,
      errorContainer,
      h("div", { class: "toolbar" }, saveButton),
    );
    const dialog = showDialog("Save the query", form);
    updateLabel();
    nameInput.focus();
    nameInput.select();
  }

  function addToHistory(args: UiJsonObject): void {
    const query = createQuery(args);
    if (query.argsJson.length > MAX_HISTORY_QUERY_CHARS) return;
    const addQuery = ({ history }: StoredQueries): Partial<StoredQueries> => ({
      history: [query, ...history.filter(({ argsJson }) => argsJson !== query.argsJson)].slice(0, MAX_HISTORY_QUERIES),
    });
    // A full storage must not fail the query.
    updateQueries(addQuery).catch(() => {});
  }

  void showNamedQueries();
  return { node, addToHistory, showHistoryDialog, showSaveDialog };
}

/** Opens the user's encrypted store, or one in memory if the server has no key or the browser cannot use it. */
async function fetchQueryStore(credentials: ConsoleCredentials): Promise<QueryStore> {
  try {
    const { key }: { key?: string } = await (await requestServer(credentials, "/api/history-key")).json();
    return key ? await openEncryptedQueryStore(key) : createMemoryQueryStore();
  } catch {
    return createMemoryQueryStore();
  }
}

function renderPersistenceNotice({ isPersistent }: QueryStore): DomChild {
  return !isPersistent && renderNotice("warning", NOT_PERSISTENT_MESSAGE);
}
