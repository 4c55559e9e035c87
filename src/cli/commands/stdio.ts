import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { SettingsFlags } from "../../settings/load.ts";
import { type InboundStdioMessage, type StdioLine, StdioTransport } from "../../transports/mcp/stdio-transport.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";

/**
 * Limits the wait for cancelled calls. Clients kill a server that is slow to exit, and the API logout must still run.
 */
const SHUTDOWN_TIMEOUT_MS = 500;

interface StdioMessageHandler {
  handleMessage(message: InboundStdioMessage): Promise<StdioLine | undefined>;
  close(): Promise<void>;
}

type StdioCommandFlags = SettingsFlags & { remote?: string | true };

export async function runStdioCommand(flags: StdioCommandFlags): Promise<void> {
  const transport = new StdioTransport(process.stdout);
  const messageHandler = await createMessageHandler(flags, transport.sendLine);
  // Replace the listener in cli.ts, which exits on EPIPE. A disconnected client must cause a normal shutdown and
  // logout.
  process.stdout.removeAllListeners("error").on("error", () => {});
  const clientDisconnect = once(process.stdout, "error");
  try {
    await Promise.race([
      clientDisconnect,
      waitForShutdownSignal(),
      transport.run(process.stdin, (message) => messageHandler.handleMessage(message)),
    ]);
  } finally {
    process.stdin.destroy();
    await Promise.race([transport.cancelAll(), sleep(SHUTDOWN_TIMEOUT_MS, undefined, { ref: false })]);
    await messageHandler.close();
  }
}

/**
 * Creates the bridge for `--remote`, or else a local service. Imports are dynamic, so the bridge starts without loading
 * the server.
 */
async function createMessageHandler(
  flags: StdioCommandFlags,
  sendLine: (line: StdioLine) => void,
): Promise<StdioMessageHandler> {
  if (flags.remote !== undefined) {
    const [{ StdioBridge }, { resolveRemoteConfig }] = await Promise.all([
      import("../../transports/bridge/bridge.ts"),
      import("../../transports/bridge/remote-config.ts"),
    ]);
    return new StdioBridge(resolveRemoteConfig(flags), sendLine);
  }
  const [{ ReloadableService }, { createStdioDispatcher }] = await Promise.all([
    import("../../service/reloadable-service.ts"),
    import("../../transports/mcp/stdio.ts"),
  ]);
  const service = await ReloadableService.open(flags);
  return { handleMessage: createStdioDispatcher(service, sendLine), close: () => service.close() };
}
