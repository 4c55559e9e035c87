import { fork } from "node:child_process";
import { CallError } from "../../core/errors.ts";
import { resolvePackagePath } from "../../package.ts";
import type { SqlLimits } from "../../settings/sections/sql.ts";
import type { FileParseRequest, ParsedSheet } from "./parser/parse-file.ts";

/**
 * Parses a file in a child process, so that a large one neither blocks the event loop nor exhausts the server's memory.
 * The process has the memory limit and the timeout of a query, and is killed when `signal` aborts.
 */
export function parseFileInProcess(
  request: FileParseRequest,
  { sqlMemoryMb, sqlTimeoutMs }: SqlLimits,
  signal: AbortSignal,
): Promise<ParsedSheet[]> {
  return new Promise((resolve, reject) => {
    const child = fork(resolvePackagePath("dist/worker/file-parser.js"), {
      // Nearly every parsed cell survives, so a large young generation saves garbage collections.
      execArgv: [`--max-old-space-size=${sqlMemoryMb}`, "--min-semi-space-size=64", "--max-semi-space-size=64"],
      // Environment variables hold credentials, so the process inherits only `SystemRoot`, which Windows requires.
      env: { SystemRoot: process.env.SystemRoot },
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      timeout: sqlTimeoutMs,
      killSignal: "SIGKILL",
      signal,
    });
    child.once("message", (sheets: ParsedSheet[]) => {
      resolve(sheets);
      child.kill("SIGKILL");
    });
    child.on("error", reject);
    child.once("exit", (exitCode) => {
      const limit = child.killed ? `limits.sqlTimeoutMs (${sqlTimeoutMs})` : `limits.sqlMemoryMb (${sqlMemoryMb})`;
      reject(
        exitCode === 1
          ? new Error(`The parser of ${request.fileName} ended with an uncaught exception.`)
          : new CallError("fileTooLarge", `${request.fileName} cannot be read within ${limit}. Split the file.`),
      );
    });
    // A failure to send ends in one of the events above.
    child.send(request, () => {});
  });
}
