/** Signs in at the server's OAuth endpoints like any MCP client: registration, then authorization code with PKCE. */
import { type ConsoleCredentials, PAGE_CONFIG, SERVER_BASE_URL } from "./http-client.ts";
import { expireHistoryEntries } from "./navigation.ts";

/** The state of a sign-in until its callback. It contains no token. */
interface PendingConsoleSignIn {
  clientId: string;
  codeVerifier: string;
  state: string;
  /** The `location.hash` to restore after a redirect. */
  returnHash: string;
}

/** The key in `sessionStorage` during a redirect, and the name of the channel on which a popup relays its callback. */
const SIGN_IN_KEY = "vitrine.signIn";
const POPUP_STATE_PREFIX = "popup.";
const REDIRECT_URI = `${SERVER_BASE_URL}/console`;

/** The form that revokes the grant of this page, once it has signed in. */
let revocationForm: URLSearchParams | undefined;
/** Open while this page awaits the callback of a popup. */
let popupChannel: BroadcastChannel | undefined;

/** Navigates to the authorization endpoint. If a user is signed in, the next one does not get that user's fragment. */
export async function startOAuthSignIn(): Promise<void> {
  if (revocationForm) expireHistoryEntries();
  const { pendingSignIn, authorizationUrl } = await prepareSignIn("");
  sessionStorage.setItem(SIGN_IN_KEY, JSON.stringify(pendingSignIn));
  location.assign(authorizationUrl);
}

/**
 * Exchanges the authorization code in the page's URL for credentials. Returns `undefined` unless this page load is the
 * callback of a sign-in that this tab started.
 */
export async function completeOAuthSignIn(): Promise<ConsoleCredentials | undefined> {
  const callbackParams = new URLSearchParams(location.search);
  if (!callbackParams.has("state")) return undefined;
  const pendingSignIn: PendingConsoleSignIn | null = JSON.parse(sessionStorage.getItem(SIGN_IN_KEY) ?? "null");
  sessionStorage.removeItem(SIGN_IN_KEY);
  history.replaceState(null, "", location.pathname + (pendingSignIn?.returnHash ?? ""));
  return pendingSignIn?.state === callbackParams.get("state") ? exchangeCode(pendingSignIn, callbackParams) : undefined;
}

/**
 * Signs in through a popup, so that this page keeps its content. It must be called from a click. The promise stays
 * pending if the user closes the popup.
 */
export async function signInWithPopup(): Promise<ConsoleCredentials> {
  const popup = window.open("", "_blank", "popup,width=560,height=780");
  if (!popup) throw new Error("The browser blocked the sign-in window. Allow pop-ups for this page, and try again.");
  // The popup may go on to the API's sign-in page, which must not be able to navigate this one.
  popup.opener = null;
  const { pendingSignIn, authorizationUrl } = await prepareSignIn(POPUP_STATE_PREFIX).catch((error: unknown) => {
    popup.close();
    throw error;
  });
  popupChannel?.close();
  const channel = new BroadcastChannel(SIGN_IN_KEY);
  popupChannel = channel;
  popup.location.replace(authorizationUrl);
  const callbackParams = await new Promise<URLSearchParams>((resolve) => {
    channel.onmessage = ({ data }) => {
      const params = new URLSearchParams(data);
      if (params.get("state") === pendingSignIn.state) resolve(params);
    };
  });
  channel.close();
  return exchangeCode(pendingSignIn, callbackParams);
}

/** If this page is the callback in a popup, relays it to the page that has the code verifier, closes, and returns true. */
export function relayPopupCallback(): boolean {
  if (!new URLSearchParams(location.search).get("state")?.startsWith(POPUP_STATE_PREFIX)) return false;
  new BroadcastChannel(SIGN_IN_KEY).postMessage(location.search);
  window.close();
  return true;
}

