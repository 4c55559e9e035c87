/** Runs a third-party server on loopback for the tests of one file. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { findFreePort } from "../support/free-port.ts";

/** Debian's packages install their modules for this interpreter, which may not be the first one on PATH. */
export const PYTHON_PATH = "/usr/bin/python3";
const START_TIMEOUT_MS = 45_000;
const POLL_INTERVAL_MS = 50;

export function hasPythonModules(...moduleNames) {
  const script = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
  return spawnSync(PYTHON_PATH, ["-c", script, ...moduleNames]).status === 0;
}

/**
 * Starts the process that `buildCommand({port, directory})` describes as `{program, args, env}`, and waits until it
 * responds. `directory` is temporary. Returns `url`, `directory`, `getOutput` and `stop`, which ends the process.
 */
export async function startServerProcess(buildCommand) {
  const port = await findFreePort();
  const directory = mkdtempSync(join(tmpdir(), "vitrine-server-"));
  const { program, args, env } = buildCommand({ port, directory });
  const child = spawn(program, args, {
    cwd: directory,
    env: { ...process.env, LC_ALL: "C.UTF-8", PYTHONDONTWRITEBYTECODE: "1", ...env },
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));

  async function stop() {
    if (child.kill("SIGKILL")) await once(child, "exit");
    rmSync(directory, { recursive: true, force: true });
  }

  const url = `http://127.0.0.1:${port}`;
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await fetch(url, { method: "HEAD", redirect: "manual" }).catch(() => false))) {
    if (child.exitCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`${program} did not start on port ${port}:\n${output}`);
    }
    await setTimeout(POLL_INTERVAL_MS);
  }
  return { url, directory, stop, getOutput: () => output };
}

/** Removes the trailing zeros of each decimal in `rows`, so that numbers of different scales compare as text. */
export function normalizeDecimals(rows) {
  return rows.map((row) => row.map((value) => (/^-?\d+\.\d+$/.test(value) ? value.replace(/\.?0+$/, "") : value)));
}
