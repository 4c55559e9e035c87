/** The console's entry point: renders the header, signs in, and routes `location.hash` to a view. */
import { h, setChildren } from "../components/dom.ts";
import { type IconName, renderIcon } from "../components/icons.ts";
import {
  createLoadingIndicator,
  renderButton,
  renderEmptyState,
  renderErrorNotice,
  renderIconButton,
  startAgeUpdates,
} from "../components/widgets.ts";
import { createAccountControls } from "./account.ts";
import { createChatView } from "./chat/view.ts";
import { createConnectView } from "./connect.ts";
import { createExploreView } from "./explore/view.ts";
import { createGrantsView } from "./grants.ts";
import { type ConsoleCredentials, ConsoleRequestError, PAGE_CONFIG, setAuthenticationListener } from "./http-client.ts";
import { type ConsoleSession, openConsoleSession } from "./mcp-client.ts";
import { expireHistoryEntries, redactExpiredHistoryEntry } from "./navigation.ts";
import { completeOAuthSignIn, relayPopupCallback, revokeOAuthGrant } from "./oauth.ts";
import { renderSignInForm } from "./sign-in.ts";
import { createSqlConsoleView } from "./sql/view.ts";
import { restoreTheme, toggleTheme } from "./theme.ts";
import type { ConsoleView } from "./view.ts";

interface ViewDefinition {
  id: string;
  title: string;
  icon: IconName;
  createView(session: ConsoleSession): ConsoleView;
}

const VIEW_DEFINITIONS: [ViewDefinition, ...ViewDefinition[]] = [
  { id: "explore", title: "Explore", icon: "explore", createView: createExploreView },
  { id: "sql", title: "SQL", icon: "sql", createView: createSqlConsoleView },
  { id: "chat", title: "Chat", icon: "chat", createView: createChatView },
  { id: "connect", title: "Connect", icon: "connect", createView: createConnectView },
];
if (PAGE_CONFIG.isOAuthEnabled)
  VIEW_DEFINITIONS.push({ id: "grants", title: "Grants", icon: "key", createView: createGrantsView });

const navigationLinks = VIEW_DEFINITIONS.map(({ id, title, icon }) =>
  h("a", { href: `#${id}` }, renderIcon(icon), title),
);
const accountControls = createAccountControls({ signIn, resumeSession, signOut });
const mainElement = h("main", { tabindex: -1 });
const viewsById = new Map<string, ConsoleView>();
let currentSession: ConsoleSession | undefined;
let draftsByViewId = new Map<string, string>();
let lastExploreHash = "#explore";
/** True once the page was left. A sign-in that completes after a restore must not open a session. */
let isPageHidden = false;

function showCurrentView(): void {
  redactExpiredHistoryEntry();
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.close();
    // The `close` event, which removes a dialog, is not delivered while the page is in the back/forward cache.
    dialog.remove();
  }
  const definition = VIEW_DEFINITIONS.find(({ id }) => location.hash.split("/")[0] === `#${id}`) ?? VIEW_DEFINITIONS[0];
  const currentLink = navigationLinks[VIEW_DEFINITIONS.indexOf(definition)];
  for (const link of navigationLinks) link.setAttribute("aria-current", link === currentLink ? "page" : "false");
  document.title = `${definition.title} · Vitrine`;
  if (!currentSession) return;
  let currentView = viewsById.get(definition.id);
  if (!currentView) {
    currentView = definition.createView(currentSession);
    viewsById.set(definition.id, currentView);
    mainElement.append(currentView.node);
    restoreDraft(currentView, draftsByViewId.get(definition.id));
  }
  for (const view of viewsById.values()) view.node.hidden = view !== currentView;
  currentView.onNavigate?.(location.hash);
  // From another view, the Explore link returns to the last tool call. From Explore, it opens the overview.
  const isExploreView = definition.id === "explore";
  navigationLinks[0]?.setAttribute("href", isExploreView ? "#explore" : lastExploreHash);
  if (isExploreView) lastExploreHash = location.hash || "#explore";
}

/**
 * Switches to `newSession`, and discards every view, so that no data from the previous session stays in the page.
 * `drafts` has the text to put in the text area of a view, by view id.
 */
function resetSession(newSession?: ConsoleSession, drafts = new Map<string, string>()): void {
  for (const view of viewsById.values()) view.dispose?.();
  viewsById.clear();
  currentSession = isPageHidden ? undefined : newSession;
  draftsByViewId = drafts;
  lastExploreHash = "#explore";
  navigationLinks[0]?.setAttribute("href", lastExploreHash);
  accountControls.update(currentSession);
  setChildren(mainElement);
  showCurrentView();
}

