import type { IncomingMessage, ServerResponse } from "node:http";
import { CallError } from "./errors.ts";

/** An oversized body is drained up to this multiple of the size limit. Beyond that, the connection is destroyed. */
const MAX_DRAIN_FACTOR = 16;

/** Reads the body of `request`. Resolves to `undefined` as soon as it is known to exceed `maxBytes`. */
export function readRequestBody(
  request: IncomingMessage,
  response: ServerResponse,
  maxBytes: number,
): Promise<Buffer | undefined> {
  if (request.readableEnded) return readBufferedBody(request, maxBytes);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let byteCount = 0;
    const handleOversizedBody = (): void => {
      // The remainder is drained, because a client that is still sending would miss a response on a closed socket.
      if (byteCount > maxBytes * MAX_DRAIN_FACTOR) response.destroy();
      resolve(undefined);
    };
    if (Number(request.headers["content-length"]) > maxBytes) handleOversizedBody();
    request.on("data", (chunk: Buffer) => {
      byteCount += chunk.length;
      if (byteCount > maxBytes) handleOversizedBody();
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
    request.on("error", reject);
  });
}

/**
 * Returns the bytes that the host application's middleware, such as `express.raw()`, stored in `request.body`. Throws
 * if the body was parsed instead, because a JSON parser may have rounded its numbers.
 */
async function readBufferedBody(
  { body }: IncomingMessage & { body?: unknown },
  maxBytes: number,
): Promise<Buffer | undefined> {
  if (Buffer.isBuffer(body)) return body.length > maxBytes ? undefined : body;
  const message = "The request body was already read (500). Mount Vitrine before any body parser.";
  throw new CallError("bodyAlreadyRead", message, { status: 500 });
}

export function sendJson(response: ServerResponse, status: number, body: Buffer | string): void {
  response.writeHead(status, {
    "content-type": "application/json",
    "content-length": Buffer.byteLength(body),
    "cache-control": "no-store",
  });
  response.end(body);
}

/** Sends an HTTP-level error. Its body is a JSON-RPC error, so that an MCP client can display it too. */
export function sendJsonRpcError(response: ServerResponse, status: number, message: string): void {
  sendJson(response, status, JSON.stringify({ jsonrpc: "2.0", error: { code: -32000, message, data: { status } } }));
}
