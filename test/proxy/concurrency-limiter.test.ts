import { expect, test, vi } from "vitest";
import { Cancellation } from "../../src/core/cancellation.ts";
import { AdaptiveConcurrencyLimiter } from "../../src/proxy/concurrency-limiter.ts";

function createCall(timeoutMs = 10_000): { deadline: number; cancellation: Cancellation } {
  return { deadline: performance.now() + timeoutMs, cancellation: new Cancellation() };
}

test("a deadline, a cancellation and a failed request each leave the slot available", async () => {
  const limiter = new AdaptiveConcurrencyLimiter(1);
  const sendRequest = vi.fn(async () => ({ status: 200 }));
  const activeCall = createCall();
  const activeRequest = limiter.run("key", activeCall, () => activeCall.cancellation.sleep(10_000).then(sendRequest));

  const queuedCall = createCall();
  const queuedRequest = limiter.run("key", queuedCall, sendRequest);
  queuedCall.cancellation.cancel();
  await expect(queuedRequest).rejects.toMatchObject({ code: "cancelled" });
  await expect(limiter.run("key", createCall(5), sendRequest)).rejects.toMatchObject({
    code: "upstreamTimeout",
    message: expect.stringContaining("upstream.concurrency (1)"),
  });
  activeCall.cancellation.cancel();
  await expect(activeRequest).rejects.toMatchObject({ code: "cancelled" });

  expect(sendRequest).not.toHaveBeenCalled();
  expect(await limiter.run("key", createCall(), async (waitedMs) => ({ status: 200, waitedMs }))).toEqual({
    status: 200,
    waitedMs: 0,
  });
});
