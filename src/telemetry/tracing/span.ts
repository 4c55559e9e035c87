/**
 * Spans that serialize themselves as OTLP JSON. The OpenTelemetry SDK's spans and serializer cost about 17 µs a span,
 * which would add a third to the CPU time of a small call.
 */
import { randomBytes } from "node:crypto";
import type { SpanAttributes, TraceSpan } from "../../core/trace-span.ts";

/** The values of OTLP's `SpanKind`. */
const OTLP_SPAN_KIND = { internal: 1, server: 2, client: 3 };
const OTLP_ERROR_STATUS = ',"status":{"code":2}';
const RANDOM_POOL_BYTES = 8192;

let randomHexPool = "";
let randomHexIndex = 0;

interface TraceContext {
  traceId: string;
  /** Converts a `performance.now()` value to Unix time. It is taken for each trace, because the clocks drift apart. */
  epochOffsetMs: number;
  exportSpan(spanJson: string): void;
}

export class OtlpSpan implements TraceSpan {
  readonly #trace: TraceContext;
  readonly #kind: number;
  readonly #parentSpanId: string | undefined;
  readonly #spanId = generateHexId(16);
  readonly #startedAt = performance.now();

  constructor(trace: TraceContext, kind: keyof typeof OTLP_SPAN_KIND, parentSpanId: string | undefined) {
    this.#trace = trace;
    this.#kind = OTLP_SPAN_KIND[kind];
    this.#parentSpanId = parentSpanId;
  }

  get traceparent(): string {
    return `00-${this.#trace.traceId}-${this.#spanId}-01`;
  }

  startChild(kind: "internal" | "client"): TraceSpan {
    return new OtlpSpan(this.#trace, kind, this.#spanId);
  }

  end(name: string, attributes: SpanAttributes = {}, errorType?: string): void {
    const { traceId, epochOffsetMs, exportSpan } = this.#trace;
    const parentField = this.#parentSpanId ? `"parentSpanId":"${this.#parentSpanId}",` : "";
    const startMicroseconds = Math.round((epochOffsetMs + this.#startedAt) * 1000);
    const endMicroseconds = Math.round((epochOffsetMs + performance.now()) * 1000);
    const attributesJson = serializeAttributes(errorType ? { ...attributes, "error.type": errorType } : attributes);
    exportSpan(
      `{"traceId":"${traceId}","spanId":"${this.#spanId}",${parentField}"name":${JSON.stringify(name)},"kind":${this.#kind},"startTimeUnixNano":"${startMicroseconds}000","endTimeUnixNano":"${endMicroseconds}000","attributes":${attributesJson}${errorType ? OTLP_ERROR_STATUS : ""}}`,
    );
  }
}

/**
 * Starts the span of a call, under the valid header `traceparent` or else in a new trace.
 * Returns `undefined` if `traceparent` states that the caller does not sample this trace.
 */
export function startServerSpan(
  traceparent: string | undefined,
  exportSpan: TraceContext["exportSpan"],
): TraceSpan | undefined {
  const [, traceId = generateHexId(32), parentSpanId, flags = "01"] = traceparent?.split("-") ?? [];
  if ((Number.parseInt(flags, 16) & 1) === 0) return undefined;
  return new OtlpSpan({ traceId, epochOffsetMs: Date.now() - performance.now(), exportSpan }, "server", parentSpanId);
}

/** Serializes `attributes` as an array of OTLP's `KeyValue`. A key must need no escaping, and a number must be an integer. */
function serializeAttributes(attributes: SpanAttributes): string {
  let json = "";
  for (const key in attributes) {
    const value = attributes[key];
    if (value === undefined) continue;
    const valueJson = typeof value === "number" ? `"intValue":${value}` : `"stringValue":${JSON.stringify(value)}`;
    json += `${json ? "," : ""}{"key":"${key}","value":{${valueJson}}}`;
  }
  return `[${json}]`;
}

/** Returns `length` random hexadecimal digits. They come from a pool, because one `randomBytes` call costs more than a span. */
function generateHexId(length: number): string {
  if (randomHexIndex + length > randomHexPool.length) {
    randomHexPool = randomBytes(RANDOM_POOL_BYTES).toString("hex");
    randomHexIndex = 0;
  }
  randomHexIndex += length;
  return randomHexPool.slice(randomHexIndex - length, randomHexIndex);
}
