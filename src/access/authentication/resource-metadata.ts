/** Protected resource metadata (RFC 9728), in which a client that received a 401 finds the authorization server. */
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { sendJson } from "../../core/http-body.ts";
import type { Settings } from "../../settings/settings.ts";

const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";
/** The suffix is repeated in a response header, whose size proxies limit. */
const MAX_RESOURCE_SUFFIX_CHARS = 1024;

/**
 * Returns `server.publicUrl`, or else a URL built from the `Host` header. Without `publicUrl`, the server has already
 * rejected any host that is not loopback, and each loopback name is a separate base URL.
 */
export function getServerBaseUrl({ server }: Settings, headers: IncomingHttpHeaders): string {
  return server.publicUrl ?? `http://${headers.host?.toLowerCase()}`;
}

/**
 * Returns what follows `/mcp` in `url`: a trailing slash and a query. RFC 9728 §3.3 requires `resource` to equal the URL
 * that the client requested. A character that cannot be in a quoted header parameter is percent-encoded.
 */
export function getResourceSuffix(url = ""): string {
  const suffix = /^[^?]*\/mcp(\/?(?:\?.*)?)$/.exec(url)?.[1] ?? "";
  return suffix.length > MAX_RESOURCE_SUFFIX_CHARS ? "" : suffix.replace(/[^!#-[\]-~]/g, encodeURIComponent);
}

export function getResourceMetadataUrl(settings: Settings, headers: IncomingHttpHeaders): string {
  return `${getServerBaseUrl(settings, headers)}${RESOURCE_METADATA_PATH}/mcp`;
}

/** Returns whether `path` is the well-known path, alone or followed by the resource's path, as RFC 9728 specifies. */
export function isResourceMetadataPath({ server }: Settings, path: string): boolean {
  if (!path.startsWith(RESOURCE_METADATA_PATH)) return false;
  const publicResourcePath = server.publicUrl ? new URL(`${server.publicUrl}/mcp`).pathname : "";
  return ["", "/mcp", publicResourcePath].includes(path.slice(RESOURCE_METADATA_PATH.length).replace(/\/$/, ""));
}

export function serveResourceMetadata(
  settings: Settings,
  issuer: string,
  scopes: string[] | undefined,
  { headers }: IncomingMessage,
  response: ServerResponse,
  resourceSuffix = "",
): void {
  const metadata = {
    resource: `${getServerBaseUrl(settings, headers)}/mcp${resourceSuffix}`,
    authorization_servers: [issuer],
    bearer_methods_supported: ["header"],
    scopes_supported: scopes,
  };
  sendJson(response, 200, JSON.stringify(metadata));
}
