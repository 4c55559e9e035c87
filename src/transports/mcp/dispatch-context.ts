import type { IncomingHttpHeaders } from "node:http";
import type { RequestContext } from "../../service/pipeline.ts";
import type { Service } from "../../service/service.ts";
import type { ToolListOptions } from "../../service/tool-list.ts";

/** What a transport supplies with each message. */
export interface DispatchContext {
  service: Service;
  /** Holds the authenticated caller and the cancellation. */
  requestContext: RequestContext;
  toolListOptions: ToolListOptions;
  /** The protocol version from the MCP-Protocol-Version header or, on stdio, from `initialize`. */
  negotiatedVersion?: string;
  /** The HTTP request headers. Absent on stdio. */
  headers?: IncomingHttpHeaders;
  /** Whether the `initialize` of this stdio client named a client that rejects dotted tool names. */
  isUnderscoreClient?: boolean;
  /** Whether the transport can send `notifications/tools/list_changed`. */
  canNotifyListChanged?: boolean;
  /** Sends a JSON-RPC notification before the response. Absent if the client cannot receive one. */
  sendNotification?(notification: string): void;
}
