/** An append-only text file that is rotated by size, and that several processes can share. */
import {
  closeSync,
  fchmodSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

/** How often to check whether another process has rotated or extended the file. */
const STAT_INTERVAL_MS = 10;
/** Matches the suffix of a rotated file: `.<timestamp>-<pid>-<rotationCount>`. */
const ROTATED_SUFFIX_PATTERN = /^\.\d{8}T\d{9}Z-\d+-\d+$/;

let rotationCount = 0;

/** Returns the paths of the rotated files of `path`, oldest first. */
export function listRotatedFiles(path: string): string[] {
  const name = basename(path);
  return readdirSync(dirname(path))
    .filter((fileName) => fileName.startsWith(name) && ROTATED_SUFFIX_PATTERN.test(fileName.slice(name.length)))
    .sort()
    .map((fileName) => join(dirname(path), fileName));
}

export class RotatingFile {
  #fd?: number;
  #inode = 0;
  /** NaN for a pipe or a device, which is never rotated. */
  #sizeBytes = 0;
  #lastStatAt = 0;
  /** True if the file does not end with a newline, as after a full disk or a power failure. */
  #hasPartialLine = false;

  constructor(
    readonly path: string,
    readonly maxBytes: number,
    readonly maxRotatedFiles: number,
  ) {}

  get canRotate(): boolean {
    return !Number.isNaN(this.#sizeBytes);
  }

  /**
   * Appends `line` at the epoch time `now`. It uses one synchronous write, so that lines from different processes do
   * not interleave, and a killed process loses none.
   */
  append(line: string, now: number): void {
    const isCheckDue = Math.abs(now - this.#lastStatAt) > STAT_INTERVAL_MS || this.#sizeBytes >= this.maxBytes;
    if (this.#fd !== undefined && isCheckDue) this.#checkRotation(now);
    const fd = this.#fd ?? this.open();
    const text = this.#hasPartialLine ? `\n${line}` : line;
    const writtenBytes = writeSync(fd, text);
    this.#sizeBytes += writtenBytes;
    this.#hasPartialLine = writtenBytes < Buffer.byteLength(text);
    if (this.#hasPartialLine) throw new Error("only a part of the line was written");
  }

  /** Opens or creates the file, restricts it to its owner, and returns its descriptor. */
  open(): number {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const fd = openSync(this.path, "a+", 0o600);
    this.#fd = fd;
    const stats = fstatSync(fd);
    this.#inode = stats.ino;
    this.#sizeBytes = stats.isFile() ? stats.size : Number.NaN;
    if (stats.isFile() && stats.mode & 0o077) fchmodSync(fd, 0o600);
    const lastByte = Buffer.from("\n");
    if (this.#sizeBytes > 0) readSync(fd, lastByte, 0, 1, this.#sizeBytes - 1);
    this.#hasPartialLine = lastByte.toString() !== "\n";
    return fd;
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  #checkRotation(now: number): void {
    this.#lastStatAt = now;
    const stats = statSync(this.path, { throwIfNoEntry: false });
    if (stats?.ino !== this.#inode) this.close();
    else if (stats.isFile()) {
      this.#sizeBytes = stats.size;
      if (stats.size >= this.maxBytes) this.#rotate(now);
    }
  }

  /**
   * Renames the file, and deletes the oldest rotated files. The new name is unique, so that two processes that rotate
   * at the same time overwrite nothing.
   */
  #rotate(now: number): void {
    this.close();
    const timestamp = new Date(now).toISOString().replace(/[-:.]/g, "");
    try {
      renameSync(this.path, `${this.path}.${timestamp}-${process.pid}-${rotationCount++}`);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    }
    for (const expiredPath of listRotatedFiles(this.path).slice(0, -this.maxRotatedFiles))
      rmSync(expiredPath, { force: true });
  }
}
