import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { mapConcurrently } from "../../../src/sql/load/map-concurrently.ts";

test("limits concurrency and keeps the input order", async () => {
  let activeCount = 0;
  let maxActiveCount = 0;
  const results = await mapConcurrently([3, 1, 2, 1], 2, async (tickCount) => {
    maxActiveCount = Math.max(maxActiveCount, ++activeCount);
    for (let tick = 0; tick < tickCount; tick++) await setImmediate();
    activeCount--;
    return tickCount;
  });
  expect([results, maxActiveCount]).toEqual([[3, 1, 2, 1], 2]);
});

test("starts no item after a failure, and waits for the items in flight", async () => {
  const completedItems = [];
  const resultsPromise = mapConcurrently(["slow", "failing", "queued"], 2, async (item) => {
    if (item === "failing") throw new Error(item);
    await setImmediate();
    completedItems.push(item);
  });
  await expect(resultsPromise).rejects.toThrow("failing");
  expect(completedItems).toEqual(["slow"]);
});
