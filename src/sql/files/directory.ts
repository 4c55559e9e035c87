/** Lists and reads the files of `sql.files`. Error messages name a file, and never a path. */
import { type BigIntStats, constants } from "node:fs";
import { open, readdir, realpath, stat } from "node:fs/promises";
import { join, sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CallError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";
import { isTableFileName, toTableName } from "./file-names.ts";

export interface DirectoryEntry {
  fileName: string;
  tableName: string;
}

export interface FileState {
  fileName: string;
  /** The path without links, inside the directory. */
  realPath: string;
  /** Changes whenever the content may have changed. */
  version: string;
  byteCount: number;
  modifiedAt: Date;
}

/** A file that changed within this time may still be growing. */
const MIN_UNCHANGED_MS = 200;
const MAX_STABILITY_CHECKS = 15;

/** Lists the CSV files and workbooks directly in `directory`, by name. */
export async function listDirectory(directory: string): Promise<DirectoryEntry[]> {
  const entries = await readdir(directory, { withFileTypes: true }).catch((error: unknown) => {
    throw createReadError("The directory in sql.files", error);
  });
  return entries
    .filter((entry) => isTableFileName(entry.name) && (entry.isFile() || entry.isSymbolicLink()))
    .map(({ name }) => ({ fileName: name, tableName: toTableName(name) }))
    .sort((left, right) => (left.fileName < right.fileName ? -1 : 1));
}

/** Returns the state of `fileName` once it has stopped changing. Throws if it is a link out of `directory`. */
export async function waitForStableFileState(directory: string, fileName: string): Promise<FileState> {
  let state = await getFileState(directory, fileName);
  for (let attempt = 0; attempt < MAX_STABILITY_CHECKS; attempt++) {
    const ageMs = Date.now() - state.modifiedAt.getTime();
    if (ageMs >= MIN_UNCHANGED_MS) return state;
    // A network drive's clock may be ahead, so the wait is limited and the versions decide.
    await sleep(MIN_UNCHANGED_MS - Math.max(0, ageMs));
    const previousVersion = state.version;
    state = await getFileState(directory, fileName);
    if (state.version === previousVersion) return state;
  }
  throw createChangingFileError(fileName);
}

async function getFileState(directory: string, fileName: string): Promise<FileState> {
  try {
    const [realDirectory, realPath] = await Promise.all([realpath(directory), realpath(join(directory, fileName))]);
    const stats = realPath.startsWith(join(realDirectory, sep)) ? await stat(realPath, { bigint: true }) : undefined;
    if (!stats?.isFile())
      throw new CallError(
        "unreadableFile",
        `${fileName} is a link whose target is not a file in sql.files, so it is not followed. Copy the file into the directory.`,
      );
    return {
      fileName,
      realPath,
      version: formatVersion(stats),
      byteCount: Number(stats.size),
      modifiedAt: stats.mtime,
    };
  } catch (error) {
    throw createReadError(fileName, error);
  }
}

/** Reads the file that `state` describes. Throws if it exceeds `maxMb`, or is no longer in that state. */
export async function readFileBytes(state: FileState, maxMb: number): Promise<Buffer> {
  const { fileName, realPath, version, byteCount } = state;
  if (byteCount > maxMb * MIB)
    throw new CallError(
      "fileTooLarge",
      `${fileName} has ${Math.ceil(byteCount / MIB)} MB, and limits.sqlFileMb is ${maxMb}. Split the file, or raise the limit.`,
    );
  try {
    // The flags and the version checks ensure that a file which was replaced by a link or a pipe meanwhile is not read.
    const handle = await open(realPath, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const isUnchanged = async (): Promise<boolean> => formatVersion(await handle.stat({ bigint: true })) === version;
      const bytes = (await isUnchanged()) ? await handle.readFile() : undefined;
      if (!bytes || !(await isUnchanged())) throw createChangingFileError(fileName);
      return bytes;
    } finally {
      await handle.close();
    }
  } catch (error) {
    throw createReadError(fileName, error);
  }
}

/** The change time detects a rewrite that keeps the size and restores the modification time. */
function formatVersion({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return [dev, ino, size, mtimeNs, ctimeNs].join(" ");
}

function createChangingFileError(fileName: string): CallError {
  return new CallError("fileBeingWritten", `${fileName} is being written. Repeat the call when it is complete.`);
}

function createReadError(subject: string, error: unknown): CallError {
  if (error instanceof CallError) return error;
  const message = `${subject} cannot be read (${(error as NodeJS.ErrnoException).code}). Check that it exists, and its permissions.`;
  return new CallError("unreadableFile", message, {}, { cause: error });
}
