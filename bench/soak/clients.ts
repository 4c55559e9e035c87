// Checks that the server closes the connection of each kind of slow or idle client. Most of the run is idle time.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { measureElapsedMs } from "../support/measure.ts";
import { printTable } from "../support/table.ts";
import { buildHarnessSpec, buildToolCallJson, launchHarness, MIB, setApiResponse } from "./harness.ts";

const TIMEOUT_MARGIN_SECONDS = 10;
const GET_INVOICE_REQUEST = buildToolCallJson("invoices.get", { id: "7" });

const harness = await launchHarness(buildHarnessSpec(), { resultChars: 64 * MIB });
// The response must be larger than the kernel's socket buffers, so that the server's write blocks.
setApiResponse(JSON.stringify({ id: 7, note: "x".repeat(32 * MIB) }));

function buildRequestHead(contentLength: number): string {
  return `POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer soak\r\ncontent-length: ${contentLength}\r\n\r\n`;
}

function openSocket(initialData: string): Socket {
  const socket = connect(Number(new URL(harness.url).port), "127.0.0.1").on("error", () => {});
  socket.write(initialData);
  return socket;
}

/** Sends `initialData`, then `dataPerSecond` every second. Resolves when the server closes the connection. */
async function runSlowClient(initialData: string, dataPerSecond = ""): Promise<void> {
  const socket = openSocket(initialData).resume();
  const writeTimer = setInterval(() => socket.write(dataPerSecond), 1000);
  await new Promise((resolve) => socket.on("close", resolve));
  clearInterval(writeTimer);
}

/** Sends a request and never reads the response. Such a client cannot detect the close, so this polls /metrics. */
async function runNonReadingClient(): Promise<void> {
  const socket = openSocket(buildRequestHead(GET_INVOICE_REQUEST.length) + GET_INVOICE_REQUEST);
  await once(socket, "readable");
  while (await hasRequestsInFlight()) await sleep(1000);
  socket.destroy();
}

async function hasRequestsInFlight(): Promise<boolean> {
  const response = await fetch(`${harness.url}/metrics`);
  return !/^vitrine_requests_in_hand 0$/m.test(await response.text());
}

const CLIENT_CASES: [name: string, timeoutSeconds: number, runClient: () => Promise<void>][] = [
  ["Sends no data", 10, () => runSlowClient("")],
  ["Sends headers slowly", 10, () => runSlowClient("POST /mcp HTTP/1.1\r\nhost: localhost\r\nx-slow: ", "x")],
  ["Sends the body slowly", 30, () => runSlowClient(buildRequestHead(1000), " ")],
  // Node restarts a socket's timeout once if a write is in progress, so the 30 s timeout takes 60 s.
  ["Does not read the response", 60, runNonReadingClient],
  ["Is idle after a response", 65, () => runSlowClient("GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n")],
];

const rows = await Promise.all(
  CLIENT_CASES.map(async ([name, timeoutSeconds, runClient]) => {
    const failureTimer = setTimeout(
      () => assert.fail(`${name}: the connection is still open after its timeout of ${timeoutSeconds} s.`),
      (timeoutSeconds + TIMEOUT_MARGIN_SECONDS) * 1000,
    );
    const elapsedMs = await measureElapsedMs(runClient);
    clearTimeout(failureTimer);
    return [name, timeoutSeconds, elapsedMs / 1000];
  }),
);
await harness.stop();
printTable("Slow and idle clients", ["Client behavior", "Timeout, s", "Closed after, s"], rows);
