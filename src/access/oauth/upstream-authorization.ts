/** The authorization-code flow at the API's own OAuth server, which starts when the user consents. */
import type { Interaction } from "oidc-provider";
import { CallError } from "../../core/errors.ts";
import type { SignInSettings } from "../../settings/sections/auth.ts";
import { generateRandomId } from "../../storage/encrypted-store.ts";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import { computeSha256, type TenantHeaders } from "../authentication/principal.ts";
import type { OAuthContext } from "./context.ts";
import { SIGN_IN_TTL_SECONDS } from "./provider.ts";
import { requestUpstreamTokens, type UpstreamTokens } from "./upstream-tokens.ts";

export interface AuthorizationFlow {
  context: OAuthContext;
  /** Vitrine's own base URL. */
  baseUrl: string;
  interaction: Interaction;
}

/** A flow that awaits its callback. It exists only after the user has consented. Its fields are part of the stored format. */
interface PendingAuthorization {
  /** The OAuth `state`: the interaction's `uid`, a dot, and a random id. */
  state: string;
  /** The PKCE code verifier. */
  verifier: string;
  tenant: TenantHeaders;
}

/** Stores a pending authorization, and returns the URL of the API's sign-in page to redirect the browser to. */
export async function startAuthorization(
  { context, baseUrl, interaction }: AuthorizationFlow,
  signIn: SignInSettings,
  tenantHeaders: TenantHeaders,
): Promise<string> {
  const authorization: PendingAuthorization = {
    state: `${interaction.uid}.${generateRandomId()}`,
    verifier: generateRandomId(),
    tenant: tenantHeaders,
  };
  const ttlMs = SIGN_IN_TTL_SECONDS * 1000;
  await context.encryptedStore.write(RECORD_KIND.pendingAuthorization, interaction.cid, authorization, ttlMs);
  const url = new URL(signIn.authorizationUrl);
  const parameters = {
    ...signIn.parameters,
    response_type: "code",
    client_id: signIn.clientId,
    redirect_uri: buildCallbackUrl(baseUrl),
    ...(signIn.scopes && { scope: signIn.scopes.join(" ") }),
    state: authorization.state,
    code_challenge: computeSha256(authorization.verifier),
    code_challenge_method: "S256",
  };
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url.href;
}

/** Returns the interaction `uid` in the `state` of a callback's `query`. The value is not yet verified. */
export function parseInteractionUid(query: URLSearchParams): string | undefined {
  return /^([\w-]{1,64})\./.exec(query.get("state") ?? "")?.[1];
}

/** Exchanges the code in the callback's `query` for tokens. Throws unless this interaction started the flow. */
export async function handleAuthorizationCallback(
  { context, baseUrl, interaction }: AuthorizationFlow,
  query: URLSearchParams,
): Promise<{ tokens: UpstreamTokens; tenantHeaders: TenantHeaders }> {
  const { encryptedStore } = context;
  const { settings } = context.dependencies;
  const { signIn } = settings.auth;
  const authorization = await encryptedStore.read<PendingAuthorization>(
    RECORD_KIND.pendingAuthorization,
    interaction.cid,
  );
  if (!signIn || authorization?.state !== query.get("state"))
    throw new CallError("invalidConsentForm", "That sign-in was not started on this page. Try again.");
  await encryptedStore.delete(RECORD_KIND.pendingAuthorization, interaction.cid);
  const code = query.get("code");
  if (!code) {
    // `error` comes from the URL, so it is shown only if it has the form of an OAuth error code.
    const reason = /^\w{1,40}$/.exec(query.get("error") ?? "")?.[0] ?? "no code";
    throw new CallError("consentDeclined", `The API rejected the sign-in (${reason}).`);
  }
  const tokens = await requestUpstreamTokens(signIn, settings, {
    grant_type: "authorization_code",
    code,
    redirect_uri: buildCallbackUrl(baseUrl),
    code_verifier: authorization.verifier,
  });
  return { tokens, tenantHeaders: authorization.tenant };
}

function buildCallbackUrl(baseUrl: string): string {
  return `${baseUrl}/oauth/callback`;
}
