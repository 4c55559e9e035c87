import { readFileSync, statSync } from "node:fs";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { decodeTextFile } from "../core/text/encoding.ts";

/** Half of an overview of `sql.schema`, so that the views and tables still fit beside the text. */
const MAX_INSTRUCTIONS_CHARS = 6000;
const MAX_BYTES_PER_CHAR = 4;

/** Returns the text of the `sql.instructions` file at `path`. Throws a `SetupError` if it is unreadable or too long. */
export function loadSqlInstructions(path: string | undefined): string | undefined {
  if (!path) return undefined;
  const label = `sql.instructions: ${path}`;
  const bytes = readSmallFile(path, label);
  const text = bytes && decodeTextFile(bytes, label).replace(/\r\n?/g, "\n").trim();
  if (text !== undefined && text.length <= MAX_INSTRUCTIONS_CHARS) return text || undefined;
  throw new SetupError(
    "invalidSetting",
    `${label} has ${text?.length ?? "too many"} characters, and the limit is ${MAX_INSTRUCTIONS_CHARS}. Shorten it, or move the text about one table to namespaces.<name>.description.`,
  );
}

/** Returns the bytes at `path`, or `undefined` if the file's size alone exceeds the limit. */
function readSmallFile(path: string, label: string): Buffer | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error("it is not a regular file.");
    return stats.size > MAX_INSTRUCTIONS_CHARS * MAX_BYTES_PER_CHAR ? undefined : readFileSync(path);
  } catch (error) {
    throw new SetupError("unreadableFile", `${label} cannot be read: ${getErrorMessage(error)}`, { cause: error });
  }
}
