import { createInterface } from "node:readline";
import { spawnCli } from "./cli.ts";

/** Starts `vitrine stdio` with a minimal JSON-RPC client. `notifications` collects the messages that are not responses. */
export function startStdioClient(args, options) {
  const cliProcess = spawnCli(["stdio", ...args], options);
  const resolversById = new Map();
  const notifications = [];
  createInterface({ input: cliProcess.child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (resolversById.has(message.id)) resolversById.get(message.id)({ ...message, line });
    else notifications.push(message);
  });
  const send = (message) => cliProcess.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const exitError = cliProcess.exited.then(({ stderr }) => ({ error: { message: `The CLI exited: ${stderr}` } }));
  let lastId = 0;

  function rpc(method, params) {
    const id = ++lastId;
    send({ id, method, params });
    return Promise.race([new Promise((resolve) => resolversById.set(id, resolve)), exitError]);
  }

  /** Returns the text of the tool result, or the error message. */
  async function call(name, args = {}) {
    const { result, error } = await rpc("tools/call", { name, arguments: args });
    return error?.message ?? result.content[0].text;
  }

  const initialize = (protocolVersion = "2025-11-25") =>
    rpc("initialize", { protocolVersion, capabilities: {}, clientInfo: { name: "test", version: "1" } });
  const closeStdin = () => cliProcess.child.stdin.end() && cliProcess.exited;
  return { ...cliProcess, notifications, send, rpc, call, initialize, closeStdin };
}
