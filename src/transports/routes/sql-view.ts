/** The routes of the console's SQL view: `GET /api/history-key` and `GET /api/tables`. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { deriveHistoryKey, loadHistorySecret } from "../../access/history-key.ts";
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { sendJson } from "../../core/http-body.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { Service } from "../../service/service.ts";
import { listCallerTables } from "../../service/stored-tables.ts";
import { createCallEvent } from "../../telemetry/call-event.ts";
import type { ConsoleStoredTable } from "../../ui/console/page-config.ts";
import { createRequestContext } from "../http/request-context.ts";
import type { RouteHandler } from "../http/route-handler.ts";

const historySecrets = new WeakMap<Service, string>();

export const serveHistoryKey: RouteHandler = async (service, request, response) => {
  const caller = await authenticateRequest(service, request, response, "history/key");
  const secret = historySecrets.get(service) ?? (await loadHistorySecret(service.settings, service.recorder.log));
  historySecrets.set(service, secret);
  sendJson(response, 200, JSON.stringify({ key: deriveHistoryKey(service.settings, secret, caller) }));
};

export const serveStoredTables: RouteHandler = async (service, request, response) => {
  const caller = await authenticateRequest(service, request, response, "tables/list");
  const tables: ConsoleStoredTable[] = await listCallerTables(service, caller);
  sendJson(response, 200, stringifyLosslessJson({ tables }));
};

/** Authenticates `request`, allows it `limits.callsPerMinute` times for each caller, and audits it as `method`. */
async function authenticateRequest(
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  method: string,
): Promise<Caller> {
  const context = await createRequestContext(service, request, response, "http", () => [{ method }]);
  const { callsPerMinute } = service.settings.limits;
  const limit = service.access.rateLimiter.throttleEvent(`${method}:${context.caller.accounts.at(-1)}`, callsPerMinute);
  if (limit) {
    const retryAfterSeconds = Math.ceil(limit.retryAfterMs / 1000);
    const message = `The limit of ${callsPerMinute} ${method} requests a minute is reached (429). Try again in ${retryAfterSeconds} s.`;
    throw new CallError("rateLimited", message, { status: 429, retryAfterSeconds });
  }
  service.recorder.record(createCallEvent(context, method));
  return context.caller;
}
