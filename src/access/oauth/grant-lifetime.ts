/** How long a grant lasts, and whether it belongs to the console. */
import type { Client } from "oidc-provider";
import type { OAuthContext } from "./context.ts";

export const AUTHORIZATION_CODE_TTL_SECONDS = 60;

export function getAccessTokenTtlSeconds({ dependencies }: OAuthContext): number {
  return dependencies.settings.auth.accessTokenSeconds ?? 3600;
}

/** Returns how long `client` can use a new grant. Without refresh tokens, that is as long as one access token. */
export function getAccessDurationMs(context: OAuthContext, client: Client | undefined): number {
  if (client?.grantTypeAllowed("refresh_token")) return context.grantTtlMs;
  return Math.min(context.grantTtlMs, getAccessTokenTtlSeconds(context) * 1000);
}

/** Returns how long a new grant of `client` and its API credential are stored. It includes the time to redeem the code. */
export function getGrantTtlMs(context: OAuthContext, client: Client | undefined): number {
  return Math.min(context.grantTtlMs, getAccessDurationMs(context, client) + AUTHORIZATION_CODE_TTL_SECONDS * 1000);
}

/** Any client can register the console's URL as its `redirectUri`, but only the console then receives the code. */
export function isConsoleRedirectUri(baseUrl: string, redirectUri: unknown): boolean {
  return redirectUri === `${baseUrl}/console`;
}
