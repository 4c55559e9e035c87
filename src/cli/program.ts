/** Defines the commands and their help text. The module of a command is imported only when that command runs. */
import { Command, Option } from "commander";
import { VERSION } from "../package.ts";
import {
  addGrantFilterOptions,
  addListenOptions,
  addSpecOptions,
  createIntegerOptionParser,
  formatHelpExamples,
} from "./options.ts";

export function createCliProgram(): Command {
  const program = new Command("vitrine")
    .description("A read-only MCP server in front of any REST API.")
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError("(run with --help for usage)")
    .addHelpText(
      "after",
      "\nA flag overrides a VITRINE_* variable, which overrides the settings file.\nExit codes: 0 for success, 1 for a failed call, 2 for invalid usage or settings.",
    );

  addListenOptions(program.command("demo"))
    .description("start the sample finance API, and the server in front of it")
    .option("--invoices <n>", "the number of sample invoices", createIntegerOptionParser(250_000), 2000)
    .option("--latency <ms>", "the response delay of the sample API", createIntegerOptionParser(60_000), 0)
    .option("--quota <n>", "the requests a minute that the sample API allows", createIntegerOptionParser(1_000_000))
    .option("--second-company", "serve two companies, as the profiles north and south")
    .option("--oauth", "make clients sign in with OAuth")
    .option("--config <file>", "read chat and server.allowedOrigins from this settings file")
    .action(async (flags) => (await import("./commands/demo.ts")).runDemoCommand(flags));

  addListenOptions(addSpecOptions(program.command("serve")))
    .description("serve the API's read operations over HTTP, each caller with their own token")
    .option("--trust-local", "use the stored credential for callers who send none (loopback only)")
    .addHelpText("after", formatHelpExamples("vitrine serve --spec openapi.yaml --upstream https://api.example.com"))
    .action(async (flags) => (await import("./commands/serve.ts")).runServeCommand(flags));

  addSpecOptions(program.command("stdio"))
    .description("serve the same tools over standard input and output")
    .option("--remote [url]", "forward to a running server's …/mcp URL (default: the URL saved by login)")
    .addHelpText(
      "after",
      formatHelpExamples("VITRINE_API_KEY=… vitrine stdio --spec openapi.yaml --upstream https://api.example.com"),
    )
    .action(async (flags) => (await import("./commands/stdio.ts")).runStdioCommand(flags));

  addSpecOptions(program.command("inspect"))
    .description("show the tools, and each withheld operation with the reason; needs no API")
    .option("--json", "print JSON, with input schemas")
    .option("--profile <name>", "only this profile")
    .addHelpText("after", formatHelpExamples("vitrine inspect --spec openapi.yaml"))
    .action(async (flags) => (await import("./commands/inspect.ts")).runInspectCommand(flags));

  addSpecOptions(program.command("call"))
    .description("call one tool, with the credential in VITRINE_API_KEY or upstream.auth")
    .argument("<tool>", "the tool's name")
    .argument("[json]", "the tool's arguments, as a JSON object")
    .option("--dry-run", "print the request instead of sending it")
    .addHelpText(
      "after",
      formatHelpExamples(`vitrine call invoices.get '{"id": 7}' --upstream https://api.example.com`),
    )
    .action(async (toolName, argumentsJson, flags) =>
      (await import("./commands/call.ts")).runCallCommand(toolName, argumentsJson, flags),
    );

  addSpecOptions(program.command("sql"))
    .description("run one SELECT over the API's lists")
    .argument("<select>", "the query")
    .addOption(
      new Option("--format <format>", "the output format (default: by the extension of --output, or table)").choices([
        "table",
        "csv",
        "json",
        "xlsx",
      ]),
    )
    .option("--output <file>", "write every row to this file")
    .option("--arguments <json>", "list arguments per table")
    .option(
      "--allow <guards>",
      "disable guards: fanOut, mixedCurrencies, or both with a comma",
      (value, previous: string[] = []) => [...previous, ...value.split(",").map((name) => name.trim())],
    )
    .option("--profile <name>", "the profile to query")
    .addHelpText("after", formatHelpExamples('vitrine sql "SELECT currency, sum(amount) FROM invoices GROUP BY ALL"'))
    .action(async (sql, flags) => (await import("./commands/sql.ts")).runSqlCommand(sql, flags));

  const tablesCommand = program.command("tables").description("show, load and delete the stored SQL tables");
  addSpecOptions(tablesCommand.command("list"))
    .description("show the local caller's stored tables, with rows, size and age")
    .option("--profile <name>", "only this profile")
    .option("--json", "print JSON")
    .action(async (flags) => (await import("./commands/tables.ts")).runTablesListCommand(flags));
  addSpecOptions(tablesCommand.command("sync"))
    .description("load or refresh tables ahead of use")
    .argument("[tables...]", "the tables (default: all that need no argument)")
    .option("--full", "read every row again, instead of only the changes")
    .option("--arguments <json>", "list arguments per table, as for sql")
    .option("--profile <name>", "only this profile")
    .addHelpText("after", formatHelpExamples("vitrine tables sync invoices transactions"))
    .action(async (tables, flags) => (await import("./commands/tables.ts")).runTablesSyncCommand(tables, flags));
  addSpecOptions(tablesCommand.command("clear"))
    .description("delete the stored tables of all callers")
    .action(async (flags) => (await import("./commands/tables.ts")).runTablesClearCommand(flags));

  addSpecOptions(program.command("init"))
    .description("write a commented vitrine.yaml for a spec, with the headers that the API requires")
    .option("--preset <name>", "write the settings for xero, stripe, business-one or business-central")
    .addHelpText(
      "after",
      formatHelpExamples(
        "vitrine init --spec openapi.yaml --upstream https://api.example.com",
        "vitrine init --preset xero",
      ),
    )
    .action(async (flags) => (await import("./commands/init.ts")).runInitCommand(flags));

  addSpecOptions(program.command("check"))
    .description("test the settings, the connection and the credential, and say what to fix")
    .argument("[profile]", "only this profile")
    .action(async (profile, flags) => (await import("./commands/check.ts")).runCheckCommand(profile, flags));

  addSpecOptions(program.command("trust"))
    .description("show a server's self-signed certificate, and pin it after confirmation")
    .argument("[profile]", "a profile name, or an https URL such as that of a token endpoint")
    .option("--fingerprint <sha256>", "confirm without a prompt, if the certificate has this fingerprint")
    .action(async (profile, flags) => (await import("./commands/trust.ts")).runTrustCommand(profile, flags));

  program
    .command("login")
    .description("save a running server's URL and your key, for stdio --remote")
    .argument("<url>", "the server's …/mcp URL")
    .action(async (url) => (await import("./commands/login.ts")).runLoginCommand(url));

  const grantsCommand = program
    .command("grants")
    .description("list and revoke OAuth grants, also while the server runs");
  addGrantFilterOptions(addSpecOptions(grantsCommand.command("list")))
    .description("show the active grants")
    .option("--json", "print JSON")
    .action(async (flags) => (await import("./commands/grants.ts")).runGrantsListCommand(flags));
  addGrantFilterOptions(addSpecOptions(grantsCommand.command("revoke")))
    .description("end one grant, or all grants of a user or a client")
    .argument("[id]", "a grant's id, as list prints it")
    .addHelpText("after", formatHelpExamples("vitrine grants revoke --subject ann"))
    .action(async (id, flags) => (await import("./commands/grants.ts")).runGrantsRevokeCommand(id, flags));

  program
    .command("audit")
    .description("filter and summarize the audit log")
    .option("--config <file>", "the settings file (default: ./vitrine.yaml, if it exists)")
    .option("--file <path>", "the log to read (default: audit.path)")
    .option("--caller <text>", "only this subject or caller")
    .option("--organization <text>", "only this organization")
    .option("--agent <id>", "only this agent")
    .option("--tool <pattern>", "only these tools, such as invoices.*")
    .option("--outcome <outcome>", "only this outcome, such as ok or denied")
    .option("--since <time>", "from this ISO time, or this long ago: 30m, 12h, 7d")
    .option("--until <time>", "before this time")
    .option("--summary", "print counts per caller, tool and outcome instead of the lines")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      formatHelpExamples("vitrine audit --since 24h --summary", "vitrine audit --tool 'invoices.*' --outcome denied"),
    )
    .action(async (flags) => (await import("./commands/audit.ts")).runAuditCommand(flags));

  return program;
}
