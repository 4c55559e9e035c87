/** The Grants view: the clients that the user has connected with OAuth. */
import { type DomChild, h } from "../components/dom.ts";
import { renderBadge, renderButton, renderEmptyState } from "../components/widgets.ts";
import { createAsyncPanel } from "./async-panel.ts";
import { requestServer } from "./http-client.ts";
import type { ConsoleSession } from "./mcp-client.ts";
import type { ConsoleGrant } from "./page-config.ts";
import type { ConsoleView } from "./view.ts";

const TIME_FORMAT: Intl.DateTimeFormatOptions = { dateStyle: "medium", timeStyle: "short" };

export function createGrantsView({ credentials }: ConsoleSession): ConsoleView {
  const panel = createAsyncPanel();

  async function fetchGrantList(): Promise<DomChild> {
    const { grants }: { grants: ConsoleGrant[] } = await (await requestServer(credentials, "/api/grants")).json();
    const hint = h("p", {}, "A client appears here after you allow it on the consent page.");
    const emptyState = grants.every(({ isCurrent }) => isCurrent) && renderEmptyState("key", "No other clients", hint);
    return h("div", { class: "stack" }, grants.toReversed().map(renderGrant), emptyState);
  }

  function disconnectGrant({ id }: ConsoleGrant): Promise<boolean> {
    return panel.loadContent("Disconnecting…", async () => {
      await requestServer(credentials, `/api/grants/revoke?id=${id}`, "{}");
      return fetchGrantList();
    });
  }

  function renderGrant(grant: ConsoleGrant): HTMLElement {
    const { clientName, createdAt, lastUsedAt, expiresAt, isCurrent } = grant;
    const times = Object.entries({ Created: createdAt, "Last used": lastUsedAt, Expires: expiresAt }).map(
      ([label, time]) =>
        h("div", {}, h("dt", {}, label), h("dd", {}, time ? new Date(time).toLocaleString([], TIME_FORMAT) : "Never")),
    );
    const action = isCurrent
      ? renderBadge("success", "This session")
      : renderButton("Disconnect", () => disconnectGrant(grant));
    return h(
      "section",
      { class: "card grant", "aria-label": clientName },
      h("h2", {}, clientName),
      h("dl", {}, times),
      action,
    );
  }

  const description =
    "Each of these can read your data until it expires or you disconnect it. Clients choose their own names.";
  const header = h("header", {}, h("h1", {}, "Connected clients"), h("p", {}, description));
  return {
    node: h("div", { class: "view-content" }, h("div", { class: "stack connect" }, header, panel.node)),
    onNavigate: () => void panel.loadContent("Loading…", fetchGrantList),
  };
}
