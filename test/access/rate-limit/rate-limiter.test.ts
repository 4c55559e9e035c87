import { setImmediate as waitForImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { RateLimiter } from "../../../src/access/rate-limit/rate-limiter.ts";
import { UnverifiedTokenGate } from "../../../src/access/rate-limit/unverified-token-gate.ts";
import { DEFAULT_ACCESS_LIMITS } from "../../../src/settings/sections/access.ts";

const SLOT_COUNT = 192;
const QUEUE_LENGTH = 2000;

function createCall(account, isTokenVerified = false) {
  return { caller: { accounts: [account], isTokenVerified }, requests: [] };
}

test("release frees a slot of the unverified-token gate only for a call that acquired one", async () => {
  const rateLimiter = new RateLimiter({ ...DEFAULT_ACCESS_LIMITS, callsPerMinute: 1 }, new UnverifiedTokenGate());
  const calls = Array.from({ length: SLOT_COUNT + QUEUE_LENGTH }, (_, index) => createCall(`account-${index}`));
  const admittedCalls = [];
  for (const call of calls) void rateLimiter.acquire(call, "invoices.get").then(() => admittedCalls.push(call));
  await waitForImmediate();
  expect(admittedCalls).toHaveLength(SLOT_COUNT);

  const rateLimitedCall = createCall("account-0");
  const overflowCall = createCall("overflow");
  const verifiedCall = createCall("verified", true);
  await expect(rateLimiter.acquire(rateLimitedCall, "invoices.get")).rejects.toMatchObject({ code: "rateLimited" });
  await expect(rateLimiter.acquire(overflowCall, "invoices.get")).rejects.toMatchObject({
    code: "tooManyUnverifiedTokens",
  });
  await rateLimiter.acquire(verifiedCall, "invoices.get");
  for (const call of [rateLimitedCall, overflowCall, verifiedCall, createCall("never-acquired")])
    rateLimiter.release(call);
  await waitForImmediate();
  expect(admittedCalls).toHaveLength(SLOT_COUNT);

  // The second release of the same call must have no effect.
  rateLimiter.release(calls[0]);
  rateLimiter.release(calls[0]);
  await waitForImmediate();
  expect(admittedCalls).toEqual(calls.slice(0, SLOT_COUNT + 1));
});
