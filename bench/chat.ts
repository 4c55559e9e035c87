/** Measures the latency and CPU time that /api/chat adds, using a scripted model that responds immediately. */
import { setTimeout as sleep } from "node:timers/promises";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { MODEL_PROVIDERS, startModelServer } from "../test/support/model-server.ts";
import { createCompetitorTarget, launchCompetitor } from "./support/competitor.ts";
import { type BenchmarkTarget, computeMedian, measureCpuPerCall } from "./support/measure.ts";
import { GET_PAYLOAD, type Payload, selectPayloads } from "./support/payloads.ts";
import { stopProcesses } from "./support/process.ts";
import { buildFixedApiSettings, launchFixedApi, launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const WARMUP_ROUND_COUNT = 60;
const ROUND_COUNT = 100;
const IDLE_MS = 2000;
const CHAT_REQUEST_BODY = JSON.stringify({ messages: [{ role: "user", content: "What is overdue?" }] });
const MODEL_RESPONSE_TEXT = "Forty-two.";
/** The scripted model streams its text in two halves. */
const FIRST_TOKEN = MODEL_RESPONSE_TEXT.slice(0, MODEL_RESPONSE_TEXT.length / 2);

interface StreamTiming {
  firstByteMs: number;
  firstTokenMs: number;
}

export async function runBenchmark(): Promise<void> {
  await benchmarkTextResponses();
  await benchmarkToolCallResponses();
}

/** Compares a chat request with a direct request to the model. Vitrine has the finance tools, and none is called. */
async function benchmarkTextResponses(): Promise<void> {
  const api = await startSampleApi({ invoiceCount: 20 });
  const rows: TableRow[] = [];
  for (const provider of MODEL_PROVIDERS) {
    const model = await startModelServer(provider, () => ({ text: MODEL_RESPONSE_TEXT }));
    const identity = { path: "/me", subject: "id" };
    const vitrine = await launchVitrine({ upstream: { url: api.url }, identity, chat: model.settings });
    await sleep(IDLE_MS);
    const modelUrl = `${model.settings.baseUrl}/${provider === "anthropic" ? "messages" : "chat/completions"}`;
    const rounds: { proxied: StreamTiming; direct: StreamTiming }[] = [];
    let warmupCpuMs = 0;
    while (rounds.length < WARMUP_ROUND_COUNT + ROUND_COUNT) {
      if (rounds.length === WARMUP_ROUND_COUNT) warmupCpuMs = (await vitrine.getUsage()).cpuMs;
      const proxied = await measureChatTiming(vitrine.url);
      // The direct request has the same body that Vitrine sent to the model.
      rounds.push({ proxied, direct: await measureStreamTiming(modelUrl, model.requests[0].raw, /stop/) });
    }
    const measuredRounds = rounds.slice(WARMUP_ROUND_COUNT);
    rows.push([
      provider,
      computeMedian(measuredRounds.map(({ proxied }) => proxied.firstByteMs)),
      computeMedian(measuredRounds.map(({ proxied, direct }) => proxied.firstTokenMs - direct.firstTokenMs)),
      ((await vitrine.getUsage()).cpuMs - warmupCpuMs) / ROUND_COUNT,
      rounds[0]?.proxied.firstTokenMs ?? 0,
    ]);
    await vitrine.stop();
    model.close();
  }
  await api.close();
  const headers = [
    "Provider",
    "First streamed byte",
    "Added before the first token",
    "CPU per response",
    `First token, ${IDLE_MS / 1000} s after startup`,
  ];
  printTable(`Chat, in ms (medians of ${ROUND_COUNT}; target: under 20 added)`, headers, rows);
}

/** The model calls the tool of each payload, and returns the expected text only if the tool result is exact. */
async function benchmarkToolCallResponses(): Promise<void> {
  const api = await launchFixedApi();
  const competitor = await launchCompetitor(api.url, api.specPath);
  let payload: Payload;
  const model = await startModelServer("anthropic", ({ toolResults: [toolResult] }: { toolResults: string[] }) => {
    // The model server records every request, which would exhaust memory here.
    model.requests.length = 0;
    if (toolResult === undefined) return { toolCalls: [[payload.toolName.replace(".", "_"), payload.args]] };
    return { text: toolResult === payload.expectedResult ? MODEL_RESPONSE_TEXT : toolResult.slice(0, 400) };
  });
  const vitrine = await launchVitrine({
    ...buildFixedApiSettings(api),
    identity: { path: GET_PAYLOAD.path, subject: "id" },
    chat: model.settings,
  });
  const chatTarget: BenchmarkTarget = { processes: [vitrine], call: () => measureChatTiming(vitrine.url) };
  const rows: TableRow[] = [];
  for (payload of selectPayloads()) {
    const targets = [chatTarget, createCompetitorTarget(competitor, payload)];
    const cpuTimesMs = await measureCpuPerCall(targets, { warmupMs: 2000, roundMs: 1000, concurrency: 4 });
    rows.push([payload.label, ...cpuTimesMs]);
  }
  printTable(
    "CPU ms per chat request with one tool call",
    ["API response", "Chat request", "Competitor, tool call only"],
    rows,
  );
  model.close();
  await stopProcesses([vitrine, competitor, api]);
}

function measureChatTiming(vitrineUrl: string): Promise<StreamTiming> {
  return measureStreamTiming(`${vitrineUrl}/api/chat`, CHAT_REQUEST_BODY, /"finishReason":"stop"/);
}

/** Posts `body` to `url` and times the stream. Throws unless it contains `FIRST_TOKEN` and matches `finishPattern`. */
async function measureStreamTiming(url: string, body: string, finishPattern: RegExp): Promise<StreamTiming> {
  const headers = { authorization: "Bearer demo", "content-type": "application/json" };
  const startTime = performance.now();
  const response = await fetch(url, { method: "POST", headers, body });
  let text = "";
  let firstByteMs = 0;
  let firstTokenMs = 0;
  for await (const chunk of response.body ?? []) {
    firstByteMs ||= performance.now() - startTime;
    text += Buffer.from(chunk);
    if (text.includes(FIRST_TOKEN)) firstTokenMs ||= performance.now() - startTime;
  }
  if (!firstTokenMs || !finishPattern.test(text))
    throw new Error(`The response from ${url} lacks "${FIRST_TOKEN}" or ${finishPattern}: ${text.slice(0, 500)}`);
  return { firstByteMs, firstTokenMs };
}
