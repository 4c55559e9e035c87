import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { createTempDirectory } from "./files.ts";

/** The built CLI. The global test setup builds it. */
export const CLI_PATH = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** V8 flags that save a short process the optimization of undici's WebAssembly parser, and most garbage collections. */
export const SHORT_PROCESS_FLAGS = ["--liftoff-only", "--min-semi-space-size=16"];

/** Spawns the CLI with `args`, by default in an empty directory. The process is killed when the test ends. */
export function spawnCli(args, { env, cwd = createTempDirectory() } = {}) {
  const child = spawn(process.execPath, [...SHORT_PROCESS_FLAGS, CLI_PATH, ...args], {
    cwd,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const streamName of ["stdout", "stderr"])
    child[streamName].setEncoding("utf8").on("data", (text) => (output[streamName] += text));
  const exited = once(child, "close").then(([code]) => ({ code, ...output }));
  return { child, output, exited };
}

/** Runs the CLI with `input` on stdin. Resolves to `{ code, stdout, stderr }` when it exits. */
export function runCli(args, { input = "", ...options } = {}) {
  const { child, exited } = spawnCli(args, options);
  child.stdin.on("error", () => {}).end(input);
  return exited;
}

/** Starts `serve` or `demo` on a free port, and waits until it prints its URL. */
export async function startCliServer(args, options) {
  const cliProcess = spawnCli([...args, "--port", "0"], options);
  const url = await new Promise((resolve, reject) => {
    cliProcess.child.stdout.on("data", () => {
      const match = /(http:\/\/\S+)\/mcp\b/.exec(cliProcess.output.stdout);
      if (match) resolve(match[1]);
    });
    cliProcess.exited.then(
      ({ stderr }) => reject(new Error(`The CLI exited before it printed a URL: ${stderr}`)),
      reject,
    );
  });
  return { ...cliProcess, url };
}
