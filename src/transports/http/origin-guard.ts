/** Checks the Host and Origin headers, which blocks DNS rebinding and cross-site requests, and implements CORS. */
import type { IncomingMessage, ServerResponse } from "node:http";
import type { ServerSettings } from "../../settings/file.ts";
import { isLoopback } from "../../settings/network-validation.ts";

const MCP_HEADERS = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-session-id", "last-event-id"];
const VITRINE_HEADERS = ["authorization", "traceparent", "tracestate", "x-agent-id", "x-api-key"];
const STANDARD_HEADERS = ["accept", "content-type", "user-agent"];

export interface OriginGuard {
  /** Returns whether the Host header of `request` is a loopback name or the hostname of `server.publicUrl`. */
  isHostAllowed(request: IncomingMessage): boolean;
  /** Returns whether the Origin header of `request` is absent or allowed. If it is allowed, sets the CORS headers. */
  applyCorsPolicy(request: IncomingMessage, response: ServerResponse): boolean;
  sendPreflightResponse(response: ServerResponse, allowedMethods: string): void;
}

/** Creates the guard for `serverSettings`. A browser may send `forwardHeaders` in addition to the built-in headers. */
export function createOriginGuard(serverSettings: ServerSettings, forwardHeaders: string[]): OriginGuard {
  const publicUrl = serverSettings.publicUrl ? new URL(serverSettings.publicUrl) : undefined;
  const allowedHeaders = [...STANDARD_HEADERS, ...VITRINE_HEADERS, ...MCP_HEADERS, ...forwardHeaders].join(", ");

  function isOriginAllowed(request: IncomingMessage, origin: string): boolean {
    if (origin === publicUrl?.origin || serverSettings.allowedOrigins.includes(origin)) return true;
    const scheme = "encrypted" in request.socket ? "https" : "http";
    const isSameOrigin = origin === `${scheme}://${request.headers.host}`;
    return isSameOrigin && isLoopback(getHostname(request));
  }

  return {
    isHostAllowed(request) {
      const hostname = getHostname(request);
      return isLoopback(hostname) || hostname === publicUrl?.hostname;
    },
    applyCorsPolicy(request, response) {
      const { origin } = request.headers;
      if (origin === undefined) return true;
      response.setHeader("vary", "Origin");
      if (!isOriginAllowed(request, origin)) return false;
      response.setHeader("access-control-allow-origin", origin);
      response.setHeader("access-control-allow-credentials", "true");
      response.setHeader("access-control-expose-headers", "www-authenticate, retry-after");
      return true;
    },
    sendPreflightResponse(response, allowedMethods) {
      response.writeHead(204, {
        "access-control-allow-methods": allowedMethods,
        "access-control-allow-headers": allowedHeaders,
        "access-control-max-age": "600",
      });
      response.end();
    },
  };
}

/** Returns the Host header of `request` in lower case, without its port. */
function getHostname(request: IncomingMessage): string {
  return (request.headers.host ?? "").replace(/:\d+$/, "").toLowerCase();
}
