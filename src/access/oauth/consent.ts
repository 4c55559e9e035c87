/** Serves the consent page, and creates a grant from an API key or from a sign-in at the API. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { errors, type Interaction, type InteractionResults, type Provider } from "oidc-provider";
import { CallError } from "../../core/errors.ts";
import { readRequestBody } from "../../core/http-body.ts";
import { generateRandomId } from "../../storage/encrypted-store.ts";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import { buildHashedKey, computeSha256, type TenantHeaders } from "../authentication/principal.ts";
import { extendClientTtl } from "./adapter.ts";
import type { OAuthContext } from "./context.ts";
import { getAccessDurationMs, getGrantTtlMs, isConsoleRedirectUri } from "./grant-lifetime.ts";
import { OAUTH_PAGE_HEADERS, renderConsentPage, renderOAuthErrorPage } from "./pages.ts";
import { buildConsentUrl } from "./provider.ts";
import type { UpstreamGrant } from "./types.ts";
import { handleAuthorizationCallback, parseInteractionUid, startAuthorization } from "./upstream-authorization.ts";
import type { UpstreamTokens } from "./upstream-tokens.ts";

/** One HTTP request to the consent page or the callback, with its dependencies. */
interface ConsentContext {
  context: OAuthContext;
  provider: Provider;
  baseUrl: string;
  request: IncomingMessage;
  response: ServerResponse;
  query: URLSearchParams;
}

/** The API credential that a user provided, by entering a key or by signing in at the API. */
interface ProvidedCredential {
  tokens: UpstreamTokens;
  tenantHeaders: TenantHeaders;
  isApiKey?: boolean;
}

const MAX_FORM_BYTES = 32 * 1024;
/** Printable ASCII with no leading or trailing space. */
const HEADER_VALUE_PATTERN = /^[!-~]([ -~]*[!-~])?$/;
const SIGN_IN_EXPIRED_MESSAGE =
  "This sign-in has expired, or was started in another browser. Start again from your application.";

/**
 * Shows the consent page, handles its form, or completes a sign-in at the API if `isCallback`.
 * After an error that the user can correct, it shows the page again with the error's message.
 */
export async function serveConsent(consentContext: ConsentContext, isCallback: boolean): Promise<void> {
  const { context, provider, baseUrl, request, response, query } = consentContext;
  // A signed cookie identifies the interaction, so only the browser that started this sign-in can continue it.
  const interaction = await provider.interactionDetails(request, response).catch((error: unknown) => {
    if (!(error instanceof errors.SessionNotFound)) throw error;
  });
  if (!interaction && query.has("console")) return sendRedirect(response, `${baseUrl}/console`);
  if (!interaction) return sendHtmlPage(response, 400, renderOAuthErrorPage(SIGN_IN_EXPIRED_MESSAGE));
  const body = request.method === "POST" ? await readRequestBody(request, response, MAX_FORM_BYTES) : undefined;
  const form = new URLSearchParams(body?.toString());
  try {
    if (isCallback) {
      const credential = await handleAuthorizationCallback({ context, baseUrl, interaction }, query);
      await createGrant(consentContext, interaction, credential);
    } else if (request.method === "POST") await handleConsentForm(consentContext, interaction, form);
    else await sendConsentPage(consentContext, interaction, 200);
  } catch (error) {
    if (!(error instanceof CallError) || error.kind === "internal") throw error;
    recordSignInFailure(context, interaction, error);
    const message = error.kind === "signIn" && form.has("key") ? "That API key was not accepted." : error.message;
    const submittedForm = error.code === "invalidConsentForm" ? undefined : form;
    await sendConsentPage(consentContext, interaction, error.kind === "limit" ? 429 : 400, message, submittedForm);
  }
}

/**
 * Redirects the API's callback to the path of its interaction. The API has one registered redirect URI, but the
 * browser sends the interaction's cookie only to that interaction's own path.
 */
