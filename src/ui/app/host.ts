/** The App's side of the MCP Apps protocol: JSON-RPC 2.0 over `postMessage`, with the host in the parent frame. */
import type { UiJsonObject } from "../components/json.ts";

const APP_PROTOCOL_VERSION = "2026-01-26";
const JSON_RPC_METHOD_NOT_FOUND = -32601;

export interface HostContext {
  theme?: "light" | "dark";
  styles?: { variables?: Record<string, string | undefined> };
  containerDimensions?: { height?: number; maxHeight?: number };
  toolInfo?: { tool?: { name?: string } };
}

export interface HostInfo {
  hostCapabilities: { serverTools?: object; openLinks?: object; downloadFile?: object };
  hostContext?: HostContext;
}

/** Maps the method of a notification or request from the host to its handler. A request gets an empty result. */
export type HostMessageHandlers = Record<string, (params: never) => unknown>;

interface HostMessage {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string };
}

const pendingRequests = new Map<HostMessage["id"], (response: HostMessage) => void>();
let lastRequestId = 0;

function postToHost(message: UiJsonObject): void {
  // A sandboxed frame does not know its host's origin.
  parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
}

export function notifyHost(method: string, params: UiJsonObject = {}): void {
  postToHost({ method, params });
}

export function requestHost<Result>(method: string, params: UiJsonObject): Promise<Result> {
  const id = ++lastRequestId;
  return new Promise((resolve, reject) => {
    pendingRequests.set(id, ({ result, error }) =>
      error ? reject(new Error(error.message)) : resolve(result as Result),
    );
    postToHost({ id, method, params });
  });
}

/** Starts to pass the host's messages to `handlers`, and sends `ui/initialize`. */
export function connectToHost(handlers: HostMessageHandlers): Promise<HostInfo> {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params = {} }: HostMessage = data;
    if (method === undefined) {
      pendingRequests.get(id)?.(data);
      pendingRequests.delete(id);
      return;
    }
    const isKnown = Object.hasOwn(handlers, method);
    if (isKnown) handlers[method]?.(params as never);
    const error = { code: JSON_RPC_METHOD_NOT_FOUND, message: `There is no method "${method}".` };
    if (id !== undefined) postToHost(isKnown ? { id, result: {} } : { id, error });
  });
  return requestHost("ui/initialize", {
    appInfo: { name: "vitrine", version: document.documentElement.dataset.version },
    appCapabilities: {},
    protocolVersion: APP_PROTOCOL_VERSION,
  });
}

/** Applies the theme, style variables and height limit in `context`, which may have only the values that changed. */
export function applyHostContext({ theme, styles, containerDimensions }: HostContext): void {
  const { dataset, style } = document.documentElement;
  if (theme) dataset.theme = theme;
  for (const [name, value] of Object.entries(styles?.variables ?? {}))
    if (/^--(color-|font-sans$)/.test(name)) style.setProperty(name, value ?? null);
  const maxHeight = containerDimensions?.height ?? containerDimensions?.maxHeight;
  if (containerDimensions) style.setProperty("--host-height", maxHeight ? `${maxHeight}px` : null);
}
