/** Serves MCP over standard input and output. stdio-transport.ts does the framing. */
import { toCallError } from "../../core/errors.ts";
import { isObject } from "../../core/json/lossless.ts";
import type { ReloadableService } from "../../service/reloadable-service.ts";
import { hasUnderscoreClientInfo } from "./client-names.ts";
import { dispatchMcpMessage } from "./dispatch.ts";
import { negotiateProtocolVersion } from "./protocol-versions.ts";
import { buildRejectionResponse } from "./rejection.ts";
import { toJsonRpcError } from "./responses.ts";
import type { InboundStdioMessage, StdioLine } from "./stdio-transport.ts";

const TOOL_LIST_CHANGED_NOTIFICATION = '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}';

/** Returns the message handler for one stdio client. The handler resolves to the response line, if one is due. */
export function createStdioDispatcher(
  reloadableService: ReloadableService,
  sendNotification: (line: StdioLine) => void,
): (inboundMessage: InboundStdioMessage) => Promise<StdioLine | undefined> {
  let handshakeVersion: string | undefined;
  let isUnderscoreClient = false;
  // A stateless client accepts no unsolicited notification. It lists the tools again when their `ttlMs` has passed.
  reloadableService.onChange = () => {
    if (handshakeVersion) sendNotification(TOOL_LIST_CHANGED_NOTIFICATION);
  };
  return ({ message, cancellation }) => {
    if (isObject(message) && message.method === "initialize" && isObject(message.params)) {
      handshakeVersion = negotiateProtocolVersion(message.params.protocolVersion);
      isUnderscoreClient = hasUnderscoreClientInfo(message.params);
    }
    // Copied now, because a later `initialize` can change `handshakeVersion` while this message is waiting.
    const negotiatedVersion = handshakeVersion;
    return reloadableService.withService(async (service) => {
      try {
        const caller = await service.access.getLocalCaller();
        const response = await dispatchMcpMessage(message, {
          service,
          requestContext: { transport: "stdio", caller, cancellation },
          toolListOptions: service.settings.tools,
          negotiatedVersion,
          isUnderscoreClient,
          sendNotification,
          canNotifyListChanged: true,
        });
        return response?.body;
      } catch (error) {
        const isNotification = isObject(message) && !("id" in message);
        if (isNotification) return undefined;
        return buildRejectionResponse(message, negotiatedVersion, toJsonRpcError(toCallError(error))).body;
      }
    });
  };
}