export function serveOAuthCallback({ baseUrl, response, query }: ConsentContext): void {
  const uid = parseInteractionUid(query);
  if (uid === undefined) sendHtmlPage(response, 400, renderOAuthErrorPage(SIGN_IN_EXPIRED_MESSAGE));
  else sendRedirect(response, `${baseUrl}/oauth/consent/${uid}/callback?${query}`);
}

async function sendConsentPage(
  { context, provider, baseUrl, response }: ConsentContext,
  interaction: Interaction,
  status: number,
  errorMessage?: string,
  submittedForm?: URLSearchParams,
): Promise<void> {
  const { settings, getApiClient } = context.dependencies;
  const { client_id: clientId, redirect_uri: redirectUri, scope } = interaction.params as Record<string, string>;
  const client = await provider.Client.find(clientId as string);
  const pageHtml = renderConsentPage({
    formAction: buildConsentUrl(baseUrl, interaction),
    csrfToken: getCsrfToken(interaction),
    apiTitle: getApiClient().catalog.spec.title,
    clientName: client?.clientName,
    clientHost: clientId?.startsWith("https://") ? new URL(clientId).host : undefined,
    redirectUri: new URL(redirectUri as string),
    scopes: Object.entries(settings.scopes ?? {}).filter(([name]) => scope?.split(" ").includes(name)),
    signInHost: settings.auth.signIn && new URL(settings.auth.signIn.authorizationUrl).host,
    acceptsApiKey: settings.auth.apiKeys !== false,
    tenantFields: getTenantHeaderNames(context).map((name) => [name, submittedForm?.get(`header:${name}`) ?? ""]),
    accessDurationMs: getAccessDurationMs(context, client),
    isConsole: isConsoleRedirectUri(baseUrl, redirectUri),
    // Without `identity`, two sign-ins at the API cannot be recognized as one user's.
    grantsUrl: settings.identity || !settings.auth.signIn ? `${baseUrl}/console#grants` : undefined,
    errorMessage,
  });
  sendHtmlPage(response, status, pageHtml);
}

async function handleConsentForm(
  consentContext: ConsentContext,
  interaction: Interaction,
  form: URLSearchParams,
): Promise<void> {
  const { context, baseUrl, response } = consentContext;
  const { signIn, apiKeys: acceptsApiKey = true } = context.dependencies.settings.auth;
  if (form.get("csrfToken") !== getCsrfToken(interaction))
    throw new CallError("invalidConsentForm", "That form was not submitted from this page. Try again.");
  const choice = form.get("choice");
  if (choice === "deny") {
    const message = "The user denied access.";
    recordSignInFailure(context, interaction, new CallError("consentDeclined", message));
    return finishInteraction(consentContext, { error: "access_denied", error_description: message });
  }
  const tenantHeaders = Object.fromEntries(
    getTenantHeaderNames(context)
      .map((name) => [name, readHeaderValueField(form, `header:${name}`, name)])
      .filter(([, value]) => value),
  );
  if (choice === "signIn" && signIn)
    return sendRedirect(response, await startAuthorization({ context, baseUrl, interaction }, signIn, tenantHeaders));
  if (!acceptsApiKey) throw new CallError("invalidConsentInput", "This server does not accept API keys.");
  const apiKey = readHeaderValueField(form, "key", "The API key");
  if (apiKey === "") throw new CallError("invalidConsentInput", "Enter your API key.");
  return createGrant(consentContext, interaction, { tokens: { token: apiKey }, tenantHeaders, isApiKey: true });
}

/** Returns the trimmed value of `fieldName`, or "". Throws an error that names `label` if it is not a valid header value. */
function readHeaderValueField(form: URLSearchParams, fieldName: string, label: string): string {
  const value = form.get(fieldName)?.trim() ?? "";
  if (value === "" || HEADER_VALUE_PATTERN.test(value)) return value;
  throw new CallError("invalidConsentInput", `${label} has a character that cannot be sent. Copy it again.`);
}

