/** Handles the methods that describe the server: `initialize`, `server/discover` and `tools/list`. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { APP_EXTENSION_NAME, APP_MEDIA_TYPE } from "../../core/mcp-meta.ts";
import { listTools } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import { buildToolList } from "../../service/tool-list.ts";
import { supportsApps } from "./app.ts";
import { hasUnderscoreClientHeaders, hasUnderscoreClientInfo } from "./client-names.ts";
import type { DispatchContext } from "./dispatch-context.ts";
import { buildMcpInstructions } from "./instructions.ts";
import type { JsonRpcResponse } from "./jsonrpc.ts";
import { CLIENT_CAPABILITIES_META_KEY, negotiateProtocolVersion, SUPPORTED_MCP_VERSIONS } from "./protocol-versions.ts";
import {
  buildCacheableResultResponse,
  buildJsonRpcResultResponse,
  buildToolListResponse,
  type JsonRpcRequestInfo,
  MCP_SERVER_INFO,
} from "./responses.ts";

export function handleToolList(
  params: JsonObject,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): JsonRpcResponse {
  const { service, requestContext, toolListOptions, headers } = context;
  const needsUnderscores =
    toolListOptions.names === "auto" &&
    (context.isUnderscoreClient || hasUnderscoreClientInfo(params) || (headers && hasUnderscoreClientHeaders(headers)));
  const names = needsUnderscores ? "underscore" : toolListOptions.names;
  const toolList = listTools(service, requestContext, { ...toolListOptions, names });
  const hasFullSchemas = isObject(params._meta) && params._meta["vitrine/fullSchemas"] === true;
  return buildToolListResponse(requestInfo, toolList.toJsonChunks(hasFullSchemas));
}

export function handleInitialize(
  params: JsonObject,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): JsonRpcResponse {
  return buildJsonRpcResultResponse(requestInfo, {
    protocolVersion: negotiateProtocolVersion(params.protocolVersion),
    serverInfo: MCP_SERVER_INFO,
    capabilities: buildCapabilities(context.service, params.capabilities, {
      listChanged: context.canNotifyListChanged,
    }),
    instructions: buildCallerInstructions(context),
  });
}

/** Handles `server/discover`, which replaces `initialize` in the stateless protocol version. */
export function handleDiscover(
  params: JsonObject,
  requestInfo: JsonRpcRequestInfo,
  context: DispatchContext,
): JsonRpcResponse {
  const clientCapabilities = isObject(params._meta) && params._meta[CLIENT_CAPABILITIES_META_KEY];
  return buildCacheableResultResponse(requestInfo, {
    supportedVersions: SUPPORTED_MCP_VERSIONS,
    capabilities: buildCapabilities(context.service, clientCapabilities, { listChanged: false }),
    instructions: buildCallerInstructions(context),
  });
}

function buildCapabilities(
  service: Service,
  clientCapabilities: unknown,
  { listChanged }: { listChanged?: boolean },
): object {
  const tools = listChanged ? { listChanged } : {};
  if (supportsApps(clientCapabilities))
    return { tools, resources: {}, extensions: { [APP_EXTENSION_NAME]: { mimeTypes: [APP_MEDIA_TYPE] } } };
  return supportsResources(service) ? { tools, resources: {} } : { tools };
}

/** Builds the server's instructions, which mention only the tools that the caller may use. */
function buildCallerInstructions({ service, requestContext, toolListOptions }: DispatchContext): string {
  return buildMcpInstructions(buildToolList(service, requestContext.caller, toolListOptions).tools);
}

/** Returns whether there are resources besides the App: the URIs that start with one of `allowPrefixes`. */
export function supportsResources({ settings }: Service): boolean {
  return settings.allowPrefixes.length > 0;
}
