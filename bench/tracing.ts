/** Compares CPU per small call with tracing off and on. The target is at most 1.1 times the CPU without tracing. */
import { ok } from "node:assert";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { computeMedian, measureCpuPerCall } from "./support/measure.ts";
import { GET_PAYLOAD } from "./support/payloads.ts";
import { stopProcesses } from "./support/process.ts";
import { buildFixedApiSettings, createVitrineTarget, launchFixedApi, launchVitrine } from "./support/servers.ts";
import { printTable } from "./support/table.ts";

/** CPU per call differs between two processes of the same build, so each figure is a median over several pairs. */
const SERVER_PAIR_COUNT = 7;

export async function runBenchmark(): Promise<void> {
  let exportCount = 0;
  const collector = createServer((request, response) => {
    exportCount++;
    request.resume().on("end", () => response.end("{}"));
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const otlpEndpoint = `http://127.0.0.1:${(collector.address() as AddressInfo).port}`;
  const api = await launchFixedApi();
  const settings = buildFixedApiSettings(api);
  const pairs: number[][] = [];
  while (pairs.length < SERVER_PAIR_COUNT) {
    const servers = [await launchVitrine(settings), await launchVitrine({ ...settings, telemetry: { otlpEndpoint } })];
    const targets = servers.map((server) => createVitrineTarget(server, GET_PAYLOAD));
    const [offMs = 0, onMs = 0] = await measureCpuPerCall(targets, { roundMs: 700 });
    pairs.push([offMs, onMs, onMs / offMs]);
    await stopProcesses(servers);
  }
  ok(exportCount > 0, "The collector received no spans.");
  printTable(
    `CPU ms per ${GET_PAYLOAD.label}, with every call traced`,
    ["Tracing off", "Tracing on", "÷ off (target: 1.1)"],
    [[0, 1, 2].map((column) => computeMedian(pairs.map((pair) => pair[column] as number)))],
  );
  collector.close();
  await api.stop();
}
