import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { type CredentialRequestGuard, createBasicCredential } from "./basic.ts";
import { createClientCredentialsSession } from "./client-credentials.ts";
import { createServiceLayerSession } from "./service-layer.ts";

export interface StoredCredential extends ApiCredential {
  /** If present, every request with this credential must be sent through it. */
  guardRequest?: CredentialRequestGuard;
}

/**
 * Creates the credential that `upstream.auth` configures, if any. `getBasePath` returns the base path of the API, and
 * is used when `upstream.url` has no path.
 */
export function createStoredCredential(
  settings: UpstreamSettings,
  getBasePath: () => string = () => "",
): StoredCredential | undefined {
  const { auth } = settings;
  if (!auth || settings.url === undefined) return undefined;
  const url = new URL(settings.url);
  const { headers } = auth;
  // For a header value such as `Token abc`, also mask `abc`: an API may echo the key without the scheme.
  const secrets = headers && Object.values(headers).flatMap((value) => [value, ...value.split(" ").slice(1)]);
  const baseAuth: RequestAuth = { headers, secrets };
  if (auth.basic) return createBasicCredential(auth.basic, baseAuth, url, settings.headers);
  if (auth.clientCredentials) return createClientCredentialsSession(auth.clientCredentials, baseAuth, settings);
  if (auth.serviceLayer) {
    const getServiceRootUrl = (): string => url.origin + (url.pathname.replace(/\/+$/, "") || getBasePath());
    return createServiceLayerSession(auth.serviceLayer, baseAuth, settings, getServiceRootUrl);
  }
  const staticAuth = { ...baseAuth, token: auth.bearer };
  return { getRequestAuth: () => staticAuth };
}
