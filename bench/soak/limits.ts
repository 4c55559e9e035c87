// Checks that each documented limit accepts its maximum value and rejects the next one, with a limited heap.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { brotliCompressSync, constants, deflateSync, gzipSync } from "node:zlib";
import { measureElapsedMs } from "../support/measure.ts";
import { createTempPath, launchProcess, writeTempJsonFile } from "../support/process.ts";
import { CLI_PATH } from "../support/servers.ts";
import { printTable } from "../support/table.ts";
import {
  API_URL,
  buildHarnessSpec,
  buildServeArguments,
  buildToolCallJson,
  launchHarness,
  MAX_HEAP_MB,
  MIB,
  setApiResponse,
} from "./harness.ts";

const MAX_RSS_MB = 768;
/** Concurrent calls may also buffer the default 256 MB of limits.inFlightMb. */
const MAX_CONCURRENT_RSS_MB = MAX_RSS_MB + 256;
const MAX_REJECTION_MS = 10_000;
const PING_REQUEST = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
const PING_RESPONSE_PATTERN = /"result":\{}/;

const harness = await launchHarness();
const peakRssSamplesMb: number[] = [];

function buildNestedJson(depth: number): string {
  return `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
}

function callWithApiResponse(body: string, id = "7"): Promise<string> {
  setApiResponse(body);
  return harness.post(buildToolCallJson("invoices.get", { id }));
}

/** A million small rows, which use more memory than one long value of the same size. */
const ROWS_JSON = Buffer.from(
  `[${Array.from({ length: 1_000_000 }, (_, id) => `{"id":${id},"total":12.50,"name":"${"x".repeat(24)}"}`)}]`,
);

const ENCODERS: Record<string, (body: Buffer) => Buffer> = {
  identity: (body) => body,
  gzip: (body) => gzipSync(body, { level: 1 }),
  deflate: (body) => deflateSync(body, { level: 1 }),
  br: (body) => brotliCompressSync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }),
};

/** Calls `invoices.list` with an API response of `ROWS_JSON`, padded to `byteCount` and then encoded. */
function listEncodedRows(byteCount: number, encoding: string, encode: (body: Buffer) => Buffer): Promise<string> {
  setApiResponse(encode(Buffer.concat([ROWS_JSON, Buffer.alloc(byteCount - ROWS_JSON.length, " ")])), {
    "content-encoding": encoding,
  });
  return harness.post(buildToolCallJson("invoices.list"));
}

/** Starts a server with a spec of `byteCount`. Returns its response to a ping, or its stderr if the spec is too large. */
async function startWithSpecSize(byteCount: number): Promise<string> {
  const spec = buildHarnessSpec({}, "x".repeat(byteCount - JSON.stringify(buildHarnessSpec()).length));
  if (byteCount > 64 * MIB) {
    const env = { VITRINE_STATE_DIR: createTempPath("-state") };
    return spawnSync(process.execPath, buildServeArguments(spec, "0"), {
      env,
      timeout: 60_000,
    }).stderr.toString();
  }
  const server = await launchHarness(spec);
  const response = await server.post(PING_REQUEST);
  peakRssSamplesMb.push(await server.getPeakRssMb());
  await server.stop();
  return response;
}

/** Runs `vitrine inspect` on a spec of `fileCount` files, and returns the withheld operations as JSON. */
function inspectMultiFileSpec(fileCount: number): string {
  const paths = Array.from({ length: fileCount - 1 }, (_, index) => [
    `/ledger${index}`,
    { $ref: basename(writeTempJsonFile({ get: {} })) },
  ]);
  const specPath = writeTempJsonFile(buildHarnessSpec(Object.fromEntries(paths)));
  const args = [`--max-old-space-size=${MAX_HEAP_MB}`, CLI_PATH, "inspect", "--json", "--spec", specPath];
  const { stdout } = spawnSync(process.execPath, args, { maxBuffer: 64 * MIB, timeout: 60_000 });
  return JSON.stringify(JSON.parse(String(stdout)).withheld);
}

function querySum(rowCount: number, pageSize: number): Promise<string> {
  setApiResponse((page) => {
    const offset = (page - 1) * pageSize;
    const length = Math.max(0, Math.min(pageSize, rowCount - offset));
    return `{"total":${rowCount},"items":[${Array.from({ length }, (_, index) => `{"id":${offset + index},"amount":0.25}`)}]}`;
  });
  return harness.post(buildToolCallJson("sql.query", { sql: "SELECT sum(amount) FROM entries", fresh: true }));
}

/** Sends a line of `byteCount` and returns its response. A second ping must succeed even if that line is rejected. */
async function sendStdioLine(byteCount: number): Promise<string> {
  const { child } = launchProcess([`--max-old-space-size=${MAX_HEAP_MB}`, CLI_PATH, "stdio", "--upstream", API_URL], {
    pipeStdio: true,
  });
  child.stdin?.end(`${PING_REQUEST.padEnd(byteCount)}\n${PING_REQUEST.replace("1", "2")}\n`);
  const output = await text(child.stdout as Readable);
  assert.match(output, /"id":2,"result"/);
  return output.replace(/.*"id":2,.*/, "");
}

const FIRST_ROW_PATTERN = /"result".*total\\":12\.50/;
/** The patterns match statuses, setting names and values, so that rewording a message does not break the check. */
type LimitCase = [
  name: string,
  maxSize: number,
  sendInput: (size: number) => Promise<string>,
  acceptedPattern: RegExp,
  rejectedPattern: RegExp,
];
const LIMIT_CASES: LimitCase[] = [
  [
    "Request, bytes",
    MIB,
    (size) => harness.post(PING_REQUEST.padEnd(size)),
    PING_RESPONSE_PATTERN,
    /"code":-32600.*\b1 MiB/,
  ],
  ["A line on stdio, bytes", MIB, sendStdioLine, PING_RESPONSE_PATTERN, /"code":-32600.*\b1 MiB/],
  [
    "Upstream URL, bytes",
    8192,
    (size) => callWithApiResponse('{"paid":1}', "x".repeat(size - `${API_URL}/invoices/`.length)),
    /paid/,
    /\b8 KiB/,
  ],
  [
    "Request nesting",
    64,
    (size) => harness.post(`${PING_REQUEST.slice(0, -1)},"params":${buildNestedJson(size - 1)}}`),
    PING_RESPONSE_PATTERN,
    /"error".*64/,
  ],
  ["Response nesting", 64, (size) => callWithApiResponse(buildNestedJson(size)), /"result".*:1}{64}/, /"error".*64/],
  [
    "Batch",
    20,
    (size) => harness.post(`[${Array(size).fill(PING_REQUEST)}]`),
    PING_RESPONSE_PATTERN,
    /"code":-32600.*\b20\b/,
  ],
  ...Object.entries(ENCODERS).map(
    ([name, encode]): LimitCase => [
      `API response in ${name}, bytes`,
      64 * MIB,
      (size) => listEncodedRows(size, name, encode),
      FIRST_ROW_PATTERN,
      /\b64 MiB.*"status":502/,
    ],
  ),
  ["Spec, bytes", 64 * MIB, startWithSpecSize, PING_RESPONSE_PATTERN, /\b64 MiB/],
  ["Spec, files", 5000, async (fileCount) => inspectMultiFileSpec(fileCount), /^\[]$/, /\b5,?000 files/],
  ["Rows in a query", 1_000_000, (rowCount) => querySum(rowCount, 2000), /\[\[\\"250000\.0+\\"]]/, /limits\.sqlRows/],
  [
    "Requests in a call",
    1000,
    (pageCount) => querySum(pageCount * 10, 10),
    /\[\[\\"2500\.0+\\"]]/,
    /limits\.requestsPerCall/,
  ],
  [
    "SQL text, characters",
    20_000,
    (size) => harness.post(buildToolCallJson("sql.query", { sql: "SELECT 42".padEnd(size) })),
    /\[\[42]]/,
    /20,?000/,
  ],
];

const rows: [name: string, maxSize: number, rejectionMs: number, peakRssMb: number][] = [];
for (const [name, maxSize, sendInput, acceptedPattern, rejectedPattern] of LIMIT_CASES) {
  assert.match(
    (await sendInput(maxSize)).slice(0, 1000),
    acceptedPattern,
    `${name}: the size ${maxSize} was not accepted.`,
  );
  const rejectionMs = await measureElapsedMs(async () =>
    assert.match((await sendInput(maxSize + 1)).slice(0, 1000), rejectedPattern),
  );
  assert.match(await harness.post(PING_REQUEST), PING_RESPONSE_PATTERN);
  rows.push([name, maxSize, rejectionMs, Math.max(await harness.getPeakRssMb(), ...peakRssSamplesMb)]);
}

const repeatJsonFragment = (fragment: string, byteCount: number): string =>
  `${fragment},`.repeat(byteCount / (fragment.length + 1) - 2) + fragment;
const DENSE_BODY_BUILDERS: ((byteCount: number) => string)[] = [
  ...["0", "{}", '{"id":1}', '{"pwd":1}', `{${repeatJsonFragment('"pwd":1', 800)}}`].map(
    (item) => (byteCount: number) => `[${repeatJsonFragment(item, byteCount)}]`,
  ),
  ...['"a":1', `"a":{${repeatJsonFragment('"a":1', 240)}}`, `"a":${buildNestedJson(60)}`].map(
    (field) => (byteCount: number) => `{${repeatJsonFragment(field, byteCount)}}`,
  ),
];
// Each body has as many items, fields or secrets as fit in its size. It may be rejected, but must not exhaust the heap.
for (const buildBody of DENSE_BODY_BUILDERS) {
  for (const byteCount of [1.5 * MIB, 6 * MIB, 64 * MIB]) {
    setApiResponse(buildBody(byteCount));
    assert.match(await harness.post(buildToolCallJson("invoices.list")), /"result"|"status":502/);
  }
}
// Concurrent responses must not exhaust the heap either, whether their bytes or their items exceed limits.inFlightMb.
for (const body of [ROWS_JSON, `[${repeatJsonFragment("0", 2 * MIB)}]`]) {
  setApiResponse(body);
  const responses = await Promise.all(
    Array.from({ length: 12 }, () => harness.post(buildToolCallJson("invoices.list"))),
  );
  for (const response of responses) assert.match(response, /"result"|limits\.inFlightMb/);
  assert.match(await harness.post(buildToolCallJson("invoices.list")), /"result"/);
}
const finalPeakRssMb = await harness.getPeakRssMb();
await harness.stop();

printTable(
  `Limits, with a heap of ${MAX_HEAP_MB} MB`,
  ["Limit", "Maximum", "Build and reject maximum + 1, ms", "Peak memory so far, MB"],
  rows,
);
console.log(`\nPeak memory after dense responses and concurrent large responses: ${Math.round(finalPeakRssMb)} MB.`);
assert(
  finalPeakRssMb < MAX_CONCURRENT_RSS_MB,
  `Peak resident memory of ${finalPeakRssMb} MB exceeds ${MAX_CONCURRENT_RSS_MB} MB.`,
);
for (const [name, , rejectionMs, peakRssMb] of rows) {
  assert(
    rejectionMs < MAX_REJECTION_MS,
    `${name}: the rejection took ${rejectionMs} ms; expected less than ${MAX_REJECTION_MS}.`,
  );
  assert(peakRssMb < MAX_RSS_MB, `${name}: peak resident memory of ${peakRssMb} MB exceeds ${MAX_RSS_MB} MB.`);
}
