/** The messages between the server and the worker process that opens the embedded store. */
import type { KeyValueStore } from "../store.ts";

/** The operations that the worker runs. Each is a function in operations.ts. */
export interface LmdbOperations extends Omit<KeyValueStore, "isShared" | "isReady"> {
  deleteExpiredEntries(): Promise<void>;
}

export interface LmdbRequest {
  /** The path of the database file. */
  path: string;
  /** Whether a missing file is created. Once a store has been used, a missing file means that its grants are lost. */
  canCreateFile: boolean;
  operation: keyof LmdbOperations;
  args: unknown[];
}

/** One message to the worker, which responds with an array of `LmdbResponse` in the order of `requests`. */
export interface LmdbBatch {
  requests: LmdbRequest[];
  /** The server's `Date.now()`, so that entries expire by the same clock as the tokens in them. */
  now: number;
}

export interface LmdbFailure {
  reason: string;
  /** False for a failed system call, such as a write to a full disk, after which the file can still be read. */
  isCorrupt: boolean;
  /** Set if the worker exited. It exits with 1 if it cannot import LMDB. */
  exitCode?: number | null;
}

export interface LmdbResponse {
  value?: unknown;
  failure?: LmdbFailure;
}
