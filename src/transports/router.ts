/**
 * The entry point of every HTTP request. A request passes these steps in order, and any of them can reject it:
 * route lookup (404), Host and Origin checks (403), method check (405), load shedding (503), and the route's handler.
 * Each handler authenticates its own callers. For a tool call, continue in mcp/http.ts.
 */
import type { IncomingMessage, ServerResponse } from "node:http";
import { CallError, toCallError } from "../core/errors.ts";
import { EXPORT_PATH_PREFIX, EXPORT_SECRET_PREFIX } from "../core/export.ts";
import { sendJsonRpcError } from "../core/http-body.ts";
import { truncateText } from "../core/text/words.ts";
import type { Service } from "../service/service.ts";
import { admitRequest, setSlowClientTimeout } from "./http/load-shedding.ts";
import { createOriginGuard } from "./http/origin-guard.ts";
import type { RouteHandler } from "./http/route-handler.ts";
import { serveMcp } from "./mcp/http.ts";
import { serveHealth, serveReadiness } from "./routes/health.ts";

/**
 * A Node.js request listener that also works as Express or Connect middleware.
 * For a path that Vitrine does not serve, it calls `next`, or responds with 404 if there is no `next`.
 */
export type Handler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;

interface HttpRoute {
  /** A GET route also accepts HEAD. Every route accepts OPTIONS. */
  method: "GET" | "POST";
  handler: RouteHandler;
  /** Skips the Host check. A load balancer's probe sends the machine's address as Host, not `server.publicUrl`. */
  allowsAnyHost?: boolean;
  /** Serves a foreign Origin too, without CORS headers. Only for a route whose URL is its entire credential. */
  allowsAnyOrigin?: boolean;
  /** Serves the route even when `limits.callsAtOnce` has been reached. */
  skipsLoadShedding?: boolean;
}

/** The length to which a header value or path is truncated in an error message. */
const MAX_QUOTED_CHARS = 200;

// Tool calls do not need these modules, so each is imported on its first request. That keeps start-up fast.
const serveOpenApiSpec: RouteHandler = async (...args) =>
  (await import("./routes/openapi.ts")).serveOpenApiSpec(...args);
const serveMetrics: RouteHandler = async (...args) => (await import("./routes/metrics.ts")).serveMetrics(...args);
const serveConsole: RouteHandler = async (...args) => (await import("./routes/console.ts")).serveConsole(...args);
const serveChat: RouteHandler = async (...args) => (await import("./chat/route.ts")).serveChat(...args);
const importSessionRoutes = () => import("./routes/session.ts");
const serveSession: RouteHandler = async (...args) => (await importSessionRoutes()).serveSession(...args);
const serveGrantList: RouteHandler = async (...args) => (await importSessionRoutes()).serveGrantList(...args);
const serveGrantRevocation: RouteHandler = async (...args) =>
  (await importSessionRoutes()).serveGrantRevocation(...args);
const importSqlViewRoutes = () => import("./routes/sql-view.ts");
const serveHistoryKey: RouteHandler = async (...args) => (await importSqlViewRoutes()).serveHistoryKey(...args);
const serveStoredTables: RouteHandler = async (...args) => (await importSqlViewRoutes()).serveStoredTables(...args);

const serveExport: RouteHandler = async (...args) => (await import("./routes/exports.ts")).serveExport(...args);

const EXPORT_LINK_PREFIX = EXPORT_PATH_PREFIX + EXPORT_SECRET_PREFIX;
const EXPORT_ROUTE: HttpRoute = { method: "GET", handler: serveExport, allowsAnyOrigin: true };
const ROUTES_BY_PATH = new Map<string, HttpRoute>([
  ["/mcp", { method: "POST", handler: serveMcp }],
  ["/mcp/openapi.json", { method: "GET", handler: serveOpenApiSpec }],
  ["/health", { method: "GET", handler: serveHealth, allowsAnyHost: true, skipsLoadShedding: true }],
  ["/ready", { method: "GET", handler: serveReadiness, allowsAnyHost: true, skipsLoadShedding: true }],
  ["/metrics", { method: "GET", handler: serveMetrics, skipsLoadShedding: true }],
  ["/api/chat", { method: "POST", handler: serveChat }],
  ["/api/session", { method: "GET", handler: serveSession }],
  ["/api/grants", { method: "GET", handler: serveGrantList }],
  ["/api/grants/revoke", { method: "POST", handler: serveGrantRevocation }],
  ["/api/history-key", { method: "GET", handler: serveHistoryKey }],
  ["/api/tables", { method: "GET", handler: serveStoredTables }],
  ["/console", { method: "GET", handler: serveConsole }],
]);

