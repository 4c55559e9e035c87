import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { startInvoiceProxy } from "../support/invoice-api.ts";

test("upstream.concurrency bounds the get calls of one token across tenants, and not those of another token", async () => {
  const pendingResponses: (() => void)[] = [];
  let isBlocking = true;
  const { api, call } = await startInvoiceProxy({ upstream: { concurrency: 4 } }, async ({ headers }) => {
    if (isBlocking && headers.authorization === "Bearer test-token")
      await new Promise<void>((resolve) => pendingResponses.push(resolve));
    return { id: 7 };
  });
  const calls = Array.from({ length: 10 }, (_, id) =>
    call("invoices.get", { id }, { headers: { instance: `t${id}` } }),
  );
  await vi.waitFor(() => expect(pendingResponses).toHaveLength(4), 10_000);
  expect((await call("invoices.get", { id: 7 }, { token: "other-token" })).data).toEqual({ id: 7 });
  await sleep(50);
  expect(api.requests).toHaveLength(5);

  isBlocking = false;
  for (const sendResponse of pendingResponses) sendResponse();
  expect((await Promise.all(calls)).map(({ data }) => data)).toEqual(Array(10).fill({ id: 7 }));
});