/** Revokes the grant that this page obtained, if any. The request continues if the page is unloaded. */
export async function revokeOAuthGrant(): Promise<void> {
  popupChannel?.close();
  const body = revocationForm;
  revocationForm = undefined;
  if (!body) return;
  const response = await fetch(`${SERVER_BASE_URL}/oauth/revoke`, { method: "POST", body, keepalive: true });
  if (!response.ok) throw new Error(`/oauth/revoke responded with status ${response.status}.`);
}

/** Registers an OAuth client, and builds an authorization request whose `state` starts with `statePrefix`. */
async function prepareSignIn(
  statePrefix: string,
): Promise<{ pendingSignIn: PendingConsoleSignIn; authorizationUrl: string }> {
  assertPageAtIssuer();
  const clientMetadata = {
    client_name: "Vitrine console",
    redirect_uris: [REDIRECT_URI],
    token_endpoint_auth_method: "none",
    grant_types: ["authorization_code"],
  };
  const registrationBody = new Blob([JSON.stringify(clientMetadata)], { type: "application/json" });
  const pendingSignIn: PendingConsoleSignIn = {
    clientId: await fetchOAuthField("register", registrationBody, "client_id"),
    codeVerifier: generateRandomString(),
    state: statePrefix + generateRandomString(),
    returnHash: location.hash,
  };
  const verifierDigest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(pendingSignIn.codeVerifier));
  const query = new URLSearchParams({
    redirect_uri: REDIRECT_URI,
    client_id: pendingSignIn.clientId,
    response_type: "code",
    state: pendingSignIn.state,
    code_challenge: encodeBase64Url(new Uint8Array(verifierDigest)),
    code_challenge_method: "S256",
  });
  return { pendingSignIn, authorizationUrl: `${SERVER_BASE_URL}/oauth/authorize?${query}` };
}

/** Throws if the server would redirect the sign-in to another base URL than this page's, where its cookie is not sent. */
function assertPageAtIssuer(): void {
  const { publicUrl } = PAGE_CONFIG;
  if (SERVER_BASE_URL === (publicUrl ?? location.origin)) return;
  throw new Error(
    publicUrl
      ? `server.publicUrl is ${publicUrl}, so sign in at ${publicUrl}/console.`
      : `OAuth under a path prefix needs server.publicUrl. The operator must set it to ${SERVER_BASE_URL}.`,
  );
}

/** Exchanges the code in `callbackParams` for a token, and revokes the grant that this page had before. */
async function exchangeCode(
  { clientId, codeVerifier }: PendingConsoleSignIn,
  callbackParams: URLSearchParams,
): Promise<ConsoleCredentials> {
  const code = callbackParams.get("code");
  if (!code)
    throw new Error(`Sign-in failed: ${callbackParams.get("error_description") ?? callbackParams.get("error")}`);
  const tokenRequestBody = new URLSearchParams({
    redirect_uri: REDIRECT_URI,
    grant_type: "authorization_code",
    code,
    client_id: clientId,
    code_verifier: codeVerifier,
  });
  const token = await fetchOAuthField("token", tokenRequestBody, "access_token");
  // If this fails, the earlier grant still ends with its access token.
  revokeOAuthGrant().catch(() => {});
  revocationForm = new URLSearchParams({ token, client_id: clientId });
  // The grant has the tenant headers that were entered on the consent page.
  return { token, tenantHeaders: {} };
}

/** Posts `body` to the OAuth `endpoint`, and returns the field `fieldName` of the JSON response. */
async function fetchOAuthField(endpoint: "register" | "token", body: BodyInit, fieldName: string): Promise<string> {
  const response = await fetch(`${SERVER_BASE_URL}/oauth/${endpoint}`, { method: "POST", body });
  const responseBody = await response.json().catch(() => ({}));
  if (response.ok) return responseBody[fieldName];
  const reason = responseBody.error_description ?? responseBody.error?.message ?? "";
  throw new Error(`Sign-in failed at /oauth/${endpoint} (${response.status}): ${reason}`);
}

function generateRandomString(): string {
  return encodeBase64Url(crypto.getRandomValues(new Uint8Array(32)));
}

function encodeBase64Url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}
