import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Cancellation } from "../../../../src/core/cancellation.ts";
import { createSampleQuota } from "../../../../src/demo/quota.ts";
import { LoadPacer } from "../../../../src/sql/jobs/pacing/pacer.ts";

const MINUTE_MS = 60_000;

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date", "performance"] }));
afterEach(() => void vi.useRealTimers());

function createBlobs() {
  let json;
  return Promise.resolve({
    readJson: async () => json && JSON.parse(json),
    writeJson: async (_id, value) => {
      json = JSON.stringify(value);
      return true;
    },
    tryLock: async () => async () => {},
  });
}

/** A sliding window that reports nothing but `Retry-After`, as Django REST framework's throttle does. */
function createSlidingLimit(limit, initialCount = 0) {
  let times = Array(initialCount).fill(Date.now());
  return () => {
    times = times.filter((time) => time > Date.now() - MINUTE_MS);
    if (times.length < limit) return { status: 200, headers: {}, count: times.push(Date.now()) };
    return { status: 429, headers: { "retry-after": `${Math.ceil((times[0] + MINUTE_MS - Date.now()) / 1000)}` } };
  };
}

function createReportedLimit(limit) {
  const consumeQuota = createSampleQuota(limit);
  return () => {
    const { isExceeded, headers } = consumeQuota("demo", Date.now());
    return { status: isExceeded ? 429 : 200, headers };
  };
}

/** Loads `pageCount` pages through each of `pacers`, with three requests in flight. Returns the 429s and the minutes. */
async function simulateLoads(pacers, respond, pageCount) {
  const call = { deadline: Number.POSITIVE_INFINITY, cancellation: new Cancellation() };
  const startedAt = Date.now();
  let rejectedCount = 0;
  let endedAt;
  async function readPages(pacer) {
    for (let readCount = 0; readCount < pageCount / 3; ) {
      await pacer.waitForSlot(call);
      const response = respond();
      await call.cancellation.sleep(20 + (readCount % 7));
      pacer.releaseSlot();
      pacer.recordResponse(response);
      if (response.status === 429) rejectedCount++;
      else readCount++;
    }
  }
  void Promise.all(pacers.flatMap((pacer) => [pacer, pacer, pacer]).map(readPages)).then(() => (endedAt = Date.now()));
  while (!endedAt) await vi.advanceTimersByTimeAsync(10_000);
  return { rejectedCount, minutes: (endedAt - startedAt) / MINUTE_MS };
}

test("learns a limit from one burst of 429s, and then stays near it", async () => {
  const { rejectedCount, minutes } = await simulateLoads([new LoadPacer(createBlobs())], createSlidingLimit(30), 90);
  expect(rejectedCount).toBeLessThanOrEqual(3);
  expect(minutes).toBeLessThan(3.2);
});

test("raises a limit that it learned while another client used most of the quota", async () => {
  const { minutes } = await simulateLoads([new LoadPacer(createBlobs())], createSlidingLimit(30, 27), 90);
  expect(minutes).toBeLessThan(9);
});

test("follows rate-limit headers without a 429, and leaves quota for other calls", async () => {
  const respond = createReportedLimit(30);
  const statuses = [];
  for (const delayMs of [5000, 90_000]) setTimeout(() => statuses.push(respond().status), delayMs);
  const { rejectedCount, minutes } = await simulateLoads([new LoadPacer(createBlobs())], respond, 75);
  expect({ rejectedCount, statuses }).toEqual({ rejectedCount: 0, statuses: [200, 200] });
  expect(minutes).toBeLessThan(2.2);
});

test("two processes share upstream.requestsPerMinute, and a pause, through the store", async () => {
  const blobs = createBlobs();
  const pacers = [new LoadPacer(blobs, 30), new LoadPacer(blobs, 30)];
  expect((await simulateLoads(pacers, createSlidingLimit(30), 30)).rejectedCount).toBe(0);

  const otherBlobs = createBlobs();
  const [first, second] = [new LoadPacer(otherBlobs), new LoadPacer(otherBlobs)];
  const call = { deadline: performance.now() + 10_000, cancellation: new Cancellation() };
  first.recordResponse({ status: 429, headers: { "retry-after": "40" } });
  for (const pacer of [first, second])
    await expect(pacer.waitForSlot(call)).rejects.toMatchObject({ data: { retryAfterSeconds: 40 } });
  expect(second.estimateWaitMs(1)).toBe(40_000);
});
