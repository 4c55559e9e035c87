import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, linkSync, rmSync, statSync, writeFileSync } from "node:fs";
import { open, type RootDatabase } from "lmdb";
import type { WindowBuckets } from "../sliding-window.ts";

export type LmdbValue = string | WindowBuckets;
/** `expiresAt` is a `Date.now()` value, or `null` for no expiry. This JSON tuple is part of the stored format. */
export type LmdbEntry = [value: LmdbValue, expiresAt: number | null];

/** The key under which the file's size is stored, to detect a truncation. Part of the stored format. */
const FILE_SIZE_KEY = "fileSize";
/** LMDB's two meta pages. It would initialize an empty file as a new database. */
const MIN_FILE_BYTES = 2 * 4096;
const RESERVE_BYTES = 256 * 1024;

/** One open LMDB file that has been verified. */
export class DatabaseFile {
  readonly database: RootDatabase<LmdbEntry, string>;
  readonly #path: string;
  readonly #inode: number;
  #sizeBytes: number;

  /** Opens the file at `path`, and throws if it is truncated or corrupt. A corrupt file is never written to. */
  constructor(path: string, canCreateFile: boolean) {
    if (!existsSync(path)) {
      if (!canCreateFile) throw new Error("the file was deleted");
      createDatabaseFile(path);
    }
    const { ino, size } = statSync(path);
    if (size < MIN_FILE_BYTES) throw new Error(`the file has only ${size} bytes`);
    this.#path = path;
    this.#inode = ino;
    this.#sizeBytes = size;
    this.database = openDatabase(path);
    try {
      this.#verifyContent();
    } catch (error) {
      void this.database.close();
      throw error;
    }
  }

  /** Returns false if the file was deleted, replaced or truncated. Its memory map must then not be used. */
  isIntact(): boolean {
    const stats = statSync(this.#path, { throwIfNoEntry: false });
    if (stats?.ino !== this.#inode || stats.size < this.#sizeBytes) return false;
    this.#sizeBytes = stats.size;
    return true;
  }

  /**
   * Extends the file so that `RESERVE_BYTES` are allocated after its last page. Throws if the disk is full.
   * It must be called in a write transaction, whose lock keeps other processes from writing pages there.
   */
  reserveSpace(): void {
    const { lastPageNumber, pageSize } = this.#getStatistics();
    const usedBytes = (lastPageNumber + 1) * pageSize;
    if (this.#sizeBytes - usedBytes >= RESERVE_BYTES) return;
    const unusedBytes = statSync(this.#path).size - usedBytes;
    if (unusedBytes >= RESERVE_BYTES) return;
    appendFileSync(this.#path, Buffer.alloc(2 * RESERVE_BYTES - unusedBytes));
    this.database.putSync(FILE_SIZE_KEY, [String(statSync(this.#path).size), null]);
  }

  /** Reads every entry, so that a missing or overwritten page fails now instead of hiding a record later. */
  #verifyContent(): void {
    const expectedBytes = Number(this.database.get(FILE_SIZE_KEY)?.[0] ?? 0);
    const { size } = statSync(this.#path);
    if (size < expectedBytes) throw new Error(`the file has ${size} of its ${expectedBytes} bytes`);
    // The transaction keeps other processes from changing the count during the scan. It writes nothing.
    this.database.transactionSync(() => {
      let readableCount = 0;
      for (const { value } of this.database.getRange()) if (Array.isArray(value)) readableCount++;
      const { entryCount } = this.#getStatistics();
      if (readableCount !== entryCount) throw new Error(`${readableCount} of its ${entryCount} entries are readable`);
    });
  }

  #getStatistics(): { entryCount: number; lastPageNumber: number; pageSize: number } {
    return this.database.getStats() as { entryCount: number; lastPageNumber: number; pageSize: number };
  }
}

/** Without `overlappingSync`, a commit returns only when it is on disk, and reports a failed flush. */
function openDatabase(path: string): RootDatabase<LmdbEntry, string> {
  return open<LmdbEntry, string>({ path, encoding: "json", overlappingSync: false, noSubdir: true });
}

/** Initializes a database under a temporary name and links it to `path`, so that a file at `path` is never empty. */
function createDatabaseFile(path: string): void {
  const temporaryPath = `${path}.${randomUUID()}`;
  try {
    // LMDB would create the file world-readable, and crashes if the disk has no space for its lock file or header.
    writeFileSync(temporaryPath, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
    writeFileSync(temporaryPath, "");
    void openDatabase(temporaryPath).close();
    linkSync(temporaryPath, path);
  } catch (error) {
    // Another process created the file first.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    for (const suffix of ["", "-lock"]) rmSync(temporaryPath + suffix, { force: true });
  }
}
