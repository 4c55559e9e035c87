import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Cancellation } from "../../../src/core/cancellation.ts";
import { MemoryReservation } from "../../../src/core/memory-budget.ts";
import { MIB } from "../../../src/core/units.ts";
import { IDLE_JOB_TIMEOUT_MS, LoadJobRegistry, MAX_IDLE_JOBS_PER_CALLER } from "../../../src/sql/jobs/registry.ts";

let registry;
let scope;
let contexts;

beforeEach(() => {
  vi.useFakeTimers();
  registry = new LoadJobRegistry(vi.fn());
  const memoryPool = { reservedBytes: 0, limitMb: 10 };
  scope = { memoryPool, shutdown: new Cancellation(), recordLoadId: vi.fn(), recordRequests: vi.fn() };
  contexts = [];
});
afterEach(async () => {
  scope.shutdown.cancel();
  await vi.advanceTimersByTimeAsync(0);
  vi.useRealTimers();
  expect(scope.memoryPool.reservedBytes).toBe(0);
});

/** Joins a job that reserves `byteCount` and never ends by itself, and leaves it. */
async function joinAndLeave(key, caller = {}, byteCount = 1) {
  const call = {
    caller: { identityKey: "alice", permissions: [], ...caller },
    cancellation: new Cancellation(),
    requests: [],
    memory: new MemoryReservation(scope.memoryPool),
    openBackgroundScope: () => scope,
  };
  const runJob = (context) => {
    contexts.push(context);
    context.memory.reserve(byteCount);
    return context.cancellation.sleep(1e9);
  };
  const outcome = registry.join(key, call, runJob, { shouldOutliveWaiters: true }).catch((error) => error.code);
  await vi.advanceTimersByTimeAsync(0);
  call.cancellation.cancel();
  expect(await outcome).toBe("cancelled");
}

const getStoppedFlags = () => contexts.map(({ cancellation }) => cancellation.isCancelled);

test("pauses a job ten minutes after its last call has left", async () => {
  await joinAndLeave("a");
  await vi.advanceTimersByTimeAsync(IDLE_JOB_TIMEOUT_MS - 1);
  await joinAndLeave("a");
  await vi.advanceTimersByTimeAsync(IDLE_JOB_TIMEOUT_MS - 1);
  expect(getStoppedFlags()).toEqual([false]);
  await vi.advanceTimersByTimeAsync(1);
  expect(getStoppedFlags()).toEqual([true]);
});

test("shares a job only within one identity and one set of permissions, and uses the newest token", async () => {
  await joinAndLeave("a", { credential: "old" });
  await joinAndLeave("a", { credential: "new" });
  await joinAndLeave("a", { identityKey: "bob" });
  await joinAndLeave("a", { permissions: [{ subjectLabel: 'the role "clerk"' }] });
  expect(contexts.map(({ caller }) => caller.credential)).toEqual(["new", undefined, undefined]);
  registry.evictCaller("alice");
  expect(getStoppedFlags()).toEqual([true, false, true]);
});

test("stops the longest-idle job when a caller has too many, or when memory is short", async () => {
  for (let index = 0; index <= MAX_IDLE_JOBS_PER_CALLER; index++) await joinAndLeave(`key ${index}`);
  expect(getStoppedFlags()).toEqual([true, false, false, false, false]);
  await joinAndLeave("large", { identityKey: "bob" }, 8 * MIB);
  expect(getStoppedFlags()).toEqual([true, true, false, false, false, false]);
});

test("a repeated call reuses the stages that it had finished when it timed out", async () => {
  const loadFirstStage = vi.fn(async () => "first");
  async function runCall() {
    const memory = new MemoryReservation(scope.memoryPool);
    const caller = { identityKey: "alice", permissions: [] };
    const call = { caller, cancellation: new Cancellation(), requests: [], memory, openBackgroundScope: () => scope };
    const timeout = { at: performance.now() + 45_000, createError: () => new Error("loading") };
    const options = { shouldOutliveWaiters: true, timeout };
    const first = await registry.join("first", call, loadFirstStage, options);
    await registry.join("second", call, (context) => context.cancellation.sleep(60_000), options);
    return first;
  }
  for (const expected of ["loading", "first"]) {
    const outcome = runCall().catch((error) => error.message);
    await vi.advanceTimersByTimeAsync(50_000);
    expect(await outcome).toBe(expected);
  }
  expect(loadFirstStage).toHaveBeenCalledOnce();
});

test("stops a job whose requests cannot be written to the audit log", async () => {
  scope.recordRequests.mockImplementation(() => {
    throw new Error("ENOSPC");
  });
  await joinAndLeave("a");
  contexts[0].onRequest({ target: "/invoices", status: 200 });
  await vi.advanceTimersByTimeAsync(5000);
  expect(getStoppedFlags()).toEqual([true]);
});
