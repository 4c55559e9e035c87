/** Batches spans, and sends them with OpenTelemetry's OTLP transport, which applies the `OTEL_EXPORTER_OTLP_*` variables. */
import { convertLegacyHttpOptions, createOtlpHttpExportDelegate } from "@opentelemetry/otlp-exporter-base/node-http";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import type { Logger } from "pino";
import type { TraceSpan } from "../../core/trace-span.ts";
import { VERSION } from "../../package.ts";
import { startServerSpan } from "./span.ts";

export interface Tracer {
  /** Starts the span of a call. Returns `undefined` if the caller's `traceparent` is not sampled. */
  startCallSpan(traceparent: string | undefined): TraceSpan | undefined;
  /** Sends the remaining spans. */
  close(): Promise<void>;
}

/** The JSON of several spans, each after a comma. */
interface SpanBatch {
  bytes: Buffer;
  spanCount: number;
}

/** About a thousand spans. The text of a span is bounded by the lengths of tool, profile and host names. */
const BATCH_BYTES = 512 * 1024;
const MAX_UTF8_BYTES_PER_CHAR = 3;
const REQUEST_SUFFIX = Buffer.from("]}]}]}");
const FLUSH_INTERVAL_MS = 1000;
/** Includes retries. It is short, because the process waits for the last export before it exits. */
const EXPORT_TIMEOUT_MS = 3000;
/** A batch is dropped while this many are being sent, which bounds the memory that a slow collector costs. */
const MAX_CONCURRENT_EXPORTS = 16;

/** Creates a tracer for the OTLP/HTTP collector at the base URL `endpoint`. A failed export never fails a call. */
export function createTracer(endpoint: string, log: Logger): Tracer {
  const url = new URL(endpoint);
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/?$/, "/v1/traces");
  const requestPrefix = `{"resourceSpans":[{"resource":${serializeResource()},"scopeSpans":[{"scope":{"name":"vitrine"},"spans":[`;
  const options = { url: url.href, timeoutMillis: EXPORT_TIMEOUT_MS, concurrencyLimit: MAX_CONCURRENT_EXPORTS };
  const exporter = createOtlpHttpExportDelegate<SpanBatch, object>(
    convertLegacyHttpOptions(options, "TRACES", "v1/traces", { "Content-Type": "application/json" }),
    {
      serializeRequest: ({ bytes }) => Buffer.concat([Buffer.from(requestPrefix), bytes.subarray(1), REQUEST_SUFFIX]),
      deserializeResponse: () => ({}),
    },
    "otlp_http_span_exporter",
    { name: "span", countItems: ({ spanCount }) => spanCount },
    undefined,
  );
  // Spans are encoded at once, because the garbage collector would copy their strings until the batch is sent.
  let buffer = Buffer.allocUnsafe(BATCH_BYTES);
  let byteCount = 0;
  let spanCount = 0;
  let isFailing = false;

  function flushBatch(): void {
    if (spanCount === 0) return;
    exporter.export({ bytes: buffer.subarray(0, byteCount), spanCount }, ({ error }) => {
      if (error && !isFailing) log.warn(`Spans cannot be sent to ${url.host}, so they are dropped: ${error.message}`);
      isFailing = error !== undefined;
    });
    buffer = Buffer.allocUnsafe(BATCH_BYTES);
    byteCount = 0;
    spanCount = 0;
  }

  function exportSpan(spanJson: string): void {
    if (byteCount + spanJson.length * MAX_UTF8_BYTES_PER_CHAR >= BATCH_BYTES) flushBatch();
    byteCount += buffer.write(`,${spanJson}`, byteCount);
    spanCount++;
  }

  const flushTimer = setInterval(flushBatch, FLUSH_INTERVAL_MS).unref();
  return {
    startCallSpan: (traceparent) => startServerSpan(traceparent, exportSpan),
    close() {
      clearInterval(flushTimer);
      flushBatch();
      return exporter.shutdown();
    },
  };
}

/** Serializes the OTLP resource. `OTEL_SERVICE_NAME` and `OTEL_RESOURCE_ATTRIBUTES` override its attributes. */
function serializeResource(): string {
  const { attributes } = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "vitrine", "service.version": VERSION }))
    .merge(detectResources({ detectors: [envDetector] }));
  const keyValues = Object.entries(attributes).map(([key, value]) => ({ key, value: { stringValue: String(value) } }));
  return JSON.stringify({ attributes: keyValues });
}
