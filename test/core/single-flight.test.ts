import { expect, test, vi } from "vitest";
import { SingleFlight } from "../../src/core/single-flight.ts";

test("runs a task once for concurrent callers, and again after it has settled", async () => {
  const singleFlight = new SingleFlight();
  let runCount = 0;
  const task = async () => ++runCount;
  expect(await Promise.all([singleFlight.run(task), singleFlight.run(task)])).toEqual([1, 1]);
  expect(await singleFlight.run(task)).toBe(2);
});

test("runs tasks with different keys independently", async () => {
  const singleFlight = new SingleFlight();
  const results = ["a", "b", "a"].map((key, index) => singleFlight.run(async () => index, key));
  expect(await Promise.all(results)).toEqual([0, 1, 0]);
});

test("rejects every concurrent caller with the task's error, and does not cache it", async () => {
  const singleFlight = new SingleFlight();
  const taskError = new Error("task failed");
  const task = vi.fn().mockRejectedValueOnce(taskError).mockResolvedValue("ok");
  const rejection = { status: "rejected", reason: taskError };
  expect(await Promise.allSettled([singleFlight.run(task), singleFlight.run(task)])).toEqual([rejection, rejection]);
  expect(await singleFlight.run(task)).toBe("ok");
});

test("getPending returns a key's promise only while its task is in flight", async () => {
  const singleFlight = new SingleFlight();
  const pending = singleFlight.run(async () => 1, "a");
  expect(singleFlight.getPending("a")).toBe(pending);
  expect(singleFlight.getPending("b")).toBeUndefined();
  await pending;
  expect(singleFlight.getPending("a")).toBeUndefined();
});
