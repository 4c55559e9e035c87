import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { User } from "./api.generated.ts";
import { generateSampleDataset, type SampleDataset } from "./dataset.ts";
import { createProblemResponse, type HydraResponse } from "./hydra.ts";
import { createSampleQuota } from "./quota.ts";
import { createSampleRouter } from "./routes.ts";

export interface SampleApiOptions {
  /** The number of invoices in the dataset. The default is 2,000. */
  invoiceCount?: number;
  /** Another seed gives another company. */
  seed?: number;
  /** The delay before each response. */
  latencyMs?: number;
  /** The quota of each token. Without it, or with 0, there is none. */
  requestsPerMinute?: number;
}

export interface SampleApi {
  url: string;
  dataset: SampleDataset;
  close(): Promise<void>;
}

export const SAMPLE_ORGANIZATION = "sample-company";

function createSampleUser(id: string, role: string): User {
  return { "@id": "/me", "@type": "User", id, organization: SAMPLE_ORGANIZATION, roles: [role] };
}

/** The sample API lets both users read everything. Only Vitrine's `roles` setting gives them different access. */
const USER_BY_TOKEN: ReadonlyMap<string, User> = new Map([
  ["demo", createSampleUser("demo", "controller")],
  ["demo-clerk", createSampleUser("demo-clerk", "clerk")],
]);

const ORIGIN = "http://127.0.0.1";
const ERROR_HEADERS_BY_STATUS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  405: { allow: "GET, HEAD" },
};

/** Serves the sample dataset on a free loopback port. */
export async function startSampleApi({
  invoiceCount,
  seed,
  latencyMs = 0,
  requestsPerMinute,
}: SampleApiOptions = {}): Promise<SampleApi> {
  const dataset = generateSampleDataset(invoiceCount, seed);
  const routeRequest = createSampleRouter(dataset);
  const consumeQuota = requestsPerMinute ? createSampleQuota(requestsPerMinute) : undefined;

  function handleRequest({ method, url = "" }: IncomingMessage, user: User | undefined): HydraResponse {
    if (!user) return createProblemResponse(401, 'The sample API takes the bearer tokens "demo" and "demo-clerk".');
    if (method !== "GET" && method !== "HEAD")
      return createProblemResponse(405, "The sample API is read-only. Use GET or HEAD.");
    return url.startsWith("/")
      ? routeRequest(new URL(ORIGIN + url), user)
      : createProblemResponse(400, "The request target must be a path that starts with /.");
  }

  const server = createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
    const respondToRequest = (): void => {
      const user = findUser(request);
      const quota = user && consumeQuota?.(user.id as string, Date.now());
      response.setHeaders(new Map(Object.entries(quota?.headers ?? {})));
      const quotaMessage = `The sample API allows ${requestsPerMinute} requests a minute.`;
      sendResponse(
        response,
        quota?.isExceeded ? createProblemResponse(429, quotaMessage) : handleRequest(request, user),
      );
    };
    if (latencyMs === 0) respondToRequest();
    else setTimeout(respondToRequest, latencyMs).unref();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `${ORIGIN}:${(server.address() as AddressInfo).port}`,
    dataset,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function findUser({ headers }: IncomingMessage): User | undefined {
  return USER_BY_TOKEN.get(/^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1] ?? "");
}

function sendResponse(response: ServerResponse, { status, body }: HydraResponse): void {
  const bytes = Buffer.from(JSON.stringify(body));
  response.writeHead(status, {
    "content-type": `application/${status === 200 ? "ld" : "problem"}+json; charset=utf-8`,
    "content-length": bytes.length,
    ...ERROR_HEADERS_BY_STATUS[status],
  });
  response.end(bytes);
}
