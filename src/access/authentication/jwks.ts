/** Fetches the public keys (JWKS) of the issuer in jwt mode. */
import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey } from "jose";
import { CallError, getErrorMessage } from "../../core/errors.ts";
import { isObject } from "../../core/json/lossless.ts";
import { SingleFlight } from "../../core/single-flight.ts";
import { MIB } from "../../core/units.ts";
import { createPublicDownloader } from "../../proxy/public-download.ts";
import { parseSecureUrl } from "../../settings/network-validation.ts";
import type { Settings } from "../../settings/settings.ts";
import { readPinsForUrls } from "../../settings/tls-pins.ts";
import type { AccessDependencies } from "../dependencies.ts";

/**
 * Creates the function with which `jwtVerify` gets a token's public key. The key set's URL is discovered on first use,
 * and again after a failed discovery. A failure to fetch the keys is a 503, since the token itself may be valid.
 */
export function createIssuerKeyResolver({ settings, recorder }: AccessDependencies): JWTVerifyGetKey {
  const discoveryFlight = new SingleFlight<JWTVerifyGetKey>();
  let cachedKeySet: JWTVerifyGetKey | undefined;

  async function createKeySet(): Promise<JWTVerifyGetKey> {
    const jwksUrl = settings.auth.jwksUrl ?? (await discoverJwksUrl(settings));
    cachedKeySet = createRemoteJWKSet(parseSecureUrl(jwksUrl, "The issuer's jwks_uri"), {
      [customFetch]: async (url) => Response.json(await fetchJson(url, settings)),
    });
    return cachedKeySet;
  }

  return async (header, token) => {
    try {
      const keySet = cachedKeySet ?? (await discoveryFlight.run(createKeySet));
      return await keySet(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      recorder.log.error(`The issuer's keys cannot be fetched: ${getErrorMessage(error)}`);
      const message =
        "The token cannot be verified because the keys of auth.issuer cannot be fetched (503). Try again later.";
      throw new CallError("issuerUnavailable", message, { status: 503 });
    }
  };
}

/** Reads `jwks_uri` from the issuer's metadata. OpenID Connect serves it after the issuer's path, and RFC 8414 before. */
async function discoverJwksUrl(settings: Settings): Promise<string> {
  const { issuer = "" } = settings.auth;
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const metadata = await fetchJson(`${origin}${path}/.well-known/openid-configuration`, settings).catch(() =>
    fetchJson(`${origin}/.well-known/oauth-authorization-server${path}`, settings),
  );
  if (isObject(metadata) && metadata.issuer === issuer && typeof metadata.jwks_uri === "string")
    return metadata.jwks_uri;
  throw new Error(`the metadata of ${issuer} has a different issuer or no jwks_uri. Check auth.issuer.`);
}

/** The certificate pin for `url` is read on each request, since `url` may come from the issuer's metadata. */
async function fetchJson(url: string, { upstream, stateDir }: Settings): Promise<unknown> {
  const download = createPublicDownloader({ ...upstream, pins: readPinsForUrls([url], stateDir) });
  return JSON.parse((await download(new URL(url), MIB)).body.toString());
}
