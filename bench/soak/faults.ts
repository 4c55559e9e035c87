// Sends calls from many callers to a loopback API that injects faults, then checks responses, memory and the audit log.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { readAuditLog } from "../../src/telemetry/audit/reader.ts";
import { type ApiBehavior, buildRecordJson, FAULTY_API_SPEC, startFaultyApi } from "../support/faulty-api.ts";
import { computeMedian } from "../support/measure.ts";
import { createTempPath, launchServer, writeTempJsonFile } from "../support/process.ts";
import { CLI_PATH, RAISED_LIMITS } from "../support/servers.ts";
import { printTable } from "../support/table.ts";

const CALL_COUNT = Number(process.argv[3] ?? 200_000);
assert(
  Number.isInteger(CALL_COUNT) && CALL_COUNT >= 1000 && CALL_COUNT <= 1e6,
  `The call count is "${process.argv[3]}". It must be an integer from 1,000 to 1,000,000.`,
);
const CONNECTION_COUNT = Math.min(500, Math.floor(CALL_COUNT / 100));
const MAX_CONCURRENT_CALLS = CONNECTION_COUNT * 2;
const CALLER_COUNT = 5000;
const ROUND_COUNT = 10;
const UPSTREAM_TIMEOUT_MS = 4000;
/** Every nth call gets the fault, and other calls are healthy. The intervals are primes, so they rarely coincide. */
const FAULT_INTERVALS: [ApiBehavior, number][] = [
  ["bomb", 1999],
  ["stall", 499],
  ["reset", 101],
  ["truncated", 53],
  ["slow", 47],
];

const api = await startFaultyApi();
const auditPath = createTempPath(".jsonl");
const configPath = writeTempJsonFile({
  spec: writeTempJsonFile(FAULTY_API_SPEC),
  upstream: { url: api.url, timeoutMs: UPSTREAM_TIMEOUT_MS },
  limits: { ...RAISED_LIMITS, callsAtOnce: MAX_CONCURRENT_CALLS },
  audit: { path: auditPath, maxMb: 10_000 },
});
const server = await launchServer((port) => [
  "--max-old-space-size=256",
  CLI_PATH,
  "serve",
  "--config",
  configPath,
  "--port",
  port,
]);
const serverExit = once(server.child, "exit");
const pool = new Pool(server.url, { headersTimeout: UPSTREAM_TIMEOUT_MS * 5, bodyTimeout: UPSTREAM_TIMEOUT_MS * 5 });
/** Keyed by the API behavior and the outcome, such as `healthy ok`. */
const countsByOutcome = new Map<string, number>();
let sentCallCount = 0;
/** When the last restart of the API ended. A call that started earlier is allowed to fail. */
let apiDownUntilMs = 0;

/**
 * Requests a record with `behavior`. Returns `ok`, `shed` or the status of the error.
 * Throws if the response is incorrect, belongs to another caller, or does not arrive within the timeout.
 */
async function sendCall(behavior: ApiBehavior): Promise<string> {
  const id = `${behavior}-${++sentCallCount}`;
  const authorization = `Bearer caller-${sentCallCount % CALLER_COUNT}`;
  const body = JSON.stringify({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "invoices.get", arguments: { id } },
  });
  const startTime = performance.now();
  const response = await pool.request({ method: "POST", path: "/mcp", headers: { authorization }, body });
  const text = await response.body.text();
  const { result, error } = JSON.parse(text);
  if (result) {
    assert(behavior === "healthy" || behavior === "slow", `Call ${id} succeeded, but should have failed: ${text}`);
    assert.equal(result.content[0].text, buildRecordJson(id, authorization));
  } else assert([502, 503, 504].includes(error.data?.status), `Call ${id} failed with an unexpected status: ${text}`);
  let outcome = "ok";
  if (!result) outcome = response.statusCode === 503 ? "shed" : String(error.data.status);
  const isDuringRestart = behavior === "healthy" && startTime < apiDownUntilMs;
  const key = `${isDuringRestart ? "restarting" : behavior} ${outcome}`;
  countsByOutcome.set(key, getOutcomeCount(key) + 1);
  return outcome;
}

function getOutcomeCount(key: string): number {
  return countsByOutcome.get(key) ?? 0;
}

function selectBehavior(callNumber: number): ApiBehavior {
  return FAULT_INTERVALS.find(([, interval]) => callNumber % interval === 0)?.[0] ?? "healthy";
}

async function restartApi(): Promise<void> {
  apiDownUntilMs = Number.POSITIVE_INFINITY;
  await api.restart();
  apiDownUntilMs = performance.now();
}

