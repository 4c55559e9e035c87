import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { findFreePort } from "../../test/support/free-port.ts";

/** Decompresses to 1 GiB. */
const GZIP_BOMB = Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(2 ** 20))));

/** The id `<behavior>-<n>` in a request selects the handler. */
const HANDLERS_BY_BEHAVIOR = {
  healthy: (response, recordJson) => response.end(recordJson),
  slow: (response, recordJson) => setTimeout(() => response.end(recordJson), 500),
  reset: (response) => response.socket?.resetAndDestroy(),
  stall: (response, recordJson) => response.write(recordJson.slice(0, 20)),
  truncated: (response, recordJson) => response.end(recordJson.slice(0, -1)),
  bomb: (response) => response.setHeader("content-encoding", "gzip").end(GZIP_BOMB),
} satisfies Record<string, (response: ServerResponse, recordJson: string) => unknown>;

export type ApiBehavior = keyof typeof HANDLERS_BY_BEHAVIOR;

export const FAULTY_API_SPEC = {
  openapi: "3.1.0",
  info: { title: "Faulty", version: "1" },
  paths: {
    "/invoices/{id}": {
      get: { parameters: [{ name: "id", in: "path", required: true, schema: { type: "string" } }], responses: {} },
    },
  },
};

/** Includes the request's `authorization` header, so that a response delivered to the wrong caller is detected. */
export function buildRecordJson(id: string, authorization: string | undefined): string {
  return JSON.stringify({ id, owner: authorization, note: "x".repeat(900) });
}

export async function startFaultyApi(): Promise<{ url: string; restart(): Promise<void> }> {
  const port = await findFreePort();
  const server = createServer({ keepAliveTimeout: 120_000 }, ({ url = "", headers }, response) => {
    const id = url.slice("/invoices/".length);
    response.setHeader("content-type", "application/json");
    HANDLERS_BY_BEHAVIOR[id.split("-")[0] as ApiBehavior](response, buildRecordJson(id, headers.authorization));
  });
  const startListening = (): Promise<unknown> => once(server.listen(port, "127.0.0.1", 4096), "listening");
  await startListening();
  return {
    url: `http://127.0.0.1:${port}`,
    async restart() {
      server.close().closeAllConnections();
      await sleep(100);
      await startListening();
    },
  };
}
