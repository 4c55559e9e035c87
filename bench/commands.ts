/** Measures CLI commands from process start to exit. The competitor has no such command, so it makes one call on stdio. */
import { equal, ok } from "node:assert";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { buildCompetitorArguments, createCompetitorTarget } from "./support/competitor.ts";
import { computeMedian, measureElapsedMs, measureMedian } from "./support/measure.ts";
import { type Payload, selectPayloads } from "./support/payloads.ts";
import { launchProcess, writeTempJsonFile } from "./support/process.ts";
import { buildFixedApiSettings, CLI_PATH, launchFixedApi } from "./support/servers.ts";
import { measureDemoFirstCallMs } from "./support/startup.ts";
import { launchStdioServer } from "./support/stdio-client.ts";
import { printTable, type TableRow } from "./support/table.ts";

const RUN_COUNT = 5;
const COUNT_SQL = "SELECT count(*) AS invoices FROM invoices";

export async function runBenchmark(): Promise<void> {
  const api = await launchFixedApi();
  const configPath = writeTempJsonFile(buildFixedApiSettings(api));
  const rows: TableRow[] = [];
  for (const payload of selectPayloads()) {
    const callArgs = ["call", payload.toolName, JSON.stringify(payload.args), "--config", configPath];
    const vitrineSamplesMs: number[] = [];
    const competitorSamplesMs: number[] = [];
    while (vitrineSamplesMs.length < RUN_COUNT) {
      vitrineSamplesMs.push(await measureCommandMs(callArgs, payload.expectedResult));
      competitorSamplesMs.push(await measureCompetitorCallMs(buildCompetitorArguments(api.url, api.specPath), payload));
    }
    const vitrineMs = computeMedian(vitrineSamplesMs);
    const competitorMs = computeMedian(competitorSamplesMs);
    rows.push([`vitrine call: ${payload.label}`, vitrineMs, competitorMs, vitrineMs / competitorMs]);
  }

  const sampleApi = await startSampleApi({ invoiceCount: 2000 });
  const sqlArgs = ["sql", COUNT_SQL, "--format", "csv", "--upstream", sampleApi.url];
  const sqlMs = await measureMedian(RUN_COUNT, () => measureCommandMs(sqlArgs, "invoices\r\n2000"));
  rows.push(["vitrine sql: 2,000 invoices", sqlMs]);
  rows.push(["vitrine demo, to its first call result", await measureMedian(RUN_COUNT, measureDemoFirstCallMs)]);
  printTable("Commands, in ms", ["Command", "Vitrine", "Competitor", "÷ competitor"], rows);
  await Promise.all([api.stop(), sampleApi.close()]);
}

function measureCommandMs(args: string[], expectedOutput: string): Promise<number> {
  return measureElapsedMs(async () => {
    const { child } = launchProcess([CLI_PATH, ...args], { pipeStdio: true, env: { VITRINE_API_KEY: "demo" } });
    const [output, [exitCode]] = await Promise.all([text(child.stdout as Readable), once(child, "exit")]);
    equal(exitCode, 0, `vitrine ${args[0]} exited with code ${exitCode}.`);
    ok(output.trimEnd() === expectedOutput, `vitrine ${args[0]} printed unexpected output: ${output.slice(0, 500)}`);
  });
}

function measureCompetitorCallMs(args: string[], payload: Payload): Promise<number> {
  return measureElapsedMs(async () => {
    const competitor = await launchStdioServer(args);
    await createCompetitorTarget(competitor, payload).call();
    await competitor.stop();
  });
}
