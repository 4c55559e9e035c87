import { expect, onTestFinished, test, vi } from "vitest";
import { Cancellation } from "../../../src/core/cancellation.ts";
import { RequestThrottle } from "../../../src/proxy/http/throttle.ts";

test("delays requests beyond the limit, and frees the slot of a cancelled request", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
  const throttle = new RequestThrottle(2);
  const waitForSlot = (cancellation = new Cancellation()) =>
    throttle.waitForSlot("key", { cancellation, deadline: Infinity });
  expect([await waitForSlot(), await waitForSlot()]).toEqual([0, 0]);
  const cancellation = new Cancellation();
  const cancelledWait = waitForSlot(cancellation);
  cancellation.cancel();
  await expect(cancelledWait).rejects.toMatchObject({ code: "cancelled" });

  const delaysMs = Promise.all([waitForSlot(), waitForSlot(), waitForSlot()]);
  await vi.advanceTimersByTimeAsync(120_000);
  expect(await delaysMs).toEqual([60_000, 60_000, 120_000]);
});
