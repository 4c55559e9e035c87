import { hash } from "node:crypto";
import type { RequestAuth } from "../../core/caller.ts";
import { CallError, SetupError } from "../../core/errors.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import type { CallContext } from "../../core/tool.ts";
import type { ApiSpec } from "../../openapi/model.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { ACCEPTED_ENCODINGS, USER_AGENT } from "../http/send.ts";
import {
  formatPrefixedToken,
  getTokenPlacement,
  type TokenPlacement,
  type TokenSettings,
  type TokenSpec,
} from "../token-form/placement.ts";
import { type ApiRequest, createQueryPair, formatRequestTarget, hasDotSegment, parseQuery } from "./api-request.ts";
import { percentEncode, type QueryPair } from "./parameter-styles.ts";

const MAX_URL_BYTES = 8192;

/** The base URL of an API, with the headers and query parameters that the settings add to every request. */
export class UpstreamTarget {
  readonly url: URL;
  readonly origin: string;
  readonly basePath: string;
  /** A hash of `upstream.url` and `upstream.headers`, which together identify the API and the tenant. */
  readonly fingerprint: string;
  readonly #fixedHeaders: Record<string, string>;
  readonly #fixedQuery: QueryPair[];
  /** The normalized names of the query parameters that a request may not set. */
  readonly #fixedQueryNames: Set<string>;
  readonly #tokenSettings: TokenSettings;
  readonly #tokenSpec: TokenSpec;

  constructor(settings: UpstreamSettings, spec: ApiSpec) {
    if (settings.url === undefined) {
      const hint = /^https?:/.test(spec.serverUrl)
        ? ` The OpenAPI description names ${spec.serverUrl}, which may be a public demo.`
        : "";
      throw new SetupError(
        "missingUpstreamUrl",
        `The API's URL is not set. Set it with --upstream URL or upstream.url.${hint}`,
      );
    }
    this.url = new URL(settings.url);
    this.origin = this.url.origin;
    this.basePath = this.url.pathname.replace(/\/+$/, "") || encodeURI(spec.basePath).replaceAll("%25", "%");
    // `%7B` is the encoded `{` of a server variable that has no value.
    if (this.basePath.includes("%7B")) {
      throw new SetupError(
        "missingUpstreamUrl",
        `The spec's server path, ${spec.basePath}, has a variable. Set upstream.url to the full URL, including the path.`,
      );
    }
    this.#fixedHeaders = { "accept-encoding": ACCEPTED_ENCODINGS, ...settings.headers };
    this.fingerprint = hash("sha256", JSON.stringify([this.url.href, settings.headers]), "base64url");
    this.#fixedQuery = parseQuery(this.url.search);
    this.#tokenSettings = settings;
    this.#tokenSpec = spec;
    const credentialNames = spec.credentialLocations
      .filter((location) => location.in === "query")
      .map(({ name }) => name);
    // Some frameworks use `_method` to override the HTTP method.
    this.#fixedQueryNames = new Set(
      [...this.url.searchParams.keys(), ...credentialNames, "_method"].map(normalizeQueryName),
    );
  }

  /** Returns the values of fixed query parameters and headers whose names suggest a secret, such as `?api_key=…`. */
  getFixedSecrets(secretNames: SecretFieldMatcher): string[] {
    const fixedEntries = [...this.url.searchParams, ...Object.entries(this.#fixedHeaders)];
    return fixedEntries
      .filter(([name]) => secretNames.isSecretName(name) || /key$/i.test(name))
      .map(([, value]) => value);
  }

  /**
   * Returns `query`, which may come from a link or a cursor, without the parameters that only the settings or the
   * credential may set.
   */
  removeFixedParameters(query: readonly QueryPair[]): QueryPair[] {
    return query.filter(([name]) => !this.#fixedQueryNames.has(normalizeQueryName(decodeQueryComponent(name))));
  }

  /**
   * Builds the target and headers to send. `upstream.headers` override the caller's headers, and `auth` overrides both.
   */
  buildHttpRequest(
    request: ApiRequest,
    call: Pick<CallContext, "caller" | "traceparent">,
    auth: RequestAuth,
  ): { target: string; headers: Record<string, string> } {
    const headers: Record<string, string> = { "user-agent": USER_AGENT };
    Object.assign(headers, request.headers, call.caller.tenantHeaders, this.#fixedHeaders, auth.headers);
    const query =
      request.query.length === 0
        ? [...this.#fixedQuery]
        : [...this.removeFixedParameters(request.query), ...this.#fixedQuery];
    if (call.traceparent) headers.traceparent = call.traceparent;
    const placement = this.getTokenPlacement(auth);
    if (placement) addToken(placement, auth.prefix, headers, query);
    const target = formatRequestTarget(this.basePath + request.path, query);
    if (this.origin.length + target.length > MAX_URL_BYTES) {
      throw new CallError(
        "argumentTooLong",
        "The arguments make a URL longer than 8 KiB. Send fewer or shorter values.",
      );
    }
    return { target, headers };
  }

  /**
   * Converts `url` to a request, if it is on this origin, is under the base path, and has no user name or dot segment.
   */
  toApiRequest(url: URL, headers: Record<string, string>): ApiRequest | undefined {
    if (url.origin !== this.origin || url.username || !url.pathname.startsWith(`${this.basePath}/`)) return undefined;
    if (hasDotSegment(url.pathname)) return undefined;
    return {
      path: url.pathname.slice(this.basePath.length),
      query: this.removeFixedParameters(parseQuery(url.search)),
      headers,
    };
  }

  /** Returns where and how the token of `auth` is sent, if `auth` has one. */
  getTokenPlacement({ token, scheme }: RequestAuth): TokenPlacement | undefined {
    return token === undefined ? undefined : getTokenPlacement({ token, scheme }, this.#tokenSettings, this.#tokenSpec);
  }
}

/** Adds the token to `headers` or `query`. In a header it follows `detectedPrefix`, or else the most likely prefix. */
function addToken(
  { location, token, prefixes }: TokenPlacement,
  detectedPrefix: string | undefined,
  headers: Record<string, string>,
  query: QueryPair[],
): void {
  if (location.in === "header")
    headers[location.name] = formatPrefixedToken(detectedPrefix ?? prefixes[0] ?? "", token);
  else if (location.in === "query") query.push(createQueryPair(location.name, token));
  else {
    const cookieValue = /[;,\s"]/.test(token) ? percentEncode(token) : token;
    headers.cookie = [`${location.name}=${cookieValue}`].concat(headers.cookie ?? []).join("; ");
  }
}

/** Lowercases `name` and removes an array suffix: some servers ignore case, and PHP parses `a[]` and `a[0]` as `a`. */
function normalizeQueryName(name: string): string {
  return name.replace(/\[\d*]$/, "").toLowerCase();
}
