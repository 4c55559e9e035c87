import type { IncomingMessage, ServerResponse } from "node:http";
import type { Service } from "../../service/service.ts";

/**
 * Serves one route. `queryString` has no leading "?".
 * If the handler throws a CallError, the router sends it with the status in its `data`.
 */
export type RouteHandler = (
  service: Service,
  request: IncomingMessage,
  response: ServerResponse,
  queryString: string,
) => void | Promise<void>;