/** Verifies the credential, stores it with a new grant, and redirects the browser toward the client. */
async function createGrant(
  consentContext: ConsentContext,
  interaction: Interaction,
  { tokens, tenantHeaders, isApiKey }: ProvidedCredential,
): Promise<void> {
  const { context, provider, baseUrl } = consentContext;
  const { encryptedStore, grants } = context;
  const {
    client_id: clientId = "",
    scope = "",
    resource = `${baseUrl}/mcp`,
  } = interaction.params as Record<string, string>;
  // oidc-provider's grant and account, and the upstream grant, share this id. Only the grant's tokens can decrypt it.
  const grantId = generateRandomId();
  const account = computeSha256(isApiKey ? tokens.token : grantId);
  // A sign-in at the API needs no verification, so without `identity` the user gets a pseudonymous subject.
  // Its prefix `person:` is part of the stored format.
  const claims =
    isApiKey || context.dependencies.settings.identity
      ? await context.verifyCredential(tokens.token, tenantHeaders, account)
      : { subject: `person:${account.slice(0, 12)}`, organization: undefined };
  const client = await provider.Client.find(clientId);
  const grantTtlMs = getGrantTtlMs(context, client);
  const createdAt = Date.now();
  const upstreamGrant: UpstreamGrant = {
    ...tokens,
    account,
    holder: { subject: claims?.subject, organization: claims?.organization, client: clientId },
    tenant: tenantHeaders,
    until: createdAt + grantTtlMs,
  };
  context.recordAuditEvent("oauth/sign-in", account, upstreamGrant.holder);
  const grant = new provider.Grant({ accountId: grantId, clientId });
  grant.jti = grantId;
  grant.exp = Math.ceil(upstreamGrant.until / 1000);
  // `resource` is an array if the client repeated the parameter.
  for (const resourceUrl of [resource].flat()) grant.addResourceScope(resourceUrl, scope);
  const isConsole = isConsoleRedirectUri(baseUrl, interaction.params.redirect_uri);
  await Promise.all([
    encryptedStore.write(RECORD_KIND.upstreamGrant, grantId, upstreamGrant, grantTtlMs),
    grants.register(grantId, upstreamGrant, { clientName: client?.clientName, isConsole, createdAt }),
    // The console registers a new client for each sign-in.
    !isConsole && extendClientTtl(context, clientId),
  ]);
  // Saved last, so that a listing never finds the grant without its metadata.
  await grant.save();
  return finishInteraction(consentContext, { login: { accountId: grantId, remember: false }, consent: { grantId } });
}

function recordSignInFailure(context: OAuthContext, { params }: Interaction, error: CallError): void {
  context.recordAuditEvent("oauth/sign-in", undefined, { client: String(params.client_id) }, error);
}

function finishInteraction({ provider, request, response }: ConsentContext, result: InteractionResults): Promise<void> {
  return provider.interactionFinished(request, response, result, { mergeWithLastSubmission: false });
}

/** Derives the token from the interaction's `cid`, which is random and, unlike `uid`, appears in no URL. */
function getCsrfToken({ cid }: Interaction): string {
  return buildHashedKey("form", cid);
}

/**
 * Returns the forwarded headers that get a field on the consent page: those that the operator configured or the spec
 * declares, unless `upstream.headers` sets a fixed value.
 */
function getTenantHeaderNames({ dependencies: { settings, getApiClient } }: OAuthContext): string[] {
  const { forwardHeaders, headers } = settings.upstream;
  const isDeclaredInSpec = (headerName: string): boolean =>
    getApiClient().catalog.spec.operations.some(({ parameters }) =>
      parameters.some((parameter) => parameter.in === "header" && parameter.name.toLowerCase() === headerName),
    );
  return forwardHeaders.filter(
    (name) => !(name in headers) && (settings.hasExplicitForwardHeaders || isDeclaredInSpec(name)),
  );
}

function sendHtmlPage(response: ServerResponse, status: number, pageHtml: string): void {
  response.writeHead(status, OAUTH_PAGE_HEADERS).end(pageHtml);
}

function sendRedirect(response: ServerResponse, location: string): void {
  response.writeHead(303, { location, "cache-control": "no-store", "content-length": 0 }).end();
}
