/**
 * `GET /metrics` in the Prometheus text format. The output contains no caller's name or data.
 *
 * Calls update only the plain numbers in telemetry/metrics.ts. Each scrape copies them into new prom-client
 * instruments, so the library adds nothing to start-up or to a call.
 */
import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { computeSha256, getRequestToken } from "../../access/authentication/principal.ts";
import { sendJsonRpcError } from "../../core/http-body.ts";
import type { Service } from "../../service/service.ts";
import type { ServerSettings } from "../../settings/file.ts";
import { isLoopback } from "../../settings/network-validation.ts";
import { DURATION_BUCKETS_SECONDS, type Metrics } from "../../telemetry/metrics.ts";
import type { RouteHandler } from "../http/route-handler.ts";

const CALL_DURATION_METRIC = { name: "vitrine_call_duration_seconds", help: "Duration of calls, in seconds." };

const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

export const serveMetrics: RouteHandler = async (service, request, response) => {
  const { server } = service.settings;
  if (server.metricsToken) {
    if (!hasToken(request, server.metricsToken)) {
      response.setHeader("www-authenticate", 'Bearer realm="metrics"');
      return sendJsonRpcError(response, 401, "/metrics requires the value of server.metricsToken as a bearer token.");
    }
  } else if (!isDirectLoopbackRequest(request, server)) {
    const message = "/metrics accepts only direct loopback requests. To allow others, set server.metricsToken.";
    return sendJsonRpcError(response, 403, message);
  }
  const body = await Registry.merge([buildServiceRegistry(service), processRegistry]).metrics();
  response.writeHead(200, { "content-type": processRegistry.contentType, "cache-control": "no-store" }).end(body);
};

/** Compares the token of `request` with `expectedToken` in constant time. Hashing gives both the same length. */
function hasToken(request: IncomingMessage, expectedToken: string): boolean {
  const actualHash = computeSha256(getRequestToken(request.headers) ?? "");
  return timingSafeEqual(Buffer.from(actualHash), Buffer.from(computeSha256(expectedToken)));
}

/**
 * Returns whether a request comes from this machine and not through a reverse proxy. A local proxy also connects
 * from loopback and may add no header, so `host` and `publicUrl` must describe a loopback-only server too.
 */
function isDirectLoopbackRequest({ headers, socket }: IncomingMessage, { host, publicUrl }: ServerSettings): boolean {
  const isProxied = headers.forwarded !== undefined || headers["x-forwarded-for"] !== undefined;
  // "::ffff:" is the prefix of an IPv4-mapped IPv6 address.
  const remoteAddress = socket.remoteAddress?.replace("::ffff:", "") ?? "";
  return isLoopback(host) && !publicUrl && !isProxied && isLoopback(remoteAddress);
}

/** Builds a registry that holds the current value of each of Vitrine's own metrics. */
function buildServiceRegistry({ recorder: { metrics }, memoryPool }: Service): Registry {
  const registry = new Registry();
  const addCounter = (name: string, help: string, labelNames: string[] = []): Counter =>
    new Counter({ name, help, labelNames, registers: [registry] });
  const addGauge = (name: string, help: string): Gauge => new Gauge({ name, help, registers: [registry] });

  const callCounter = addCounter("vitrine_calls_total", "Calls, tool listings and rejections.", ["tool", "outcome"]);
  for (const [tool, countsByOutcome] of metrics.callCountsByTool)
    for (const [outcome, count] of countsByOutcome) callCounter.inc({ tool, outcome }, count);

  registry.registerMetric(new CallDurationHistogram(metrics));

  const requestCounter = addCounter("vitrine_api_requests_total", "Requests that calls made to the API.", ["status"]);
  for (const [status, count] of metrics.apiRequestCountByStatus)
    requestCounter.inc({ status: status || "none" }, count);

  addCounter("vitrine_result_bytes_total", "Total size of all results, in bytes.").inc(metrics.totalResultBytes);
  addGauge("vitrine_requests_in_hand", "HTTP requests that count against limits.callsAtOnce.").set(
    metrics.inFlightRequestCount,
  );
  addCounter("vitrine_requests_shed_total", "HTTP requests rejected by load shedding.").inc(metrics.shedRequestCount);
  addGauge("vitrine_reply_bytes_in_hand", "Bytes of API responses that count against limits.inFlightMb.").set(
    memoryPool.reservedBytes,
  );
  return registry;
}

/**
 * A histogram that reports the bucket counts of a `Metrics` object. prom-client accepts only single observations and
 * cannot load totals, so this class overrides the method that a `Registry` calls to read a histogram.
 */
class CallDurationHistogram extends Histogram {
  readonly #metrics: Metrics;

  constructor(metrics: Metrics) {
    super({ ...CALL_DURATION_METRIC, registers: [] });
    this.#metrics = metrics;
  }

  /** prom-client's type declarations omit this method. metrics.integration.test.ts fails if it is no longer called. */
  async getForPromString(): Promise<object> {
    const { name } = CALL_DURATION_METRIC;
    let cumulativeCount = 0;
    const bucketSamples = this.#metrics.durationBucketCounts.map((count, index) => {
      cumulativeCount += count;
      const upperBound = DURATION_BUCKETS_SECONDS[index] ?? "+Inf";
      return { metricName: `${name}_bucket`, labels: { le: upperBound }, value: cumulativeCount };
    });
    const values = [
      ...bucketSamples,
      { metricName: `${name}_sum`, value: this.#metrics.totalDurationSeconds },
      { metricName: `${name}_count`, value: cumulativeCount },
    ];
    return { ...CALL_DURATION_METRIC, type: "histogram", values };
  }
}
