import { createBadResponseError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { redactText } from "../redact.ts";
import { ACCEPTED_ENCODINGS, type HttpResponse } from "./send.ts";

export const MAX_REDIRECTS = 3;

const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);
const MAX_DISPLAYED_URL_LENGTH = 300;

/** A request that is ready to send. Retries reuse it, and each redirect creates a new one. */
export interface ResolvedHttpRequest {
  /** Only the origin and host are used. */
  url: URL;
  /** The path and query. */
  target: string;
  headers: Record<string, string>;
  /** The target as recorded in `CallContext.requests`, with secrets masked. */
  redactedTarget: string;
}

export function isRedirect(response: HttpResponse): boolean {
  return REDIRECT_STATUSES.has(response.status);
}

/**
 * Resolves the `Location` of `response` against the absolute `requestUrl`. Returns `undefined` unless it is a valid
 * redirect.
 */
export function getRedirectUrl(response: HttpResponse, requestUrl: string): URL | undefined {
  const { location } = response.headers;
  if (!isRedirect(response) || typeof location !== "string" || !URL.canParse(location, requestUrl)) return undefined;
  const originalUrl = new URL(requestUrl);
  const redirectUrl = new URL(location, requestUrl);
  // Gateways that add a trailing slash often drop the query. Restore it, or the result would be silently unfiltered.
  if (redirectUrl.search === "" && normalizeOriginAndPath(redirectUrl) === normalizeOriginAndPath(originalUrl))
    redirectUrl.search = originalUrl.search;
  return redirectUrl;
}

function normalizeOriginAndPath({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/$/, "").toLowerCase();
}

/**
 * Builds the request, without any credential, for a redirect to a `url` that is not an exposed operation. Throws if
 * `url` is on `apiOrigin`, is insecure, is not in `upstream.downloadHosts`, or contains one of `secrets`.
 */
export function resolveDownloadRequest(
  url: URL,
  apiOrigin: string,
  settings: UpstreamSettings,
  secrets: readonly string[],
): ResolvedHttpRequest {
  const formatForDisplay = (text: string): string =>
    truncateText(redactText(text, secrets, "error"), MAX_DISPLAYED_URL_LENGTH);
  const redactedTarget = formatForDisplay(url.origin + url.pathname);
  if (url.origin === apiOrigin) {
    throw createBadResponseError(
      "redirectRejected",
      `it redirects to ${redactedTarget}, which is not an exposed operation. If that is a login page, check the credential.`,
    );
  }
  const isSecure =
    url.protocol === "https:" || (url.protocol === "http:" && (settings.allowInsecureHttp || isLoopback(url.hostname)));
  if (!isSecure || !isAllowlistedHost(url, settings.downloadHosts)) {
    const hint = isSecure
      ? "If the API serves files from there, add the host to upstream.downloadHosts."
      : "That origin does not use https.";
    throw createBadResponseError(
      "redirectRejected",
      `it redirects to another origin, ${formatForDisplay(`${url.protocol}//${url.host}`)}. ${hint}`,
    );
  }
  // A short secret may equal a word in the host or path by chance, so only the query is checked for short secrets.
  const hostAndPath = url.host + url.pathname;
  const containsSecret =
    redactText(hostAndPath, secrets, "data") !== hostAndPath || redactText(url.search, secrets, "error") !== url.search;
  if (containsSecret)
    throw createBadResponseError("redirectRejected", "it redirects to another origin with the credential in the URL.");
  return { url, target: url.pathname + url.search, headers: { "accept-encoding": ACCEPTED_ENCODINGS }, redactedTarget };
}

/** Each of `hostPatterns` is `files.example.com` or `*.example.com`, with the port if it is not the default. */
function isAllowlistedHost(url: URL, hostPatterns: readonly string[]): boolean {
  return hostPatterns.some((pattern) => {
    const host = pattern.toLowerCase().replace(/^https?:\/\/|\/$/g, "");
    return host.startsWith("*.") ? url.host.endsWith(host.slice(1)) : url.host === host;
  });
}
