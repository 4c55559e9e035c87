/**
 * Sends store operations to a worker process. LMDB reads through a memory map, so a truncated or corrupt file raises
 * SIGBUS or SIGSEGV, which no handler can recover from. Only the worker then exits, and the next request starts another.
 */
import { type ChildProcess, spawn } from "node:child_process";
import { resolvePackagePath } from "../package.ts";
import type { LmdbBatch, LmdbFailure, LmdbRequest, LmdbResponse } from "./lmdb-worker/protocol.ts";

/** A corrupt page can make LMDB loop forever. */
const REQUEST_TIMEOUT_MS = 30_000;

interface PendingRequest {
  request: LmdbRequest;
  resolve(response: LmdbResponse): void;
}

/** All stores of this process share one worker, including those before and after a reload of the settings. */
let workerProcess: ChildProcess | undefined;
/**
 * The worker runs one batch at a time, and the requests that arrive meanwhile form the next. A batch costs one message
 * in each direction and one commit, whatever its size.
 */
let runningBatch: { requests: PendingRequest[]; timeoutTimer: NodeJS.Timeout } | undefined;
let queuedRequests: PendingRequest[] = [];

/** Resolves to the worker's response to `request`, which is a failure if the worker exits first. Never rejects. */
export function sendLmdbRequest(request: LmdbRequest): Promise<LmdbResponse> {
  return new Promise((resolve) => {
    if (queuedRequests.push({ request, resolve }) === 1) process.nextTick(sendBatch);
  });
}

function sendBatch(): void {
  if (runningBatch || queuedRequests.length === 0) return;
  workerProcess ??= spawnWorkerProcess();
  const worker = workerProcess;
  // This timer also keeps the event loop alive while the batch is running.
  const timeoutTimer = setTimeout(() => worker.kill("SIGKILL"), REQUEST_TIMEOUT_MS);
  runningBatch = { requests: queuedRequests, timeoutTimer };
  const batch: LmdbBatch = { requests: queuedRequests.map(({ request }) => request), now: Date.now() };
  queuedRequests = [];
  // `send` is undefined if the process could not be spawned. Its "error" event then fails the batch.
  worker.send?.(batch);
}

/** Resolves each request of the running batch to `getResponse` of its index, and sends the next batch. */
function finishBatch(getResponse: (index: number) => LmdbResponse): void {
  clearTimeout(runningBatch?.timeoutTimer);
  for (const [index, { resolve }] of runningBatch?.requests.entries() ?? []) resolve(getResponse(index));
  runningBatch = undefined;
  sendBatch();
}

function spawnWorkerProcess(): ChildProcess {
  const worker = spawn(process.execPath, [resolvePackagePath("dist/worker/store.js")], {
    // Environment variables hold credentials, so the worker inherits only `SystemRoot`, which Windows requires.
    env: { SystemRoot: process.env.SystemRoot },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    windowsHide: true,
  });
  const failPendingRequests = (failure: LmdbFailure): void => {
    if (workerProcess !== worker) return;
    workerProcess = undefined;
    worker.kill("SIGKILL");
    finishBatch(() => ({ failure }));
  };
  worker.on("message", (responses: LmdbResponse[]) => {
    if (workerProcess === worker) finishBatch((index) => responses[index] as LmdbResponse);
  });
  worker.on("error", (error) =>
    failPendingRequests({ reason: `its worker process failed: ${error.message}`, isCorrupt: false }),
  );
  worker.on("close", (exitCode, signal) => {
    const reason = `its worker process exited with ${signal ?? `code ${exitCode}`}`;
    failPendingRequests({ reason, isCorrupt: signal !== null, exitCode });
  });
  worker.unref();
  worker.channel?.unref();
  return worker;
}
