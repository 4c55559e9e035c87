/** Rejects requests beyond `limits.callsAtOnce` immediately, because a queue would make every caller slow. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { CallError } from "../../core/errors.ts";
import type { Service } from "../../service/service.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";

/** The share of `limits.callsAtOnce` that any request can use. The rest is reserved for verified tokens. */
const UNRESERVED_CAPACITY_RATIO = 0.75;
export const SLOW_CLIENT_TIMEOUT_MS = 30_000;

/** Counts `request` as in flight until `response` closes. If there is no capacity, records and throws a 503 error. */
export function admitRequest(service: Service, request: IncomingMessage, response: ServerResponse): void {
  const { metrics } = service.recorder;
  if (!hasCapacity(service, request)) throw shedRequest(service);
  metrics.inFlightRequestCount++;
  onResponseClosed(request, response, () => metrics.inFlightRequestCount--);
}

/**
 * Destroys an ended `response` that has unsent bytes if the client then reads nothing for `SLOW_CLIENT_TIMEOUT_MS`.
 * Otherwise a client that stops reading would keep the response in memory indefinitely.
 */
export function setSlowClientTimeout(response: ServerResponse): void {
  if (response.writableEnded && !response.writableFinished)
    response.setTimeout(SLOW_CLIENT_TIMEOUT_MS, () => response.destroy());
}

function hasCapacity({ settings, recorder, access }: Service, request: IncomingMessage): boolean {
  const { inFlightRequestCount } = recorder.metrics;
  const { callsAtOnce } = settings.limits;
  if (inFlightRequestCount < callsAtOnce * UNRESERVED_CAPACITY_RATIO) return true;
  return inFlightRequestCount < callsAtOnce && access.isKnownCaller(request.headers);
}

/** Records one shed request, and returns the error to send for it. */
function shedRequest({ settings, recorder }: Service): CallError {
  const message = `The server has too many requests in flight (503): limits.callsAtOnce is ${settings.limits.callsAtOnce}. Retry after 1 s.`;
  const error = new CallError("serverOverloaded", message, { status: 503, retryAfterSeconds: 1 });
  recorder.metrics.shedRequestCount++;
  // The body is never read, so the JSON-RPC method is unknown. The audit log stores that as the method "unread".
  recorder.record(createCallEvent({ transport: "http" }, "unread", { error }));
  return error;
}

/** Calls `listener` once, when `response` has been sent or the client has disconnected. */
function onResponseClosed(request: IncomingMessage, response: ServerResponse, listener: () => void): void {
  if (response.socket) {
    response.on("close", listener);
    return;
  }
  // The response to a pipelined request has no socket yet, and never emits "close" if the client disconnects first.
  const handleClose = (): void => {
    request.socket.off("close", handleClose);
    response.off("close", handleClose);
    listener();
  };
  request.socket.setMaxListeners(0).on("close", handleClose);
  response.on("close", handleClose);
}
