import { type Command, InvalidArgumentError } from "commander";

/** Adds the options that select the settings file, the spec and the API. */
export function addSpecOptions(command: Command): Command {
  return command
    .option("--config <file>", "the settings file (default: ./vitrine.yaml, if it exists)")
    .option("--spec <file|url>", "the OpenAPI description (default: the built-in finance spec)")
    .option("--upstream <url>", "the base URL of the API")
    .option(
      "--header <name=value>",
      "a header for every request to the API; may be repeated",
      (value, previousValues: string[] = []) => [...previousValues, value],
    );
}

export function addListenOptions(command: Command): Command {
  return command
    .option("--host <host>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <port>", "the port to listen on; 0 selects a free port (default: 8787)");
}

export function addGrantFilterOptions(command: Command): Command {
  return command
    .option("--subject <subject>", "the grants of this user, as the audit log names them")
    .option("--organization <name>", "with --subject, only in this organization")
    .option("--client <id|name>", "the grants of this OAuth client")
    .option("--demo", "use the grants of vitrine demo --oauth");
}

export function createIntegerOptionParser(maxValue: number): (text: string) => number {
  return (text) => {
    if (!/^\d+$/.test(text) || Number(text) > maxValue)
      throw new InvalidArgumentError(`The value must be an integer from 0 to ${maxValue}.`);
    return Number(text);
  };
}

export function formatHelpExamples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
