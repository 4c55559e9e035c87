import { expect, test } from "vitest";
import { startInvoiceProxy } from "../support/invoice-api.ts";

test("reserves more than the byte length of a response with many small items, and releases it", async () => {
  const body = JSON.stringify({ id: 7, values: Array(19_000).fill(0) });
  const { call, service } = await startInvoiceProxy({}, () => body);
  let reservedBytes = 0;
  let peakReservedBytes = 0;
  Object.defineProperty(service.memoryPool, "reservedBytes", {
    get: () => reservedBytes,
    set(byteCount) {
      reservedBytes = byteCount;
      peakReservedBytes = Math.max(peakReservedBytes, byteCount);
    },
  });
  expect((await call("invoices.get", { id: 7 })).text).toBe(body);
  expect(peakReservedBytes).toBeGreaterThan(body.length * 2);
  expect(reservedBytes).toBe(0);
});
