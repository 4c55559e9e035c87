/** Child processes whose CPU time and memory can be read, and temporary files. Both are removed on exit. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findFreePort } from "../../test/support/free-port.ts";

export interface MeasuredProcess {
  child: ChildProcess;
  /** Returns the user and system CPU time of all threads since the process started, and its resident memory. */
  getUsage(): Promise<{ cpuMs: number; rssMb: number }>;
  stop(): Promise<void>;
}

export interface ServerProcess extends MeasuredProcess {
  url: string;
}

const LISTEN_TIMEOUT_MS = 120_000;
/** Short, because the interval is part of every measured startup time. */
const LISTEN_POLL_INTERVAL_MS = 3;

/** A module that is preloaded into every measured process, including the competitor, to report its usage over IPC. */
const USAGE_PROBE = `data:text/javascript,${encodeURIComponent(
  `process.on("message", (message) => message === "usage" && process.send({ cpu: process.cpuUsage(), rss: process.memoryUsage.rss() }));
   process.channel?.unref();`,
)}`;

const runningProcesses = new Set<ChildProcess>();
const tempDirectory = mkdtempSync(join(tmpdir(), "vitrine-bench-"));
let tempPathCount = 0;
process.on("exit", () => {
  for (const child of runningProcesses) child.kill("SIGKILL");
  rmSync(tempDirectory, { recursive: true, force: true });
});
// By default, a signal ends the process without running the exit handler.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Returns an unused path that ends in `suffix`, in the temporary directory. */
export function createTempPath(suffix: string): string {
  return join(tempDirectory, `${++tempPathCount}${suffix}`);
}

/** Writes `content` as JSON to a new temporary file, and returns its path. */
export function writeTempJsonFile(content: unknown): string {
  const path = createTempPath(".json");
  writeFileSync(path, JSON.stringify(content), { mode: 0o600 });
  return path;
}

/** Runs `node ...args` with its own state directory. With `pipeStdio`, the caller can use its stdin and stdout. */
export function launchProcess(
  args: string[],
  { env = {}, pipeStdio = false }: { env?: NodeJS.ProcessEnv; pipeStdio?: boolean } = {},
): MeasuredProcess {
  const stdioMode = pipeStdio ? "pipe" : "ignore";
  const child = spawn(process.execPath, ["--import", USAGE_PROBE, ...args], {
    stdio: [stdioMode, stdioMode, "ignore", "ipc"],
    env: { PATH: process.env.PATH, VITRINE_STATE_DIR: createTempPath("-state"), ...env },
  });
  runningProcesses.add(child);
  const exitPromise = once(child, "exit");
  return {
    child,
    async getUsage() {
      child.send("usage");
      const [{ cpu, rss }] = await once(child, "message");
      return { cpuMs: (cpu.user + cpu.system) / 1000, rssMb: rss / 2 ** 20 };
    },
    async stop() {
      runningProcesses.delete(child);
      child.kill("SIGKILL");
      await exitPromise;
    },
  };
}

/** Runs `node ...buildArguments(port)` with a free port, and waits until the process listens on that port. */
export async function launchServer(buildArguments: (port: string) => string[]): Promise<ServerProcess> {
  const port = await findFreePort();
  const args = buildArguments(String(port));
  const server = launchProcess(args);
  const deadline = Date.now() + LISTEN_TIMEOUT_MS;
  while (Date.now() < deadline && server.child.exitCode === null) {
    if (await isListening(port)) return { ...server, url: `http://127.0.0.1:${port}` };
    await sleep(LISTEN_POLL_INTERVAL_MS);
  }
  const { exitCode } = server.child;
  const cause = exitCode === null ? `timed out after ${LISTEN_TIMEOUT_MS} ms` : `exited with code ${exitCode}`;
  throw new Error(`The server ${cause} before listening on port ${port}: node ${args.join(" ")}`);
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  const isConnected = await once(socket, "connect").then(Boolean, () => false);
  socket.destroy();
  return isConnected;
}

export async function stopProcesses(processes: MeasuredProcess[]): Promise<void> {
  await Promise.all(processes.map((measuredProcess) => measuredProcess.stop()));
}
