/** The embedded store: one LMDB file, which the processes on one machine can share. lmdb-worker/ opens the file. */
import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "pino";
import { CallError, getErrorMessage, SetupError } from "../core/errors.ts";
import { sendLmdbRequest } from "./lmdb-process.ts";
import type { LmdbFailure, LmdbOperations } from "./lmdb-worker/protocol.ts";
import { ensureStoreFormat, type KeyValueStore } from "./store.ts";

/** Part of the stored format. */
const DATABASE_FILE_NAME = "store.mdb";
const EXPIRY_SWEEP_INTERVAL_MS = 10 * 60_000;
/** How long a corrupt file is not opened again. Each attempt can cost a worker process. */
const REOPEN_DELAY_MS = 1000;
const FAILURE_LOG_INTERVAL_MS = 60_000;

/**
 * Opens the store in `directory`. A full disk or a corrupt file does not fail this function: it fails each operation
 * with `storeUnavailable`, until the disk has space or the file is restored.
 */
export async function createLmdbStore(directory: string, log: Logger): Promise<KeyValueStore> {
  const path = join(directory, DATABASE_FILE_NAME);
  assertStoreUsable(directory, path);
  let canCreateFile = true;
  let isLmdbMissing = false;
  let corruption: { error: CallError; detectedAt: number } | undefined;
  let lastLogEntry = { reason: "", loggedAt: 0 };

  function bindOperation<Name extends keyof LmdbOperations>(operation: Name): LmdbOperations[Name] {
    const runOperation = async (...args: unknown[]): Promise<unknown> => {
      if (corruption && performance.now() - corruption.detectedAt < REOPEN_DELAY_MS) throw corruption.error;
      const { value, failure } = await sendLmdbRequest({ path, canCreateFile, operation, args });
      isLmdbMissing = failure?.exitCode === 1;
      if (failure) throw recordFailure(failure);
      if (corruption) log.info(`The store ${path} is available again`);
      corruption = undefined;
      canCreateFile = false;
      return value;
    };
    return runOperation as LmdbOperations[Name];
  }

  /** Logs `failure` with the file's path, and returns the error for the caller, which has only the file's name. */
  function recordFailure({ reason, isCorrupt }: LmdbFailure): CallError {
    const problem = isCorrupt ? "is truncated or corrupt" : "cannot be accessed";
    const remedy = isCorrupt
      ? "restore it from a backup, or delete it and restart, which ends every grant"
      : "check its disk's free space and its permissions";
    const now = performance.now();
    if (reason !== lastLogEntry.reason || now - lastLogEntry.loggedAt > FAILURE_LOG_INTERVAL_MS) {
      log.error(
        `The store ${path} ${problem} (${reason}), so calls that need it are rejected. To fix this, ${remedy}.`,
      );
      lastLogEntry = { reason, loggedAt: now };
    }
    const message = `Vitrine's store of rate limits and grants, ${DATABASE_FILE_NAME}, ${problem} (503). The operator must ${remedy}.`;
    const error = new CallError("storeUnavailable", message, { status: 503 });
    if (isCorrupt) corruption = { error, detectedAt: now };
    return error;
  }

  /** Ignores a failure: `recordFailure` has logged it, and reads skip expired entries anyway. */
  const deleteExpiredEntries = (): Promise<void> => bindOperation("deleteExpiredEntries")().catch(() => {});
  const sweepTimer = setInterval(deleteExpiredEntries, EXPIRY_SWEEP_INTERVAL_MS).unref();

  const store: KeyValueStore = {
    isShared: false,
    isReady() {
      // A server that is not ready receives no calls, so the readiness check itself must retry the file.
      if (corruption) ensureStoreFormat(store).catch(() => {});
      return !corruption;
    },
    get: bindOperation("get"),
    set: bindOperation("set"),
    setIfAbsent: bindOperation("setIfAbsent"),
    delete: bindOperation("delete"),
    listKeys: bindOperation("listKeys"),
    consumeQuota: bindOperation("consumeQuota"),
    refundQuota: bindOperation("refundQuota"),
    async close() {
      clearInterval(sweepTimer);
      // The worker responds in order, so all earlier writes are committed when this request resolves.
      if (!corruption) await sendLmdbRequest({ path, canCreateFile: false, operation: "close", args: [] });
    },
  };
  await ensureStoreFormat(store).catch(async (error: unknown) => {
    if (error instanceof CallError && !isLmdbMissing) return;
    await store.close();
    if (!isLmdbMissing) throw error;
    const message = "oauth mode and limits.requestsPerDay need a store: install lmdb, or use store: redis://.";
    throw new SetupError("cannotOpenStore", message);
  });
  await deleteExpiredEntries();
  return store;
}

/** Throws a SetupError if `directory` or the file at `path` is not writable. */
function assertStoreUsable(directory: string, path: string): void {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    accessSync(existsSync(path) ? path : directory, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw new SetupError("cannotOpenStore", `store: cannot open ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
}
