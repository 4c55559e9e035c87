/** Decides where a token is sent, and which prefixes may precede it. */
import { isBearerScheme, isCommonScheme, parseAuthorizationValue } from "../../core/authorization-header.ts";
import type { ApiSpec, ParameterLocation } from "../../openapi/model.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";

export interface TokenPlacement {
  location: ParameterLocation;
  token: string;
  /** The candidate prefixes, most likely first. If there are several, the API's responses decide. */
  prefixes: string[];
  /** The first of `prefixes`, if the spec states it. It is used without a comparison until the API rejects it. */
  describedPrefix?: string;
}

export type TokenSettings = Pick<UpstreamSettings, "tokenHeader" | "tokenPrefix">;
export type TokenSpec = Pick<ApiSpec, "tokenLocation" | "tokenPrefix">;

const AUTHORIZATION_HEADER: ParameterLocation = { in: "header", name: "authorization" };
/** The forms in which APIs take a key in `Authorization`. "" is the bare token. */
const COMMON_PREFIXES = ["Bearer", "", "Token"];
/** These schemes carry a password or a handshake, which means nothing under another prefix. */
const NON_TOKEN_SCHEME_PATTERN = /^(basic|digest|negotiate|ntlm)$/i;

/**
 * Returns the placement of `token`, which a caller sent under `scheme`. A stored token, an `X-Api-Key` and the token
 * of a grant have no scheme, and are treated like a bearer token.
 */
export function getTokenPlacement(
  { token, scheme = "Bearer" }: { token: string; scheme?: string },
  { tokenHeader, tokenPrefix }: TokenSettings,
  spec: TokenSpec,
): TokenPlacement {
  const keyLocation: ParameterLocation | undefined = tokenHeader
    ? { in: "header", name: tokenHeader.toLowerCase() }
    : spec.tokenLocation;
  const isKeyInHeader = keyLocation?.in === "header";
  const createPlacement = (location: ParameterLocation, prefix: string): TokenPlacement => ({
    location,
    token,
    prefixes: [prefix],
  });
  if (!isTokenScheme(scheme)) return createPlacement(AUTHORIZATION_HEADER, scheme);

  // A client that can only send a bearer token may put a complete header value in it, as in `Bearer Token KEY`.
  const isBearer = isBearerScheme(scheme);
  const nested = parseAuthorizationValue(token);
  if (isBearer && nested.scheme !== "") {
    if (isKeyInHeader && !tokenPrefix) return createPlacement(keyLocation, "");
    if (tokenPrefix !== "" && isCommonScheme(nested.scheme) && !isBearerScheme(nested.scheme))
      return getTokenPlacement(nested, { tokenHeader, tokenPrefix }, spec);
  }

  if (tokenPrefix !== undefined) {
    const location = keyLocation && (isKeyInHeader || tokenPrefix === "") ? keyLocation : AUTHORIZATION_HEADER;
    const prefixedValue = [token, `${scheme} ${token}`].find((value) => hasPrefix(value, tokenPrefix));
    return prefixedValue === undefined
      ? createPlacement(location, tokenPrefix)
      : { location, token: prefixedValue, prefixes: [""] };
  }
  if (!keyLocation) return createPlacement(AUTHORIZATION_HEADER, isBearer ? "Bearer" : scheme);
  if (!isKeyInHeader || keyLocation.name !== AUTHORIZATION_HEADER.name)
    return isBearer || scheme === "" || tokenHeader
      ? createPlacement(keyLocation, "")
      : createPlacement(AUTHORIZATION_HEADER, scheme);
  if (tokenHeader) return createPlacement(keyLocation, isBearer ? "" : scheme);

  // MCP clients send `Bearer` whatever the API expects, so the spec takes precedence. Any other scheme is the caller's choice.
  // A description such as "Keys are prefixed with `live`" names the start of the token, and not a scheme.
  const specPrefixes = spec.tokenPrefix === undefined || token.startsWith(spec.tokenPrefix) ? [] : [spec.tokenPrefix];
  const prefixes = deduplicatePrefixes([...(isBearer ? [] : [scheme]), ...specPrefixes, ...COMMON_PREFIXES]);
  const isDescribed = prefixes[0]?.toLowerCase() === specPrefixes[0]?.toLowerCase();
  return { location: keyLocation, token, prefixes, describedPrefix: isDescribed ? prefixes[0] : undefined };
}

/** Joins `prefix` and `token` with a space, unless `prefix` is empty or ends in a separator, as `Token token=` does. */
export function formatPrefixedToken(prefix: string, token: string): string {
  return /(^|[ =:])$/.test(prefix) ? prefix + token : `${prefix} ${token}`;
}

export function isTokenScheme(scheme: string): boolean {
  return !NON_TOKEN_SCHEME_PATTERN.test(scheme);
}

/** Keeps the first occurrence of each prefix, because schemes are case-insensitive. */
export function deduplicatePrefixes(prefixes: string[]): string[] {
  const lowercasePrefixes = prefixes.map((prefix) => prefix.toLowerCase());
  return prefixes.filter((prefix, index) => lowercasePrefixes.indexOf(prefix.toLowerCase()) === index);
}

function hasPrefix(value: string, prefix: string): boolean {
  return value.toLowerCase().startsWith(formatPrefixedToken(prefix, "").toLowerCase());
}
