// Checks that ten times the input costs at most ten times the CPU. A quadratic cost would grow a hundredfold.
import assert from "node:assert/strict";
import { printTable } from "../support/table.ts";
import { buildHarnessSpec, buildToolCallJson, launchHarness, setApiResponse } from "./harness.ts";

const MAX_GROWTH_FACTOR = 10;
/** A call is repeated until it has used this much time, so that the timer's resolution does not matter. */
const MIN_CPU_MS = 300;
const ROUND_COUNT = 5;

const buildArray = <Item>(count: number, buildItem: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => buildItem(index));
const buildRowsJson = (count: number): string =>
  JSON.stringify(buildArray(count, (id) => ({ id, name: `Zażółć ${id}`, total: 12.5 })));
const buildGetInvoiceRequest = (id: string, extraArgs = {}): string =>
  buildToolCallJson("invoices.get", { id, ...extraArgs });

type PreparedCall = [requestJson: string, expectedResponse: RegExp];

/** `prepareCall` sets the API response if the case needs one, and builds a request for an input of `size`. */
const CALL_CASES: [name: string, baseSize: number, prepareCall: (size: number) => PreparedCall][] = [
  ["Request: a long value", 100_000, (size) => [buildGetInvoiceRequest("x".repeat(size)), /8 KiB/]],
  ["Request: spaces in an id", 250, (size) => [buildGetInvoiceRequest(`a.${" ".repeat(size)}b`), /"result"/]],
  [
    "Request: list items",
    20_000,
    (size) => [buildToolCallJson("invoices.list", { tag: buildArray(size, () => "a") }), /8 KiB/],
  ],
  [
    "Request: unknown arguments",
    5000,
    (size) => [
      buildGetInvoiceRequest("7", Object.fromEntries(buildArray(size, (index) => [`a${index}`, 1]))),
      /"error".*\ba0\b/,
    ],
  ],
  [
    "Response: fields",
    2000,
    (size) => {
      setApiResponse(JSON.stringify(Object.fromEntries(buildArray(size, (index) => [`field${index}`, index]))));
      return [buildGetInvoiceRequest("7"), new RegExp(`:${size - 1}}`)];
    },
  ],
  [
    "Response: escaped text",
    20_000,
    (size) => {
      setApiResponse(JSON.stringify({ note: '"ż\\\n'.repeat(size), last: 1 }));
      return [buildGetInvoiceRequest("7"), /last\\":1/];
    },
  ],
  [
    "Response: error message",
    10_000,
    (size) => {
      setApiResponse(JSON.stringify({ message: `Closed${" <".repeat(size)}` }), {}, 400);
      return [buildGetInvoiceRequest("7"), /400.*Closed/];
    },
  ],
  [
    "Rows",
    2001,
    (size) => {
      setApiResponse(buildRowsJson(size));
      return [buildToolCallJson("invoices.list"), new RegExp(`Zażółć ${size - 1}`)];
    },
  ],
  [
    "Rows, with _fields",
    2001,
    (size) => {
      setApiResponse(buildRowsJson(size));
      return [buildToolCallJson("invoices.list", { _fields: ["name"] }), new RegExp(`Zażółć ${size - 1}`)];
    },
  ],
  [
    "SQL text",
    300,
    (size) => [buildToolCallJson("sql.query", { sql: `SELECT 1 IN (${buildArray(size, String)})` }), /\[\[true]]/],
  ],
];

const SPEC_CASES: [name: string, baseSize: number, buildPath: (index: number) => string][] = [
  ["Spec: paths", 500, (index) => `/ledger${index}-entries/{id}`],
  ["Spec: long names", 500, (index) => `/general-ledger${index}-reconciliation-adjustment-entries`],
  ["Spec: paths in Chinese", 500, (index) => `/${String.fromCodePoint(0x4e00 + index)}`],
];

// A previous check may have set a very large API response, whose cost would dominate the measurements.
setApiResponse("{}");
const harness = await launchHarness(buildHarnessSpec(), { resultChars: 10_000_000 });

/** Returns the server's CPU time per call. For SQL it returns elapsed time, because the worker is another process. */
async function measureCallCostMs([requestJson, expectedResponse]: PreparedCall, caseName: string): Promise<number> {
  const readClockMs = async (): Promise<number> =>
    caseName.startsWith("SQL") ? performance.now() : (await harness.getUsage()).cpuMs;
  const sendCall = async (): Promise<void> => {
    const response = await harness.post(requestJson);
    if (!expectedResponse.test(response))
      assert.fail(`${caseName}: the response does not match ${expectedResponse}: ${response.slice(0, 500)}`);
  };
  await sendCall();
  const startMs = await readClockMs();
  let callCount = 0;
  for (; callCount < 3 || (await readClockMs()) - startMs < MIN_CPU_MS; callCount++) await sendCall();
  return ((await readClockMs()) - startMs) / callCount;
}

/** Returns the CPU time of a new server up to its first `tools/list`, for a spec with `pathCount` additional paths. */
async function measureToolListCpuMs(pathCount: number, buildPath: (index: number) => string): Promise<number> {
  const paths = Object.fromEntries(buildArray(pathCount, (index) => [buildPath(index), { get: {} }]));
  const server = await launchHarness(buildHarnessSpec(paths));
  const { tools } = JSON.parse(await server.post('{"jsonrpc":"2.0","id":1,"method":"tools/list"}')).result;
  assert(tools.length >= pathCount, `tools/list returned ${tools.length} tools; expected at least ${pathCount}.`);
  const { cpuMs } = await server.getUsage();
  await server.stop();
  return cpuMs;
}

const costs: [name: string, baseSize: number, baseMs: number, tenfoldMs: number][] = [];
for (const [name, baseSize, prepareCall] of CALL_CASES) {
  // Noise and JIT compilation can only add time, so use the minimum over the rounds.
  const baseSamplesMs: number[] = [];
  const tenfoldSamplesMs: number[] = [];
  for (let round = 0; round < ROUND_COUNT; round++) {
    baseSamplesMs.push(await measureCallCostMs(prepareCall(baseSize), name));
    tenfoldSamplesMs.push(await measureCallCostMs(prepareCall(baseSize * 10), name));
  }
  costs.push([name, baseSize, Math.min(...baseSamplesMs), Math.min(...tenfoldSamplesMs)]);
}
await harness.stop();
for (const [name, baseSize, buildPath] of SPEC_CASES) {
  const baseMs = await measureToolListCpuMs(baseSize, buildPath);
  costs.push([name, baseSize, baseMs, await measureToolListCpuMs(baseSize * 10, buildPath)]);
}

printTable(
  "Cost of ten times the input",
  ["Input", "Base size", "CPU ms", "CPU ms at ten times the size", "Growth factor"],
  costs.map(([name, baseSize, baseMs, tenfoldMs]) => [name, baseSize, baseMs, tenfoldMs, tenfoldMs / baseMs]),
);
for (const [name, , baseMs, tenfoldMs] of costs) {
  const factor = tenfoldMs / baseMs;
  assert(factor <= MAX_GROWTH_FACTOR, `${name}: the growth factor ${factor.toFixed(1)} exceeds ${MAX_GROWTH_FACTOR}.`);
}
