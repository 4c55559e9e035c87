/** Keeps each blob in one file, in a directory that the processes on one machine can share. */
import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, statfs, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { MIB } from "../../core/units.ts";
import { type BlobBackend, type BlobInfo, LOCK_TTL_MS } from "./backend.ts";

/** The space that stays free for the audit log and the grants: a tenth of the file system, up to this size. */
const MAX_HEADROOM_BYTES = 1024 * MIB;
const FILE_OPTIONS = { mode: 0o600, flag: "wx" };
/** Matches the files that this module creates. No other file in the directory is listed, and so none is deleted. */
const FILE_NAME_PATTERN = /^[\da-f]{32}\.[\w.]+$/;

export function createDiskBackend(directory: string): BlobBackend {
  const getPath = (name: string): string => join(directory, name);
  const getLockPath = (name: string): string => getPath(`${name}.lock`);
  const createDirectory = (): Promise<unknown> => mkdir(directory, { recursive: true, mode: 0o700 });

  async function touchFile(path: string): Promise<boolean> {
    const now = new Date();
    return (await utimes(path, now, now).then(() => true, ignoreMissingFile)) ?? false;
  }

  return {
    read: (name) => readFile(getPath(name)).catch(ignoreMissingFile),
    async write(name, bytes) {
      // If the process is killed, the temporary file stays listed as a blob, and is evicted like one.
      const temporaryPath = getPath(`${name}.${randomBytes(6).toString("hex")}.tmp`);
      try {
        await writeFile(temporaryPath, bytes, FILE_OPTIONS);
        await rename(temporaryPath, getPath(name));
      } catch (error) {
        await rm(temporaryPath, { force: true });
        throw error;
      }
    },
    touch: (name) => touchFile(getPath(name)),
    delete: (name) => rm(getPath(name), { force: true }),
    async list(prefix) {
      const blobs: BlobInfo[] = [];
      for (const name of (await readdir(directory).catch(ignoreMissingFile)) ?? []) {
        if (!name.startsWith(prefix) || !FILE_NAME_PATTERN.test(name)) continue;
        const stats = await stat(getPath(name)).catch(ignoreMissingFile);
        if (stats) blobs.push({ name, sizeBytes: stats.size, usedAt: stats.mtimeMs });
      }
      return blobs;
    },
    async getAvailableBytes() {
      await createDirectory();
      const { bavail, blocks, bsize } = await statfs(directory);
      return bavail * bsize - Math.min(MAX_HEADROOM_BYTES, (blocks * bsize) / 10);
    },
    async acquireLock(name) {
      const path = getLockPath(name);
      await createDirectory();
      const stats = await stat(path).catch(ignoreMissingFile);
      if (stats && Math.abs(Date.now() - stats.mtimeMs) < LOCK_TTL_MS) return false;
      // Two processes can both replace an expired lock. That costs a duplicate load, and nothing else.
      if (stats) await rm(path, { force: true });
      try {
        await writeFile(path, "", FILE_OPTIONS);
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
        throw error;
      }
    },
    renewLock: async (name) => void (await touchFile(getLockPath(name))),
    releaseLock: (name) => rm(getLockPath(name), { force: true }),
    close: async () => {},
  };
}

export function ignoreMissingFile(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
  return undefined;
}
