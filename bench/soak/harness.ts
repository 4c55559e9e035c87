/** Runs Vitrine with a heap limit, in front of an API whose response each check sets with `setApiResponse`. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { launchServer, type ServerProcess, writeTempJsonFile } from "../support/process.ts";
import { CLI_PATH, RAISED_LIMITS } from "../support/servers.ts";

export const MIB = 2 ** 20;
export const MAX_HEAP_MB = 256;

/** Reports the peak resident memory that the kernel recorded. Polling would miss the peak, when the server is busy. */
const PEAK_RSS_PROBE = `data:text/javascript,process.on("message", (message) => message === "peak" && process.send(process.resourceUsage().maxRSS))`;

const STRING_SCHEMA = { type: "string" };
const BASE_PATHS = {
  "/invoices": { get: { parameters: [{ name: "tag", in: "query", schema: { type: "array", items: STRING_SCHEMA } }] } },
  "/entries": { get: { parameters: [{ name: "page", in: "query", schema: { type: "integer", default: 1 } }] } },
  "/invoices/{id}": { get: { parameters: [{ name: "id", in: "path", schema: STRING_SCHEMA }] } },
};

export interface SoakHarness extends ServerProcess {
  /** Posts `body` to /mcp, and returns the unparsed response body. */
  post(body: string): Promise<string>;
  getPeakRssMb(): Promise<number>;
}

/** A function receives the requested page number. */
type ApiResponseBody = Buffer | string | ((page: number) => string);

let apiResponse = { body: "{}" as ApiResponseBody, status: 200, headers: {} };
const api = createServer(({ url = "" }, response) => {
  const { body, status, headers } = apiResponse;
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "function" ? body(Number(/page=(\d+)/.exec(url)?.[1] ?? 1)) : body);
});
await once(api.listen(0, "127.0.0.1"), "listening");
export const API_URL = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;

export function setApiResponse(body: ApiResponseBody, headers: object = {}, status = 200): void {
  apiResponse = { body, headers, status };
}

/** Builds a spec with `BASE_PATHS`, the additional `paths`, and `description` as `info.description`. */
export function buildHarnessSpec(paths: object = {}, description = ""): object {
  return { openapi: "3.1.0", info: { title: "Soak", version: "1", description }, paths: { ...BASE_PATHS, ...paths } };
}

export function buildToolCallJson(name: string, args: object = {}): string {
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
}

/** Returns the `node` arguments that run `vitrine serve` with `spec`, `limits` and the heap limit. */
export function buildServeArguments(spec: object, port: string, limits: object = {}): string[] {
  const configPath = writeTempJsonFile({
    spec: writeTempJsonFile(spec),
    upstream: { url: API_URL },
    limits: { ...RAISED_LIMITS, ...limits },
  });
  return [
    `--max-old-space-size=${MAX_HEAP_MB}`,
    "--import",
    PEAK_RSS_PROBE,
    CLI_PATH,
    "serve",
    "--config",
    configPath,
    "--port",
    port,
  ];
}

export async function launchHarness(spec: object = buildHarnessSpec(), limits: object = {}): Promise<SoakHarness> {
  const server = await launchServer((port) => buildServeArguments(spec, port, limits));
  const headers = { authorization: "Bearer soak" };
  return {
    ...server,
    post: async (body) => (await fetch(`${server.url}/mcp`, { method: "POST", headers, body })).text(),
    async getPeakRssMb() {
      server.child.send("peak");
      return (await once(server.child, "message"))[0] / 1024;
    },
  };
}