/** Creates the request listener that serves every HTTP route of `service`. */
export function createHttpHandler(service: Service): Handler {
  const { settings } = service;
  const originGuard = createOriginGuard(settings.server, settings.upstream.forwardHeaders);
  const infersOAuthBaseUrl = settings.auth.mode === "oauth" && !settings.server.publicUrl && !settings.trustLocal;
  if (settings.chat) preloadChat(service);

  async function routeRequest(request: IncomingMessage, response: ServerResponse, next?: () => void): Promise<void> {
    const { path, queryString } = splitRequestUrl(request.url ?? "/");
    const route = findRoute(service, path, request.method);
    if (!route) return next ? next() : sendNotFound(response, path);

    if (!route.allowsAnyHost && !originGuard.isHostAllowed(request)) return sendHostNotAllowed(request, response);
    if (!originGuard.applyCorsPolicy(request, response) && !route.allowsAnyOrigin)
      return sendOriginNotAllowed(request, response);

    if (request.method === "OPTIONS") return originGuard.sendPreflightResponse(response, route.method);
    if (!isMethodAllowed(route, request.method)) return sendMethodNotAllowed(request, response, path, route);

    if (infersOAuthBaseUrl && (route.handler === serveMcp || path.startsWith("/oauth/"))) assertNoPathPrefix(request);
    if (!route.skipsLoadShedding) admitRequest(service, request, response);
    await route.handler(service, request, response, queryString);
    setSlowClientTimeout(response);
  }

  return (request, response, next) => {
    routeRequest(request, response, next).catch((error: unknown) =>
      handleRouteError(service, request, response, error),
    );
  };
}

/**
 * Loads the chat modules in the background, so that the first chat request does not wait for the AI SDK.
 * A failure is ignored here, because that request fails in the same way and reports it.
 */
function preloadChat({ settings }: Service): void {
  import("./chat/route.ts").then(({ warmUpChat }) => warmUpChat(settings)).catch(() => {});
}

function splitRequestUrl(url: string): { path: string; queryString: string } {
  const separatorIndex = url.indexOf("?");
  if (separatorIndex < 0) return { path: url, queryString: "" };
  return { path: url.slice(0, separatorIndex), queryString: url.slice(separatorIndex + 1) };
}

/** Looks `path` up among the fixed routes, with or without a trailing slash, and then among the export links and OAuth routes. */
function findRoute(service: Service, path: string, method: string | undefined): HttpRoute | undefined {
  return (
    ROUTES_BY_PATH.get(path) ??
    ROUTES_BY_PATH.get(path.replace(/\/$/, "")) ??
    (path.startsWith(EXPORT_LINK_PREFIX) ? EXPORT_ROUTE : findSignInRoute(service, path, method))
  );
}

/** Returns the route for a path that `auth.mode` adds. Paths under /oauth/ accept GET and POST, the others only GET. */
function findSignInRoute({ access }: Service, path: string, method: string | undefined): HttpRoute | undefined {
  const { signInRoutes } = access;
  if (!signInRoutes?.matchesPath(path)) return undefined;
  return {
    method: path.startsWith("/oauth/") && method !== "GET" ? "POST" : "GET",
    handler: (_service, request, response) => signInRoutes.handleRequest(request, response, path),
  };
}

/**
 * Throws if `request` has no credential, and came through a mount point or a proxy that strips a path prefix. Without
 * `server.publicUrl`, the OAuth URLs that the client would receive next are outside that prefix.
 */
function assertNoPathPrefix({ headers, baseUrl }: IncomingMessage & { baseUrl?: string }): void {
  const prefix = baseUrl || String(headers["x-forwarded-prefix"] ?? "").replace(/\/$/, "");
  if (!prefix || headers.authorization || headers["x-api-key"]) return;
  const message = `OAuth under the path prefix ${quoteValue(prefix)} needs server.publicUrl (500). Set it to the server's URL with that prefix.`;
  throw new CallError("publicUrlRequired", message, { status: 500 });
}

function isMethodAllowed(route: HttpRoute, method: string | undefined): boolean {
  return method === route.method || (method === "HEAD" && route.method === "GET");
}

/** Sends `cause`, which a route threw, as an HTTP error. Anything but a CallError is unexpected, and is also logged. */
function handleRouteError(service: Service, request: IncomingMessage, response: ServerResponse, cause: unknown): void {
  const hasClientDisconnected = request.socket.destroyed;
  if (!hasClientDisconnected && !(cause instanceof CallError))
    service.recorder.log.error({ err: cause }, "A request failed");
  if (hasClientDisconnected || response.headersSent) {
    response.destroy();
    return;
  }
  const { kind, message, data } = toCallError(cause);
  if (kind === "signIn") response.setHeader("www-authenticate", service.access.buildAuthChallenge(request));
  if (data.retryAfterSeconds) response.setHeader("retry-after", data.retryAfterSeconds);
  sendJsonRpcError(response, data.status ?? 400, message);
}

function sendNotFound(response: ServerResponse, path: string): void {
  sendJsonRpcError(response, 404, `There is no route ${quoteValue(path)}. The MCP endpoint is POST /mcp.`);
}

function sendHostNotAllowed({ headers }: IncomingMessage, response: ServerResponse): void {
  const message = `The Host header ${quoteValue(headers.host)} is not allowed. To serve under that name, set server.publicUrl.`;
  sendJsonRpcError(response, 403, message);
}

function sendOriginNotAllowed({ headers }: IncomingMessage, response: ServerResponse): void {
  sendJsonRpcError(response, 403, `The Origin header ${quoteValue(headers.origin)} is not in server.allowedOrigins.`);
}

function sendMethodNotAllowed(
  request: IncomingMessage,
  response: ServerResponse,
  path: string,
  route: HttpRoute,
): void {
  response.setHeader("allow", `${route.method}, OPTIONS`);
  sendJsonRpcError(response, 405, `${quoteValue(path)} does not accept ${request.method}. Use ${route.method}.`);
}

function quoteValue(value = ""): string {
  return `"${truncateText(value, MAX_QUOTED_CHARS)}"`;
}
