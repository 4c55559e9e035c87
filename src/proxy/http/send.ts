import type { IncomingHttpHeaders } from "node:http";
import type { Transform } from "node:stream";
import { createBrotliDecompress, createInflateRaw, createUnzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { type Cancellation, createCancellationError } from "../../core/cancellation.ts";
import { CallError, createBadResponseError } from "../../core/errors.ts";
import { joinChunks } from "../../core/json/bytes.ts";
import type { CallContext } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import { VERSION } from "../../package.ts";
import type { HttpConnection } from "./connection.ts";

const MAX_RESPONSE_BYTES = 64 * MIB;
/** The value of the `Accept-Encoding` header. */
export const ACCEPTED_ENCODINGS = "gzip, br";
export const USER_AGENT = `vitrine/${VERSION}`;

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  /** The decompressed body. */
  body: Buffer;
}

export interface HttpSendOptions {
  origin: string;
  /** The path and query, sent without normalization. */
  target: string;
  headers: Record<string, string>;
  /** Covers the entire request, including the body of the response. */
  timeoutMs: number;
  /** Applies to both the compressed and the decompressed body. The default is 64 MiB. */
  maxBytes?: number;
  cancellation?: Cancellation;
  memory?: CallContext["memory"];
}

/**
 * Sends one GET and buffers the response. It follows no redirect. Every API request except login and logout uses it.
 */
export function sendGet(connection: HttpConnection, options: HttpSendOptions): Promise<HttpResponse> {
  return new Promise((resolve, reject) => {
    const { origin, target, headers } = options;
    const collector = new HttpResponseCollector(options, resolve, reject);
    connection.dispatch({ method: "GET", origin, path: target, headers }, collector);
  });
}

/** `Content-Encoding` values that mean no compression. Some servers put a charset in this header. */
const IDENTITY_ENCODING_PATTERN = /^(|identity|none|binary|utf-?8)$/;

function createDecompressor(encoding: string, firstChunk: Buffer): Transform | undefined {
  if (encoding === "br") return createBrotliDecompress();
  // `deflate` should start with a zlib header, whose low 4 bits are the method 8. Some servers omit the header.
  if (encoding === "deflate" && ((firstChunk[0] as number) & 0x0f) !== 8) return createInflateRaw();
  return /^(gzip|x-gzip|deflate)$/.test(encoding) ? createUnzip() : undefined;
}

/**
 * Buffers and decompresses one response, and enforces the timeout, size limit and memory limit of `options`.
 * It implements undici's low-level handler interface, which avoids creating a stream for every request.
 */
class HttpResponseCollector implements Dispatcher.DispatchHandler {
  readonly #chunks: Buffer[] = [];
  readonly #timeoutTimer: NodeJS.Timeout;
  readonly #removeCancelListener?: () => void;
  #bodyBytes = 0;
  #reservedBytes = 0;
  #compressedBytes = 0;
  #status = 0;
  #headers: IncomingHttpHeaders = {};
  #encoding?: string;
  #controller?: Dispatcher.DispatchController;
  #decompressor?: Transform;
  #isSettled = false;

