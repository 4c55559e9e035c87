import { expect, test } from "vitest";
import { getHttpRetryDelayMs } from "../../../src/proxy/http/retry.ts";
import type { HttpResponse } from "../../../src/proxy/http/send.ts";

const TIMEOUT_MS = 30_000;
const REFUSED_CONNECTION = Object.assign(new Error("connect"), { code: "ECONNREFUSED" });

function buildResponse(status: number, headers: Record<string, string> = {}): HttpResponse {
  return { status, headers, body: Buffer.alloc(0) };
}

/** Returns the sum of the delays between all attempts, if each attempt ends in `outcome`. */
function getTotalDelayMs(outcome: HttpResponse | Error, history): number {
  let totalMs = 0;
  for (let attemptCount = 1; ; attemptCount++) {
    const delayMs = getHttpRetryDelayMs(outcome, { attemptCount, remainingMs: TIMEOUT_MS - totalMs, ...history });
    if (delayMs === undefined) return totalMs;
    totalMs += delayMs;
  }
}

test.each([
  ["a refused connection", REFUSED_CONNECTION, {}, 1500, 3000],
  ["503", buildResponse(503), {}, 1500, 3000],
  ["a refused connection after a successful request", REFUSED_CONNECTION, { hasProgress: true }, 19_000, TIMEOUT_MS],
  [
    "a refused connection of an API that has responded before",
    REFUSED_CONNECTION,
    { hasApiResponded: true },
    19_000,
    TIMEOUT_MS,
  ],
  ["429", buildResponse(429), {}, 19_000, TIMEOUT_MS],
  ["503 with Retry-After", buildResponse(503, { "retry-after": "20" }), {}, 20_000, 20_200],
  ["a Retry-After past the deadline", buildResponse(429, { "retry-after": "31" }), {}, 0, 0],
  ["an unknown host", Object.assign(new Error("lookup"), { code: "ENOTFOUND" }), { hasProgress: true }, 0, 0],
])("bounds the total retry delay for %s", (_, outcome, history, minMs, maxMs) => {
  const totalMs = getTotalDelayMs(outcome, history);
  expect(totalMs).toBeGreaterThanOrEqual(minMs);
  expect(totalMs).toBeLessThanOrEqual(maxMs);
});

test("adds jitter, so that concurrent calls do not retry together", () => {
  const state = { attemptCount: 1, remainingMs: TIMEOUT_MS, hasProgress: false };
  const delays = Array.from({ length: 10 }, () => getHttpRetryDelayMs(buildResponse(429), state));
  expect(new Set(delays).size).toBeGreaterThan(1);
});
