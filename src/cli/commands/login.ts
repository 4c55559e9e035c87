import { Cancellation } from "../../core/cancellation.ts";
import { CallError, SetupError } from "../../core/errors.ts";
import { escapeControlCharacters } from "../../core/text/words.ts";
import { StdioBridge } from "../../transports/bridge/bridge.ts";
import { createBridgeConnectionError } from "../../transports/bridge/errors.ts";
import {
  buildRemoteHeaders,
  parseRemoteUrl,
  type RemoteServerConfig,
  saveRemoteLogin,
} from "../../transports/bridge/remote-config.ts";
import { JsonRpcError } from "../../transports/mcp/jsonrpc.ts";
import { promptForInput } from "../prompt.ts";

const PING_TIMEOUT_MS = 15_000;

/**
 * The key is read from `VITRINE_API_KEY` or stdin, never from an argument, because other users can read a command line.
 */
export async function runLoginCommand(urlText: string): Promise<void> {
  const url = parseRemoteUrl(urlText);
  const key =
    process.env.VITRINE_API_KEY?.trim() || (await promptForInput(`Key for ${url.host}: `, { isSecret: true }));
  if (!key) throw new SetupError("invalidUsage", "No key was provided. Type it, pipe it in, or set VITRINE_API_KEY.");
  const pingError = await pingRemoteServer({
    url,
    headers: buildRemoteHeaders(key),
    unauthorizedHint: "Nothing was saved.",
  });
  if (pingError?.status === 401)
    throw new CallError("upstreamRejectedCaller", escapeControlCharacters(pingError.message));
  console.log(
    `Saved the key for ${url.href} in ${saveRemoteLogin(url, key)}. A client can now run: vitrine stdio --remote`,
  );
  if (pingError) console.error(`vitrine: The key could not be verified. ${escapeControlCharacters(pingError.message)}`);
}

/** Sends a JSON-RPC `ping` to `remote`. Returns the error, or `undefined` on success. */
async function pingRemoteServer(remote: RemoteServerConfig): Promise<JsonRpcError | undefined> {
  const bridge = new StdioBridge(remote, () => {});
  const message = { jsonrpc: "2.0", id: 1, method: "ping" };
  const cancellation = new Cancellation();
  const timeoutTimer = setTimeout(() => cancellation.cancel(), PING_TIMEOUT_MS);
  try {
    await bridge.forwardMessage({ bytes: Buffer.from(JSON.stringify(message)), message, cancellation });
    return undefined;
  } catch (error) {
    if (error instanceof JsonRpcError) return error;
    return createBridgeConnectionError(cancellation.isCancelled ? createPingTimeoutError() : (error as Error), remote);
  } finally {
    clearTimeout(timeoutTimer);
    await bridge.close();
  }
}

function createPingTimeoutError(): NodeJS.ErrnoException {
  return Object.assign(new Error(`The ping got no response within ${PING_TIMEOUT_MS} ms.`), { code: "ETIMEDOUT" });
}