  constructor(
    readonly options: HttpSendOptions,
    readonly resolve: (response: HttpResponse) => void,
    readonly reject: (error: Error) => void,
  ) {
    this.#timeoutTimer = setTimeout(() => this.#rejectResponse(createUpstreamTimeoutError()), options.timeoutMs);
    this.#removeCancelListener = options.cancellation?.onCancel(() => this.#rejectResponse(createCancellationError()));
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isSettled) controller.abort(createCancellationError());
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status;
    this.#headers = headers;
    const encoding = headers["content-encoding"]?.toString().toLowerCase();
    this.#encoding = encoding === undefined || IDENTITY_ENCODING_PATTERN.test(encoding) ? undefined : encoding;
    this.#enforceSizeLimit(Number(headers["content-length"] ?? 0));
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.#encoding === undefined) this.#appendChunk(chunk);
    else if (chunk.length > 0) this.#decompressChunk(this.#encoding, chunk);
  }

  onResponseEnd(): void {
    this.#controller = undefined;
    if (this.#decompressor) this.#decompressor.end();
    else this.#resolveResponse();
  }

  onResponseError(_: unknown, error: Error): void {
    this.#controller = undefined;
    // `error.data` holds raw response bytes, which may echo the credential, and errors are logged.
    if (error.name === "HTTPParserError") Reflect.deleteProperty(error, "data");
    this.#rejectResponse(error);
  }

  #decompressChunk(encoding: string, chunk: Buffer): void {
    this.#compressedBytes += chunk.length;
    this.#decompressor ??= createDecompressor(encoding, chunk)
      ?.on("data", (decompressedChunk: Buffer) => this.#appendChunk(decompressedChunk))
      .on("end", () => this.#resolveResponse())
      .on("error", (error) =>
        this.#rejectResponse(
          createBadResponseError("malformedResponse", `its body cannot be decompressed (${error.message}).`),
        ),
      );
    if (!this.#decompressor) {
      const reason = `its Content-Encoding is not supported (requested: ${ACCEPTED_ENCODINGS}).`;
      this.#rejectResponse(createBadResponseError("malformedResponse", reason));
      return;
    }
    // Chunks may arrive faster than they are decompressed, so memory is reserved for them while they are queued.
    if (this.#enforceSizeLimit(this.#compressedBytes) && this.#reserveMemory(chunk.length))
      this.#decompressor.write(chunk, () => this.#releaseMemory(chunk.length));
  }

  #appendChunk(chunk: Buffer): void {
    if (!this.#enforceSizeLimit(this.#bodyBytes + chunk.length) || !this.#reserveMemory(chunk.length)) return;
    this.#bodyBytes += chunk.length;
    this.#chunks.push(chunk);
  }

  /** Rejects the response if `byteCount` cannot be reserved. Returns whether the response is still pending. */
  #reserveMemory(byteCount: number): boolean {
    try {
      this.options.memory?.reserve(byteCount);
      this.#reservedBytes += byteCount;
    } catch (error) {
      this.#rejectResponse(error as Error);
    }
    return !this.#isSettled;
  }

  #releaseMemory(byteCount: number): void {
    if (this.#isSettled) return;
    this.#reservedBytes -= byteCount;
    this.options.memory?.release(byteCount);
  }

  /** Rejects the response if `byteCount` exceeds the size limit. Returns whether the response is still pending. */
  #enforceSizeLimit(byteCount: number): boolean {
    if (byteCount > (this.options.maxBytes ?? MAX_RESPONSE_BYTES)) this.#rejectResponse(new ResponseTooLargeError());
    return !this.#isSettled;
  }

  #resolveResponse(): void {
    if (this.#isSettled) return;
    this.#releaseResources(this.#bodyBytes);
    const body = joinChunks(this.#chunks.splice(0));
    this.resolve({ status: this.#status, headers: this.#headers, body });
  }

  #rejectResponse(error: Error): void {
    if (this.#isSettled) return;
    this.#releaseResources(0);
    this.reject(error);
  }

  /**
   * Releases the timer, the listener, the decompressor and all reserved memory except `retainedBytes`. Aborts the
   * request if it is still open, which also happens on success when a compressed stream ends before the HTTP body does.
   */
  #releaseResources(retainedBytes: number): void {
    this.#releaseMemory(this.#reservedBytes - retainedBytes);
    this.#isSettled = true;
    clearTimeout(this.#timeoutTimer);
    this.#removeCancelListener?.();
    this.#decompressor?.destroy();
    this.#controller?.abort(createCancellationError());
  }
}

export class ResponseTooLargeError extends CallError {
  constructor() {
    const { code, message, data } = createBadResponseError(
      "responseTooLarge",
      "it is larger than 64 MiB. Request less data, with a filter or a smaller page size.",
    );
    super(code, message, data);
  }
}

export function createUpstreamTimeoutError(): CallError {
  const message = "The API did not respond in time (504). Request less data, or try again later.";
  return new CallError("upstreamTimeout", message, { status: 504 });
}
