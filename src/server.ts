import { once } from "node:events";
import { createServer, type Server, type ServerOptions } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { getErrorMessage, SetupError } from "./core/errors.ts";
import { openService, type Service } from "./service/service.ts";
import type { Settings } from "./settings/settings.ts";
import { createHttpHandler } from "./transports/router.ts";

export interface RunningServer {
  /** The base URL for clients, without a trailing slash. */
  url: string;
  port: number;
  service: Service;
  /** Stops accepting connections, waits up to 25 seconds for in-flight requests, and closes the service. */
  close(): Promise<void>;
}

/** Less than the 30 seconds that orchestrators usually allow between SIGTERM and SIGKILL. */
const DRAIN_TIMEOUT_MS = 25_000;
const IDLE_CHECK_INTERVAL_MS = 20;
const MAX_CONNECTIONS = 20_000;
/** Absorbs a burst of new connections. When the backlog overflows, clients retry only after a second. */
const LISTEN_BACKLOG = 4096;
const HTTP_SERVER_OPTIONS: ServerOptions = {
  headersTimeout: 10_000,
  requestTimeout: 30_000,
  // Exceeds a load balancer's typical idle timeout of 60 seconds, so that the balancer closes an idle connection first.
  keepAliveTimeout: 65_000,
  connectionsCheckingInterval: 2000,
};

/** Opens a service for `settings`, and serves it over HTTP on `server.host` and `server.port`. */
export async function startServer(settings: Settings): Promise<RunningServer> {
  const service = await openService(settings);
  const server = createServer(HTTP_SERVER_OPTIONS, createHttpHandler(service));
  server.maxConnections = MAX_CONNECTIONS;
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  const { host, port: requestedPort, publicUrl } = settings.server;
  try {
    await once(server.listen(requestedPort, host, LISTEN_BACKLOG), "listening");
  } catch (error) {
    await service.close();
    throw new SetupError(
      "cannotListen",
      `Cannot listen on ${host}:${requestedPort}: ${getErrorMessage(error)}. Set another address with --port or --host.`,
      { cause: error },
    );
  }
  const { address, port } = server.address() as AddressInfo;
  return {
    url: publicUrl ?? `http://${formatUrlHost(address)}:${port}`,
    port,
    service,
    async close() {
      await drainServer(server, sockets);
      await service.close();
    },
  };
}

/** Formats a listening `address` as a URL host. A wildcard address becomes the loopback address. */
function formatUrlHost(address: string): string {
  if (address === "0.0.0.0" || address === "::") return "127.0.0.1";
  return address.includes(":") ? `[${address}]` : address;
}

/** Closes `server` and each of its `sockets` once it is idle. After `DRAIN_TIMEOUT_MS`, it closes the busy ones too. */
async function drainServer(server: Server, sockets: Set<Socket>): Promise<void> {
  // A busy keep-alive connection may never become idle, so its next response closes it.
  server.prependListener("request", (_, response) => response.setHeader("connection", "close"));
  const idleCheckTimer = setInterval(() => {
    server.closeIdleConnections();
    // Node does not treat a connection that was never used as idle, and browsers open such connections in advance.
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  }, IDLE_CHECK_INTERVAL_MS);
  const drainTimer = setTimeout(() => server.closeAllConnections(), DRAIN_TIMEOUT_MS);
  await once(server.close(), "close");
  clearInterval(idleCheckTimer);
  clearTimeout(drainTimer);
}
