/** Writes a command's output to a temporary file, so that a failure leaves no partial output and replaces no file. */
import { randomBytes } from "node:crypto";
import { createWriteStream, type Stats } from "node:fs";
import { access, constants, type FileHandle, open, realpath, rename, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { CallError, getErrorMessage, SetupError } from "../core/errors.ts";
import type { ExportWriter } from "../core/export.ts";

export interface OutputFile {
  /** Empties the temporary file, and returns a writer for it. */
  openWriter(): Promise<ExportWriter>;
  /** Moves what was written to its destination. */
  publish(): Promise<void>;
  /** Deletes the temporary file, unless it was published. */
  close(): Promise<void>;
}

/**
 * Prepares the output for `outputPath`, or for stdout if that is `undefined`. A regular file is replaced atomically,
 * through any symbolic link, and keeps its mode. A device or a pipe receives a copy. Throws if it cannot be written.
 */
export async function openOutputFile(outputPath: string | undefined): Promise<OutputFile> {
  const describeFailure = (error: unknown): string =>
    `Cannot write ${outputPath === undefined ? `a temporary file in ${tmpdir()}` : `--output "${outputPath}"`}: ${getErrorMessage(error)}`;
  const throwWriteError = (error: unknown): never => {
    throw new CallError("outputNotWritten", describeFailure(error));
  };
  let destination: { path: string; stats?: Stats } | undefined;
  let temporaryPath: string;
  let handle: FileHandle;
  try {
    destination = outputPath === undefined ? undefined : await findRegularFile(outputPath);
    const directory = destination ? dirname(destination.path) : tmpdir();
    temporaryPath = join(directory, `.vitrine-${randomBytes(8).toString("hex")}.tmp`);
    handle = await open(temporaryPath, "ax+", destination && !destination.stats ? 0o666 : 0o600);
    // An unlinked file is freed even if the process is killed.
    if (!destination) await rm(temporaryPath);
  } catch (error) {
    throw new SetupError("unwritableFile", describeFailure(error));
  }

  async function publish(): Promise<void> {
    if (!destination) {
      const source = handle.createReadStream({ start: 0 });
      if (outputPath === undefined) return pipeline(source, process.stdout, { end: false });
      return pipeline(source, createWriteStream(outputPath));
    }
    if (destination.stats) await handle.chmod(destination.stats.mode & 0o777);
    await handle.sync();
    await handle.close();
    await rename(temporaryPath, destination.path);
  }

  return {
    async openWriter() {
      await handle.truncate(0).catch(throwWriteError);
      return {
        write: (bytes) => handle.appendFile(bytes).catch(throwWriteError),
        commit: async () => ({}),
        // The next `openWriter` or `close` discards the bytes.
        abort: async () => {},
      };
    },
    publish: () => publish().catch(throwWriteError),
    async close() {
      await handle.close();
      await rm(temporaryPath, { force: true });
    },
  };
}

/** Resolves `path` to the regular file that it names or will name. Returns `undefined` for a device or a pipe. */
async function findRegularFile(path: string): Promise<{ path: string; stats?: Stats } | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (stats?.isDirectory() || /(^|[/\\])$/.test(path)) throw new Error("it is a directory. Give a file name.");
  if (!stats) return { path };
  await access(path, constants.W_OK);
  return stats.isFile() ? { path: await realpath(path), stats } : undefined;
}
