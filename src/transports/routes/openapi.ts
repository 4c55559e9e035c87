import { sendJson } from "../../core/http-body.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { buildSubsetSpec } from "../../openapi/subset-spec.ts";
import { createRequestContext } from "../http/request-context.ts";
import type { RouteHandler } from "../http/route-handler.ts";

/** Serves `GET /mcp/openapi.json`: the spec, reduced to the operations and parameters that the caller may use. */
export const serveOpenApiSpec: RouteHandler = async (service, request, response, queryString) => {
  const { caller } = await createRequestContext(service, request, response, "http", () => [
    { method: "GET /mcp/openapi.json" },
  ]);
  const profileName = new URLSearchParams(queryString).get("profile");
  const { spec, endpoints } = service.profiles.resolveApi(caller, profileName, "?profile=NAME").catalog;
  const allowedOperations = endpoints
    .filter(({ name }) => isToolAllowed(caller, name))
    .map(({ operation, inputs }) => ({ ...operation, parameters: inputs.map(({ parameter }) => parameter) }));
  sendJson(response, 200, JSON.stringify(buildSubsetSpec(spec, allowedOperations)));
};
