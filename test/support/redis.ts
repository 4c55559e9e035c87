import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { createTempDirectory } from "./files.ts";
import { findFreePort } from "./free-port.ts";
import { findExecutable } from "./prerequisites.ts";

export const REDIS_PATH = findExecutable("redis-server", "valkey-server");

/** Starts a real Redis for one test. Its data survives `kill` followed by `start`. */
export async function startRedis() {
  const [port, directory] = [await findFreePort(), createTempDirectory()];
  let child;
  async function start() {
    child = spawn(REDIS_PATH, ["--port", port, "--bind", "127.0.0.1", "--dir", directory, "--appendonly", "yes"]);
    await new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => String(text).includes("Ready to accept") && resolve());
      child.on("exit", () => reject(new Error("Redis did not start.")));
    });
  }
  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }
  await start();
  onTestFinished(kill);
  return { url: `redis://127.0.0.1:${port}`, start, kill, sendSignal: (signal) => child.kill(signal) };
}