async function signIn(credentials: ConsoleCredentials): Promise<void> {
  const newSession = await openConsoleSession(credentials);
  if (currentSession?.user) expireHistoryEntries();
  resetSession(newSession);
}

/**
 * Continues an expired session with `credentials`. The views stay if the user, roles and tenant are the same. Otherwise
 * the results are discarded, and typed text is kept unless the server names a different user.
 */
async function resumeSession(credentials: ConsoleCredentials): Promise<void> {
  const newSession = await openConsoleSession(credentials);
  if (!currentSession) return;
  const [previousUser, newUser] = [currentSession.user, newSession.user];
  if (previousUser?.accessKey === newUser?.accessKey) {
    // Every view holds this object.
    Object.assign(currentSession.credentials, credentials);
    accountControls.update(currentSession);
    return showCurrentView();
  }
  if (previousUser?.subject !== newUser?.subject || previousUser?.organization !== newUser?.organization) {
    expireHistoryEntries();
    return resetSession(newSession);
  }
  for (const [id, { node }] of viewsById) draftsByViewId.set(id, node.querySelector("textarea")?.value ?? "");
  resetSession(newSession, draftsByViewId);
}

function restoreDraft({ node }: ConsoleView, draft: string | undefined): void {
  const textArea = node.querySelector("textarea");
  if (!textArea || !draft) return;
  textArea.value = draft;
  textArea.dispatchEvent(new Event("input"));
}

/** Discards the session and revokes its OAuth grant. A failed revocation is shown, because the grant then still exists. */
async function signOut(): Promise<void> {
  resetSession();
  expireHistoryEntries();
  try {
    await revokeOAuthGrant();
  } catch (cause) {
    return showConnectionError(new Error(`You are signed out, but the grant was not revoked: ${cause}`));
  }
  await startConsole();
}

/** Connects with the token of an OAuth callback, or else with no token. A 401 response shows the sign-in form. */
async function startConsole(): Promise<void> {
  resetSession();
  setChildren(mainElement, createLoadingIndicator("Connecting…").node);
  try {
    await signIn((await completeOAuthSignIn()) ?? { token: "", tenantHeaders: {} });
  } catch (error) {
    if (error instanceof ConsoleRequestError && error.status === 401) showSignInPage();
    else showConnectionError(error);
  }
}

function showSignInPage(): void {
  const signInCard = h("div", { class: "card sign-in-card" }, h("h1", {}, "Sign in"), renderSignInForm({}, signIn));
  setChildren(mainElement, signInCard);
  signInCard.querySelector("input")?.focus();
}

function showConnectionError(error: unknown): void {
  const retryButton = renderButton("Try again", startConsole);
  setChildren(mainElement, renderEmptyState("connect", "Not connected", renderErrorNotice(error), retryButton));
}

/** Focuses the first control of the visible view, after its sidebar. */
function focusViewContent(): void {
  const controlSelector = ":scope > :not([hidden]) .view-content :is(a, button, textarea)";
  (mainElement.querySelector<HTMLElement>(controlSelector) ?? mainElement).focus();
}

const skipToContentButton = renderButton("Skip to the content", focusViewContent, "skip-link");
const brandElement = h(
  "span",
  { class: "brand", title: `Version ${PAGE_CONFIG.version}` },
  renderIcon("vitrine"),
  "Vitrine",
);
const navigationElement = h("nav", { "aria-label": "Views" }, navigationLinks);
restoreTheme();
startAgeUpdates();
document.body.append(
  h(
    "header",
    { class: "app-header" },
    skipToContentButton,
    brandElement,
    navigationElement,
    accountControls.button,
    renderIconButton("theme", "Light or dark", toggleTheme),
  ),
  accountControls.banner,
  mainElement,
);
addEventListener("hashchange", showCurrentView);
// The back/forward cache keeps a page's memory, so Back would give this session to the next user of the browser.
addEventListener("pagehide", () => {
  isPageHidden = true;
  resetSession();
  revokeOAuthGrant().catch(() => {});
});
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
setAuthenticationListener((credentials, isRejected) => {
  if (credentials === currentSession?.credentials) accountControls.setExpired(isRejected);
});
if (relayPopupCallback()) {
  accountControls.update(undefined);
  setChildren(mainElement, renderEmptyState("check", "You can close this window"));
} else await startConsole();
