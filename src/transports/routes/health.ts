/** The liveness and readiness probes for a load balancer. */
import { sendJson } from "../../core/http-body.ts";
import type { RouteHandler } from "../http/route-handler.ts";

/** Serves `GET /health`, which succeeds for as long as the process runs. */
export const serveHealth: RouteHandler = (_service, _request, response) => sendJson(response, 200, '{"status":"ok"}');

/**
 * Serves `GET /ready`, which fails while the store or the audit log is unavailable. It does not check the API:
 * an API outage would then take every replica out of rotation, and callers would get no error message.
 */
export const serveReadiness: RouteHandler = ({ access, recorder }, _request, response) => {
  const failingComponents: string[] = [];
  if (!access.isReady()) failingComponents.push("store");
  if (!recorder.isReady()) failingComponents.push("audit");
  if (failingComponents.length === 0) sendJson(response, 200, '{"status":"ready"}');
  else sendJson(response, 503, JSON.stringify({ status: "unavailable", failing: failingComponents }));
};
