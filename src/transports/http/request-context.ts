import type { IncomingMessage, ServerResponse } from "node:http";
import { Cancellation } from "../../core/cancellation.ts";
import { toCallError } from "../../core/errors.ts";
import { CallerDeniedError } from "../../core/permissions.ts";
import type { RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import { type CallEvent, createCallEvent, type Transport } from "../../telemetry/call-event.ts";

/** What the audit log records about a call that was rejected before it could run. */
export type CallAttempt = Pick<CallEvent, "method" | "tool" | "arguments">;

/**
 * Authenticates the caller of `request`, and returns a context that is cancelled if the client disconnects.
 * If authentication fails, records one audit event for each item of `getCallAttempts()` and throws a CallError.
 */
export async function createRequestContext(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  transport: Transport,
  getCallAttempts: () => CallAttempt[],
): Promise<RequestContext> {
  const startedAt = performance.now();
  const cancellation = new Cancellation();
  response.on("close", () => {
    if (!response.writableEnded) cancellation.cancel();
  });
  try {
    const caller = await service.access.identifyCaller(request.headers);
    return {
      transport,
      caller,
      cancellation,
      getBaseUrl: () => service.settings.server.publicUrl ?? inferBaseUrl(request),
    };
  } catch (cause) {
    const error = toCallError(cause);
    const caller = error instanceof CallerDeniedError ? error.caller : undefined;
    for (const { method, tool, arguments: args } of getCallAttempts()) {
      // An argument may repeat the token. Without `caller` the token cannot be redacted, so the arguments are omitted.
      const details = { tool, arguments: caller ? args : undefined, error, startedAt };
      service.recorder.record(createCallEvent({ transport, caller }, method, details));
    }
    throw error;
  }
}

/** Returns the URL at which `request` reached this server, with the path of a mount point or of a proxy's prefix. */
function inferBaseUrl({ headers, socket, baseUrl = "" }: IncomingMessage & { baseUrl?: string }): string {
  const scheme = "encrypted" in socket ? "https" : "http";
  const [proxyPrefix] = /^(\/[\w.~%-]+)*/.exec(String(headers["x-forwarded-prefix"] ?? "")) ?? [""];
  return `${scheme}://${headers.host}${proxyPrefix}${baseUrl}`;
}
