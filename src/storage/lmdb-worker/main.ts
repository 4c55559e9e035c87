/** The entry point of the store's worker process. It exits when the server disconnects. */
import { getErrorMessage } from "../../core/errors.ts";
import { DatabaseFile } from "./database-file.ts";
import { createLmdbOperations, READ_OPERATION_NAMES } from "./operations.ts";
import type { LmdbBatch, LmdbFailure, LmdbRequest, LmdbResponse } from "./protocol.ts";

const filesByPath = new Map<string, DatabaseFile>();

// A terminal or service manager signals the whole process group, and the server needs the store while it drains.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
process.on("disconnect", () => process.exit());
process.on("message", ({ requests, now }: LmdbBatch) => {
  const responses = new Map<LmdbRequest, LmdbResponse>();
  for (const path of new Set(requests.map((request) => request.path))) {
    const batch = requests.filter((request) => request.path === path);
    runBatch(path, batch, now, responses);
    if (batch.some((request) => request.operation === "close" || responses.get(request)?.failure?.isCorrupt))
      closeFile(path);
  }
  process.send?.(requests.map((request) => responses.get(request)));
});

/**
 * Runs the reads of `batch`, and then its writes in one transaction, and adds their results to `responses`. A failed
 * commit fails only the writes.
 */
function runBatch(path: string, batch: LmdbRequest[], now: number, responses: Map<LmdbRequest, LmdbResponse>): void {
  const reads = batch.filter(({ operation }) => READ_OPERATION_NAMES.has(operation));
  const writes = batch.filter(({ operation }) => !READ_OPERATION_NAMES.has(operation));
  catchFailure(batch, responses, () => {
    const file = openFile(path, batch[0]?.canCreateFile ?? false);
    const operations = createLmdbOperations(file, now);
    const runRequest = (request: LmdbRequest): void => {
      const runOperation = operations[request.operation] as (...args: unknown[]) => unknown;
      catchFailure([request], responses, () => responses.set(request, { value: runOperation(...request.args) }));
    };
    // LMDB reuses a read snapshot, and another process may have written since it was taken.
    file.database.resetReadTxn();
    reads.forEach(runRequest);
    if (writes.length > 0)
      catchFailure(writes, responses, () => file.database.transactionSync(() => writes.forEach(runRequest)));
  });
}

/** Calls `run`. If it throws, the response to each of `requests` becomes a failure. */
function catchFailure(requests: LmdbRequest[], responses: Map<LmdbRequest, LmdbResponse>, run: () => void): void {
  try {
    run();
  } catch (error) {
    // Node gives a system error a `syscall`. LMDB gives it a positive `code`, and its own errors a negative one.
    const { syscall, code } = error as { syscall?: string; code?: unknown };
    const isCorrupt = syscall === undefined && !(typeof code === "number" && code > 0);
    // The message of a JSON syntax error quotes the stored value.
    const reason = error instanceof SyntaxError ? "an entry is not valid JSON" : getErrorMessage(error);
    const failure: LmdbFailure = { reason, isCorrupt };
    for (const request of requests) responses.set(request, { failure });
  }
}

/** Returns the open file for `path`. It is opened and verified again if it was replaced or truncated. */
function openFile(path: string, canCreateFile: boolean): DatabaseFile {
  if (filesByPath.get(path)?.isIntact() === false) closeFile(path);
  const file = filesByPath.get(path) ?? new DatabaseFile(path, canCreateFile);
  filesByPath.set(path, file);
  return file;
}

function closeFile(path: string): void {
  void filesByPath.get(path)?.database.close();
  filesByPath.delete(path);
}
