/** The bridge's HTTP client: one POST per message, whose response is JSON or server-sent events. */
import type { IncomingHttpHeaders } from "node:http";
import { createParser } from "eventsource-parser";
import { type Cancellation, createCancellationError } from "../../core/cancellation.ts";
import { MIB } from "../../core/units.ts";
import type { HttpConnection } from "../../proxy/http/connection.ts";

const MAX_RESPONSE_BYTES = 128 * MIB;
/** Longer than the server's own timeouts for fetching and computing. Each progress notification restarts it. */
const IDLE_TIMEOUT_MS = 600_000;

export interface BridgeHttpRequest {
  url: URL;
  headers: Record<string, string>;
  body: Buffer;
  cancellation: Cancellation;
  /** Receives each chunk of a `text/event-stream` response. The `body` of such a response stays empty. */
  onStreamChunk(chunk: Buffer): void;
}

export interface BridgeHttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/**
 * Posts `request` over `connection`, and resolves when the response has ended. It follows no redirect.
 *
 * The size limit is a counter, not `limitBytes`: `dispatch` delivers chunks to callbacks, and an async iterable would
 * need a stream for every call, or undici's main module, which is slow to load.
 */
export function sendBridgeRequest(connection: HttpConnection, request: BridgeHttpRequest): Promise<BridgeHttpResponse> {
  const { url, cancellation, onStreamChunk } = request;
  return new Promise((resolve, reject) => {
    const bodyChunks: Buffer[] = [];
    let responseHead: Omit<BridgeHttpResponse, "body">;
    let isEventStream = false;
    let byteCount = 0;
    connection.dispatch(
      {
        method: "POST",
        origin: url.origin,
        path: url.pathname + url.search,
        headers: request.headers,
        body: request.body,
        headersTimeout: IDLE_TIMEOUT_MS,
        bodyTimeout: IDLE_TIMEOUT_MS,
      },
      {
        onRequestStart(controller) {
          // Over HTTP, a client cancels a call by closing the connection.
          cancellation.onCancel(() => controller.abort(createCancellationError()));
        },
        onResponseStart(_controller, status, headers) {
          responseHead = { status, headers };
          isEventStream = status === 200 && String(headers["content-type"]).startsWith("text/event-stream");
        },
        onResponseData(controller, chunk) {
          byteCount += chunk.length;
          if (byteCount > MAX_RESPONSE_BYTES) controller.abort(new Error("the response is larger than 128 MiB"));
          else if (isEventStream) onStreamChunk(chunk);
          else bodyChunks.push(chunk);
        },
        onResponseEnd() {
          const body = bodyChunks.length === 1 ? (bodyChunks[0] as Buffer) : Buffer.concat(bodyChunks);
          resolve({ ...responseHead, body });
        },
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

/**
 * Returns a function that consumes the chunks of a server-sent event stream, and calls `onData` for each event that
 * has data. Multi-line data is joined with spaces, because a stdio message must be a single line.
 */
export function createEventStreamParser(onData: (data: string) => void): (chunk: Buffer) => void {
  const decoder = new TextDecoder();
  const parser = createParser({
    onEvent({ data }) {
      const line = data.replaceAll("\n", " ").trim();
      if (line !== "") onData(line);
    },
  });
  return (chunk) => parser.feed(decoder.decode(chunk, { stream: true }));
}
