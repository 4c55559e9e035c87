import { setImmediate } from "node:timers/promises";
import { afterEach, expect, test, vi } from "vitest";
import { Cancellation } from "../../src/core/cancellation.ts";
import { Semaphore } from "../../src/core/semaphore.ts";

afterEach(() => vi.useRealTimers());

/** Returns a semaphore whose only slot is taken. */
function createFullSemaphore() {
  const semaphore = new Semaphore(1);
  semaphore.tryAcquire();
  return semaphore;
}

const getCounts = ({ activeCount, waitingCount }) => ({ activeCount, waitingCount });

test.each([2, 2.9])("tryAcquire grants 2 slots if limit is %d", (limit) => {
  const semaphore = new Semaphore(limit);
  expect([semaphore.tryAcquire(), semaphore.tryAcquire(), semaphore.tryAcquire()]).toEqual([true, true, false]);
  semaphore.release();
  expect(semaphore.tryAcquire()).toBe(true);
});

test("starts one waiter per release, in arrival order", async () => {
  const semaphore = createFullSemaphore();
  const startedIds = [];
  for (const id of [1, 2, 3]) void semaphore.acquire().then(() => startedIds.push(id));
  for (const expectedIds of [[], [1], [1, 2], [1, 2, 3]]) {
    await setImmediate();
    expect(startedIds).toEqual(expectedIds);
    semaphore.release();
  }
  expect(getCounts(semaphore)).toEqual({ activeCount: 0, waitingCount: 0 });
});

test("gives the slots of a raised limit to waiters at the next release, and not to tryAcquire", async () => {
  const semaphore = createFullSemaphore();
  const acquisitions = [semaphore.acquire(), semaphore.acquire()];
  semaphore.limit = 2;
  expect(semaphore.tryAcquire()).toBe(false);
  semaphore.release();
  await Promise.all(acquisitions);
  expect(getCounts(semaphore)).toEqual({ activeCount: 2, waitingCount: 0 });
});

test("starts no waiter until activeCount is below a lowered limit", async () => {
  const semaphore = new Semaphore(2);
  await Promise.all([semaphore.acquire(), semaphore.acquire()]);
  const acquisition = semaphore.acquire();
  semaphore.limit = 1;
  semaphore.release();
  expect(getCounts(semaphore)).toEqual({ activeCount: 1, waitingCount: 1 });
  semaphore.release();
  await acquisition;
});

test.each(["before", "after"])("rejects and removes a waiter that is cancelled %s acquire", async (order) => {
  const semaphore = createFullSemaphore();
  const cancellation = new Cancellation();
  if (order === "before") cancellation.cancel();
  const acquisition = semaphore.acquire({ cancellation });
  if (order === "after") cancellation.cancel();
  await expect(acquisition).rejects.toMatchObject({ code: "cancelled" });
  semaphore.release();
  expect(getCounts(semaphore)).toEqual({ activeCount: 0, waitingCount: 0 });
});

test("rejects and removes a waiter after timeout.ms", async () => {
  vi.useFakeTimers();
  const semaphore = createFullSemaphore();
  const timeoutError = new Error("timeout");
  const acquisition = semaphore.acquire({ timeout: { ms: 100, createError: () => timeoutError } });
  vi.advanceTimersByTime(99);
  expect(semaphore.waitingCount).toBe(1);
  vi.advanceTimersByTime(1);
  await expect(acquisition).rejects.toBe(timeoutError);
  expect(getCounts(semaphore)).toEqual({ activeCount: 1, waitingCount: 0 });
});

test("keeps a granted slot after a late cancellation, and clears the timeout", async () => {
  vi.useFakeTimers();
  const semaphore = createFullSemaphore();
  const cancellation = new Cancellation();
  const acquisition = semaphore.acquire({
    cancellation,
    timeout: { ms: 100, createError: () => new Error("timeout") },
  });
  semaphore.release();
  cancellation.cancel();
  await acquisition;
  expect(semaphore.activeCount).toBe(1);
  expect(vi.getTimerCount()).toBe(0);
});

test("run holds a slot during the task, and releases it on success and on failure", async () => {
  const semaphore = new Semaphore(1);
  expect(await semaphore.run(async () => semaphore.activeCount)).toBe(1);
  const taskError = new Error("task failed");
  await expect(semaphore.run(() => Promise.reject(taskError))).rejects.toBe(taskError);
  expect(semaphore.activeCount).toBe(0);
});
