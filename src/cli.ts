#!/usr/bin/env node
import { CommanderError } from "commander";
import { createCliProgram } from "./cli/program.ts";
import { setV8FlagsOnFirstRequest } from "./cli/v8-flags.ts";
import { CallError, SetupError } from "./core/errors.ts";

// EPIPE means that the reading process, such as `head`, closed the pipe. That is not a failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

setV8FlagsOnFirstRequest();

try {
  await createCliProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else if (error instanceof SetupError || error instanceof CallError) {
    console.error(`vitrine: ${error.message}`);
    process.exitCode = error instanceof SetupError ? 2 : 1;
  } else throw error;
}
