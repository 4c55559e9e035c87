/** Renders the consent page and the OAuth error page. They contain no script and load no resources. */
import { hash } from "node:crypto";
import { truncateText } from "../../core/text/words.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import { OAUTH_PAGE_CSS } from "./style.ts";

export interface ConsentPageOptions {
  formAction: string;
  csrfToken: string;
  apiTitle: string;
  /** The name in the client's metadata. The client chooses it freely. */
  clientName?: string;
  /** The host of the client's Client ID Metadata Document, if it has one. */
  clientHost?: string;
  redirectUri: URL;
  scopes: [name: string, toolPatterns: string[]][];
  signInHost?: string;
  acceptsApiKey: boolean;
  tenantFields: [headerName: string, value: string][];
  accessDurationMs: number;
  /** True if the client is Vitrine's own console. */
  isConsole: boolean;
  /** The URL of the console's Grants view, if the user will find this grant there. */
  grantsUrl?: string;
  errorMessage?: string;
}

export const OAUTH_PAGE_HEADERS: Record<string, string> = {
  "content-type": "text/html; charset=utf-8",
  // `form-action` is omitted because browsers also apply it to the redirects to the API and to the client.
  "content-security-policy": `default-src 'none'; style-src 'sha256-${hash("sha256", OAUTH_PAGE_CSS, "base64")}'; frame-ancestors 'none'; base-uri 'none'`,
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

/** Markup that `html` inserts without escaping. */
class SafeHtml {
  constructor(readonly text: string) {}
}

type HtmlTemplateValue = SafeHtml | string | false | undefined | HtmlTemplateValue[];

/**
 * A template tag that escapes each of `values` unless it is `SafeHtml`. It also removes control and format characters,
 * with which a client could reorder the displayed text.
 */
function html(strings: TemplateStringsArray, ...values: HtmlTemplateValue[]): SafeHtml {
  const renderValue = (value: HtmlTemplateValue): string => {
    if (value instanceof SafeHtml) return value.text;
    if (Array.isArray(value)) return value.map(renderValue).join("");
    return (value || "")
      .replace(/[\p{Cc}\p{Cf}]/gu, "")
      .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
  };
  return new SafeHtml(strings.map((text, index) => text + renderValue(values[index])).join(""));
}

function renderPage(title: string, body: SafeHtml): string {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new SafeHtml(OAUTH_PAGE_CSS)}</style>
<main><p class="brand">Vitrine</p>${body}</main>
</html>`.text;
}

export function renderOAuthErrorPage(errorMessage: string): string {
  return renderPage("Cannot connect", html`<h1>Cannot connect</h1><p class="error" role="alert">${errorMessage}</p>`);
}

export function renderConsentPage(options: ConsentPageOptions): string {
  const { apiTitle, clientHost, scopes, signInHost, acceptsApiKey, isConsole, errorMessage } = options;
  const clientName = truncateText(options.clientName?.trim() || "An unnamed application", 60);
  const signInButton = html`<button class="primary-button" name="choice" value="signIn" formnovalidate>Allow, and sign in at ${signInHost}</button>`;
  // These fields precede `signInButton` in the form, since Enter activates a form's first button.
  const apiKeyFields = html`<label>API key <input type="password" name="key" required autocomplete="off"></label>
<p class="hint">It is checked now and stored encrypted. The application never sees it.</p>
<button class="${signInHost ? "" : "primary-button"}" name="choice" value="key">Allow${signInHost && " with this key"}</button>`;
  const body = html`<h1>Let <bdi>${clientName}</bdi> read <bdi>${truncateText(apiTitle, 80)}</bdi>?</h1>
<dl>
<dt>It can</dt>
<dd>Read the data that you can read${scopes.length > 0 ? ", within these scopes:" : "."}
${scopes.map(([scope, toolPatterns]) => html`<span class="scope"><b>${scope}</b> <code>${toolPatterns.join(", ")}</code></span>`)}</dd>
<dt>It cannot</dt>
<dd>Create, change or delete anything.</dd>
<dt>Access goes to</dt>
<dd id="destination">${isConsole ? "The console of this server" : renderRedirectTarget(options.redirectUri)}</dd>
${!isConsole && html`<dt>Its name</dt><dd>${clientHost ? html`Is published by <b>${clientHost}</b>.` : "Is self-declared, and is not verified."}</dd>`}
<dt>Access lasts</dt>
<dd>${formatDuration(options.accessDurationMs)}</dd>
<dt>To end it</dt>
<dd>${renderRevocationHint(options)}</dd>
</dl>
<p class="hint">Continue only if you have just asked this application to connect.</p>
${errorMessage && html`<p class="error" role="alert">${errorMessage}</p>`}
<form method="post" action="${options.formAction}">
<input type="hidden" name="csrfToken" value="${options.csrfToken}">
${options.tenantFields.map(([header, value]) => html`<label>${header} <small>if your account needs one</small><input name="header:${header}" value="${value}" autocomplete="off"></label>`)}
${acceptsApiKey && apiKeyFields}${acceptsApiKey && signInHost && html`<p class="separator">or</p>`}${signInHost && signInButton}
<button class="text-button" name="choice" value="deny" formnovalidate>Deny</button>
</form>`;
  return renderPage(`Connect ${clientName}`, body);
}

function renderRevocationHint({ isConsole, grantsUrl }: ConsentPageOptions): SafeHtml {
  if (isConsole) return html`Sign out, or close the console.`;
  if (!grantsUrl) return html`Ask the operator of this server to revoke it.`;
  return html`Disconnect it at any time in the <a href="${grantsUrl}" target="_blank" rel="noopener">console</a>.`;
}

/** Formats `durationMs` in the largest unit that divides it, such as "90 days" or "90 minutes". */
function formatDuration(durationMs: number): string {
  const seconds = Math.ceil(durationMs / 1000);
  const secondsByUnit = { day: 86_400, hour: 3600, minute: 60 };
  const [unit, unitSeconds] = Object.entries(secondsByUnit).find(([, size]) => seconds % size === 0) ?? ["second", 1];
  return (seconds / unitSeconds).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}

function renderRedirectTarget({ protocol, host, hostname }: URL): SafeHtml {
  if (!/^https?:$/.test(protocol)) return html`The program on this device that opens <b>${protocol}//${host}</b>`;
  return isLoopback(hostname) ? html`A program on this device, at <b>${host}</b>` : html`<b>${host}</b>`;
}
