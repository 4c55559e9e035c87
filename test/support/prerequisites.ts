/** Locates what a test needs from outside the repository. A test whose prerequisite is missing is skipped. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Returns the path of third-party test data in `../shared`, such as `specs`, or undefined if it is missing. */
export function findSharedPath(name) {
  const path = join(import.meta.dirname, "../../../shared", name);
  return existsSync(path) ? path : undefined;
}

/** Returns the path of the first of `names` that is on PATH, or undefined. */
export function findExecutable(...names) {
  const directories = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => directories.map((directory) => join(directory, name))).find(existsSync);
}

/** The paths of LibreOffice and of a Python that has openpyxl. Each is undefined if it is missing. */
export const LIBREOFFICE_PATH = findExecutable("soffice");
export const OPENPYXL_PYTHON_PATH = existsSync("/usr/lib/python3/dist-packages/openpyxl")
  ? "/usr/bin/python3"
  : undefined;
