/** The account button in the header, its dialog, and the banner of an expired session. */
import { h, setChildren } from "../components/dom.ts";
import { renderIcon } from "../components/icons.ts";
import { renderButton, renderNotice, showDialog } from "../components/widgets.ts";
import { type ConsoleCredentials, PAGE_CONFIG } from "./http-client.ts";
import type { ConsoleSession } from "./mcp-client.ts";
import { signInWithPopup } from "./oauth.ts";
import { renderSignInForm } from "./sign-in.ts";

export interface AccountActions {
  /** Replaces the session, and discards its content. */
  signIn(credentials: ConsoleCredentials): Promise<void>;
  /** Replaces the credentials of an expired session, and keeps its content if the user is the same. */
  resumeSession(credentials: ConsoleCredentials): Promise<void>;
  signOut(): Promise<void>;
}

export interface AccountControls {
  button: HTMLElement;
  banner: HTMLElement;
  update(session: ConsoleSession | undefined): void;
  /** Shows or hides the banner. `isExpired` is true while the server rejects the session's credentials. */
  setExpired(isExpired: boolean): void;
}

export function createAccountControls({ signIn, resumeSession, signOut }: AccountActions): AccountControls {
  const button = renderButton("", () => openDialog(signIn), "subtle account-button");
  const banner = h("div", { class: "session-banner" });
  let currentSession: ConsoleSession | undefined;

  function openDialog(onSubmit: AccountActions["signIn"]): void {
    if (!currentSession) return;
    const { credentials, user } = currentSession;
    const summary =
      user?.subject &&
      h(
        "p",
        { class: "account-summary" },
        h("b", {}, user.subject),
        user.organization && ` at ${user.organization}`,
        user.roles.length > 0 && ` (${user.roles.join(", ")})`,
      );
    const signOutButton = credentials.token && renderButton("Sign out", signOut);
    const dialog = showDialog("Account", summary, renderSignInForm(credentials.tenantHeaders, onSubmit, signOutButton));
    dialog.querySelector("input")?.focus();
  }

  async function signInAgain(): Promise<void> {
    if (!PAGE_CONFIG.isOAuthEnabled) return openDialog(resumeSession);
    try {
      await resumeSession(await signInWithPopup());
    } catch (error) {
      if (currentSession) showBanner((error as Error).message);
    }
  }

  function showBanner(message: string): void {
    const notice = renderNotice("warning", h("span", { role: "status" }, message));
    notice.append(renderButton("Sign in again", signInAgain, "primary"));
    setChildren(banner, notice);
  }

  function update(session: ConsoleSession | undefined, isExpired = false): void {
    currentSession = session;
    const { subject, roles = [] } = session?.user ?? {};
    const state = isExpired ? "Session expired" : session?.credentials.token ? "Signed in" : "No token";
    const name = isExpired ? undefined : subject;
    const roleText = name && roles.join(", ");
    button.hidden = !session;
    button.ariaLabel = name ? `${state} as ${name}${roleText ? ` (${roleText})` : ""}` : state;
    setChildren(button, renderIcon("user"), h("span", {}, name ?? state), roleText && h("small", {}, roleText));
    if (isExpired) showBanner("Your session has ended. Your work is kept.");
    else setChildren(banner);
  }

  function setExpired(isExpired: boolean): void {
    if (isExpired !== banner.hasChildNodes()) update(currentSession, isExpired);
  }

  return { button, banner, update, setExpired };
}