/** Returns the server's resident memory in MB after each round. The API restarts halfway through every third round. */
async function runSoakRounds(): Promise<number[]> {
  const rssSamplesMb: number[] = [];
  for (let round = 1; round <= ROUND_COUNT; round++) {
    const restartCallCount = round % 3 === 0 ? Math.floor((CALL_COUNT * (round - 0.5)) / ROUND_COUNT) : -1;
    let pendingRestart: Promise<void> | undefined;
    const runConnection = async (): Promise<void> => {
      while (sentCallCount < (CALL_COUNT * round) / ROUND_COUNT) {
        if (sentCallCount === restartCallCount) pendingRestart = restartApi();
        await sendCall(selectBehavior(sentCallCount + 1));
      }
    };
    await Promise.all(Array.from({ length: CONNECTION_COUNT }, runConnection));
    await pendingRestart;
    rssSamplesMb.push((await server.getUsage()).rssMb);
  }
  return rssSamplesMb;
}

/** Sends twice `limits.callsAtOnce` calls concurrently. Returns the latency in milliseconds of each shed call. */
async function measureLoadShedding(): Promise<number[]> {
  const startTime = performance.now();
  const measureShedLatency = async (): Promise<number[]> =>
    (await sendCall("stall")) === "shed" ? [performance.now() - startTime] : [];
  return (await Promise.all(Array.from({ length: MAX_CONCURRENT_CALLS * 2 }, measureShedLatency))).flat();
}

/** Returns the seconds until the server closes a connection that sends only `initialData`. */
async function measureDisconnectSeconds(initialData: string): Promise<number> {
  const startTime = performance.now();
  const socket = connect(Number(new URL(server.url).port), "127.0.0.1");
  socket.resume().write(initialData);
  await once(socket, "close", { signal: AbortSignal.timeout(60_000) });
  return (performance.now() - startTime) / 1000;
}

async function assertGracefulShutdown(): Promise<void> {
  const inFlightCalls = Array.from({ length: 10 }, () => sendCall("slow"));
  await sleep(250);
  server.child.kill("SIGTERM");
  assert.deepEqual(await Promise.all(inFlightCalls), Array(10).fill("ok"), "SIGTERM dropped calls in flight.");
  assert.deepEqual(await serverExit, [0, null]);
}

const pendingDisconnects = Promise.all(["", "POST /mcp HTTP/1.1\r\nHost: localhost\r\n"].map(measureDisconnectSeconds));
const rssMbByRound = await runSoakRounds();
const healthyCallCount = [...countsByOutcome].reduce(
  (sum, [key, count]) => sum + (key.startsWith("healthy") ? count : 0),
  0,
);
const shedLatenciesMs = await measureLoadShedding();
const disconnectSeconds = await pendingDisconnects;
await assertGracefulShutdown();
let auditLineCount = 0;
for await (const _ of readAuditLog(auditPath, () => assert.fail("The audit log contains a corrupt line.")))
  auditLineCount++;

printTable(
  "Outcomes",
  ["API behavior", "Outcome", "Calls"],
  [...countsByOutcome].sort().map(([key, count]) => [...key.split(" "), count]),
);
printTable(
  `${CONNECTION_COUNT} connections, ${Math.min(CALLER_COUNT, sentCallCount)} callers, a heap of 256 MB`,
  ["Metric", "Value"],
  [
    ["Calls; audit lines", `${sentCallCount}; ${auditLineCount}`],
    ["Memory after each round, MB", rssMbByRound.map(Math.round).join(" ")],
    [
      `Shed, of ${MAX_CONCURRENT_CALLS * 2} concurrent calls; median ms`,
      `${shedLatenciesMs.length}; ${Math.round(computeMedian(shedLatenciesMs))}`,
    ],
    ["Seconds until disconnect: no data; incomplete headers", disconnectSeconds.map(Math.round).join("; ")],
  ],
);

assert.equal(auditLineCount, sentCallCount, `The audit log has ${auditLineCount} lines for ${sentCallCount} calls.`);
assert.equal(
  getOutcomeCount("healthy ok") + getOutcomeCount("healthy shed"),
  healthyCallCount,
  "Calls to the healthy API failed with an outcome other than shed.",
);
assert(getOutcomeCount("healthy ok") > healthyCallCount * 0.9, "More than 10% of the healthy calls were shed.");
// A gzip bomb raises a single sample temporarily, so a leak is detected from the minimum of the last three rounds.
const finalRssMb = Math.min(...rssMbByRound.slice(-3));
const maxRssMb = computeMedian(rssMbByRound.slice(2, 5)) * 1.25 + 64;
assert(finalRssMb < maxRssMb, `Resident memory grew to ${finalRssMb} MB; expected less than ${maxRssMb} MB.`);
assert(
  shedLatenciesMs.length > 0 && computeMedian(shedLatenciesMs) < UPSTREAM_TIMEOUT_MS / 2,
  `Calls above limits.callsAtOnce were not shed within ${UPSTREAM_TIMEOUT_MS / 2} ms.`,
);
console.log("\nNo crash, hang, misrouted response or lost audit line.");
