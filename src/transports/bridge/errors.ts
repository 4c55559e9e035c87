/** Converts a failure between the bridge and the remote server to a JSON-RPC error that says what to fix. */
import { CallError } from "../../core/errors.ts";
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { truncateText } from "../../core/text/words.ts";
import { JSON_RPC_SERVER_ERROR, JsonRpcError, parseJsonRpcMessage } from "../mcp/jsonrpc.ts";
import type { BridgeHttpResponse } from "./http-client.ts";
import type { RemoteServerConfig } from "./remote-config.ts";

const UNTRUSTED_CERTIFICATE_HINT =
  "Its certificate is not trusted. For a private CA, set NODE_EXTRA_CA_CERTS to its PEM file.";
const UNREACHABLE_SERVER_HINT = "Check that the server is running, and check the --remote URL.";
const TIMEOUT_ERROR_CODES = new Set([
  "ETIMEDOUT",
  "UND_ERR_CONNECT_TIMEOUT",
  "UND_ERR_HEADERS_TIMEOUT",
  "UND_ERR_BODY_TIMEOUT",
]);

/** Creates the error for a request that got no complete HTTP response: status 504 for a timeout, and 502 otherwise. */
export function createBridgeConnectionError(error: Error, { url }: RemoteServerConfig): JsonRpcError {
  // The connector throws a CallError only for a rejected certificate, with the TLS error as its cause.
  const isCertificateError = error instanceof CallError;
  const systemError = (isCertificateError ? error.cause : error) as NodeJS.ErrnoException | undefined;
  const reason = String(systemError?.code ?? error.message);
  const status = TIMEOUT_ERROR_CODES.has(reason) ? 504 : 502;
  const hint = isCertificateError ? UNTRUSTED_CERTIFICATE_HINT : UNREACHABLE_SERVER_HINT;
  const message = `The Vitrine server at ${url.host} could not be reached, or its response was interrupted (${status}): ${reason}. ${hint}`;
  return new JsonRpcError(JSON_RPC_SERVER_ERROR, message, status, { status });
}

/**
 * Creates the error for an HTTP `response` that cannot be forwarded, reusing the JSON-RPC error in its body if there
 * is one. A stdio client sees no HTTP status, so the message explains the status.
 */
export function createBridgeResponseError(
  response: BridgeHttpResponse,
  remoteConfig: RemoteServerConfig,
): JsonRpcError {
  const { status, headers, body } = response;
  const retryAfterSeconds = Number(headers["retry-after"]) || undefined;
  const defaultData = { status: status < 400 ? 502 : status, retryAfterSeconds };
  const { code = JSON_RPC_SERVER_ERROR, message: serverMessage, data = defaultData } = parseErrorBody(body);

  let hint = "";
  if (status === 401) hint = remoteConfig.unauthorizedHint;
  else if (serverMessage === undefined) hint = getStatusHint(status, headers.location);
  const problem =
    serverMessage ??
    `The Vitrine server at ${remoteConfig.url.host} responded with status ${status} and no MCP message.`;
  return new JsonRpcError(Number(code), `${problem} ${hint}`.trim(), status, data);
}

/** Returns the JSON-RPC error object in `body`, or only a `message` for a tool result, or else an empty object. */
function parseErrorBody(body: Buffer): JsonObject {
  const rpcResponse = parseJsonRpcMessage(body);
  const { error, result }: JsonObject = isObject(rpcResponse) ? rpcResponse : {};
  if (isObject(error) && Number.isInteger(error.code) && typeof error.message === "string") return error;
  // With the setting `errors: result`, the message of a 401 is in a tool result.
  const [firstContent] = isObject(result) && Array.isArray(result.content) ? result.content : [];
  return isObject(firstContent) ? { message: firstContent.text } : {};
}

function getStatusHint(status: number, locationHeader: unknown): string {
  if (status >= 300 && status < 400) {
    // The query and the fragment are removed, because they may contain a token.
    const targetUrl = truncateText(String(locationHeader).replace(/[?#].*/s, ""), 200);
    return `It redirects to ${targetUrl}, and the bridge follows no redirect, to protect the key. If that is the server, pass that URL to --remote.`;
  }
  if (status === 429 || status >= 500)
    return "The server or a proxy in front of it is down or overloaded. Retry later.";
  return "Check the --remote URL, which usually ends in /mcp, and any proxy in front of the server.";
}
