import { resolve } from "node:path";
import { SetupError } from "../../core/errors.ts";
import type { Count, Milliseconds } from "../../core/units.ts";
import { parseSecureUrl, validateHeaderSetting } from "../network-validation.ts";
import type { CertificatePins } from "../tls-pins.ts";
import { resolveStoredAuth, type StoredAuth } from "./upstream-auth.ts";

export interface UpstreamOptions {
  /** The API's base URL. If it is only an origin, the path of the spec's first server is appended. Its query string is sent with every request. */
  url?: string;
  /** Headers that are sent with every request and are not exposed as tool arguments. For credentials, use `upstream.auth`. */
  headers: Record<string, string>;
  /** Names of headers that are copied from the caller's request to API requests, such as a tenant header. */
  forwardHeaders: string[];
  /** The header in which the token is sent to the API. Set it when the spec names the wrong one. */
  tokenHeader?: string;
  /** What precedes the token in its header, such as `Token`, or `""` for nothing. If it is unset, it comes from the spec or is detected. */
  tokenPrefix?: string;
  /** The timeout for one API request, from connecting to the last byte and including retries, in milliseconds. */
  timeoutMs: Milliseconds;
  /** The maximum number of requests in flight per credential. All callers of a stored credential share it. Unless it is set, one list or table uses at most 6 of them. */
  concurrency: Count;
  /** The maximum number of API requests per minute for one credential. Further requests wait, to stay within the API's quota. */
  requestsPerMinute?: Count;
  /** Hosts to which a download may be redirected, such as `files.example.com`. No credential is sent to them. */
  downloadHosts: string[];
  /** Allows credentials to be sent unencrypted, over `http`, to a host that is not loopback. */
  allowInsecureHttp: boolean;
  /** The stored credential, used for stdio, the command line and verified callers. Set one authentication method. */
  auth?: StoredAuth;
  /** How the API's TLS certificate is verified. */
  tls?: TlsSettings;
}

export interface TlsSettings {
  /** The path of a PEM file with the certificate of a private certificate authority. */
  ca?: string;
}

export type UpstreamFile = Partial<UpstreamOptions>;

export interface UpstreamSettings extends UpstreamOptions {
  /** The maximum number of requests that Vitrine starts at once to read one list or table. */
  listConcurrency: number;
  /** The pins saved by `vitrine trust` for the origins in these settings. */
  pins?: CertificatePins;
  /** The name of the profile that these settings belong to, for error messages. */
  profile?: string;
}

const CREDENTIAL_HEADER_PATTERN = /^(authorization|proxy-authorization|cookie|x-api-key)$/;

/** Applies defaults to `upstream`, and validates what the schema cannot. Paths are resolved against `baseDirectory`. */
export function resolveUpstreamSettings(upstream: UpstreamFile, baseDirectory: string): UpstreamSettings {
  const { allowInsecureHttp = false } = upstream;
  const httpOverride = { settingKey: "upstream.allowInsecureHttp", isEnabled: allowInsecureHttp };
  if (upstream.url !== undefined) parseSecureUrl(upstream.url, "upstream.url", httpOverride);
  if (upstream.tokenPrefix) validateHeaderSetting("upstream.tokenPrefix", "authorization", upstream.tokenPrefix);
  const headers = Object.entries(upstream.headers ?? {});
  return {
    timeoutMs: 30_000,
    concurrency: 32,
    listConcurrency: upstream.concurrency ?? 6,
    downloadHosts: [],
    ...upstream,
    allowInsecureHttp,
    headers: Object.fromEntries(
      headers.map(([name, value]) => [validateNonCredentialHeader("headers", name, value), value]),
    ),
    forwardHeaders: (upstream.forwardHeaders ?? ["instance"]).map((name) =>
      validateNonCredentialHeader("forwardHeaders", name, ""),
    ),
    auth: upstream.auth && resolveStoredAuth(upstream.auth, allowInsecureHttp),
    tls: upstream.tls?.ca ? { ...upstream.tls, ca: resolve(baseDirectory, upstream.tls.ca) } : upstream.tls,
  };
}

/** Validates a header of `upstream.<key>`, and returns `headerName` in lower case. */
function validateNonCredentialHeader(key: string, headerName: string, value: string): string {
  const normalizedName = validateHeaderSetting(`upstream.${key}`, headerName, value);
  if (CREDENTIAL_HEADER_PATTERN.test(normalizedName)) {
    throw new SetupError(
      "invalidSetting",
      `upstream.${key} is not for credentials such as "${headerName}". Use upstream.auth.`,
    );
  }
  return normalizedName;
}
