/** Locates the state directory, and reads and writes the small private JSON files in it. */
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import envPaths from "env-paths";
import { getErrorMessage, SetupError } from "../core/errors.ts";

/** The value of each file's `version` key. Both are part of the stored format. */
const STATE_FILE_VERSION = 1;

export function getDefaultStateDir(): string {
  const paths = envPaths("vitrine", { suffix: "" });
  // On Linux `paths.log` is under XDG_STATE_HOME. On other platforms it is a directory that clean-up tools empty.
  return process.env.VITRINE_STATE_DIR || (process.platform === "linux" ? paths.log : paths.data);
}

/**
 * Reads the state file at `path`, or returns `undefined` if it does not exist. Throws if its version is unknown or
 * `isValid` rejects its content. `recreateHint` tells the user in that error how to create the file again.
 */
export function readStateFile<State>(
  path: string,
  isValid: (state: Partial<State>) => boolean,
  recreateHint: string,
): State | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new SetupError("unreadableFile", `Cannot read ${path}: ${getErrorMessage(error)}`);
  }
  try {
    const { version, ...state } = JSON.parse(text);
    if (version === STATE_FILE_VERSION && isValid(state)) return state;
  } catch {
    // The parser's message is dropped because it quotes the file, which may contain a key.
  }
  throw new SetupError(
    "unsupportedStoredFormat",
    `${path} is corrupt, or is from a newer Vitrine. Delete it, and ${recreateHint}.`,
  );
}

/** Writes `state` to `path` atomically, readable only by the file's owner. */
export function writeStateFile(path: string, state: object): void {
  const temporaryPath = `${path}.${process.pid}.${Date.now()}`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const text = `${JSON.stringify({ version: STATE_FILE_VERSION, ...state }, null, 2)}\n`;
    writeFileSync(temporaryPath, text, { mode: 0o600, flag: "wx" });
    renameSync(temporaryPath, path);
  } catch (error) {
    throw new SetupError("unwritableFile", `Cannot write ${path}: ${getErrorMessage(error)}`, { cause: error });
  }
}
