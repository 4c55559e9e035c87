import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { assertToolAllowed } from "../../core/permissions.ts";
import type { Catalog } from "../../namespaces/endpoint.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { authorizeExpansion } from "./expansion.ts";

/**
 * Throws unless every operation to which the API could route `request.path` is a tool that `caller` may use, and
 * `request` expands only allowed relations. It is the last check before a request is sent, so it covers requests built
 * from arguments, cursors and redirects alike.
 */
export function authorizeRequest(caller: Caller, request: ApiRequest, catalog: Catalog): void {
  for (const route of catalog.routeMatcher.matchPathVariants(request.path)) {
    if (!route.endpoint) {
      const message = `The call would request GET ${route.template}, which is not exposed as a tool.`;
      throw new CallError("operationNotExposed", message);
    }
    assertToolAllowed(caller, route.endpoint.name);
  }
  authorizeExpansion(caller, request, catalog);
}
