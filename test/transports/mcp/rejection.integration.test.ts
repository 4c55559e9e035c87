import { expect, test, vi } from "vitest";
import { CallError } from "../../../src/core/errors.ts";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { buildToolCallRequest } from "../../support/mcp-protocol.ts";
import { startMultiUserProxy } from "../../support/multi-user-api.ts";

test("audits each call in an unauthenticated batch, and an empty batch once", async () => {
  const { post, readAuditLog } = await startMultiUserProxy();
  const batch = [buildToolCallRequest("invoices.list"), buildToolCallRequest("invoices.get", { id: 7 }, 2)];
  await post(batch, { token: null });
  await post([], { token: null });
  expect(readAuditLog()).toMatchObject([
    { tool: "invoices.list", outcome: "signIn" },
    { tool: "invoices.get", outcome: "signIn" },
    { method: "unknown", outcome: "signIn" },
  ]);
});

test("audits a tool call that is rejected as malformed", async () => {
  const { post, service } = await startInvoiceProxy();
  const recordSpy = vi.spyOn(service.recorder, "record");
  const request = buildToolCallRequest("invoices.list");
  await post(request, { protocolVersion: "2099-01-01" });
  await post(request, { queryString: "?names=snake" });
  await post({ ...request, params: { name: "invoices.list", arguments: 7 } });
  await post([request], { protocolVersion: "2025-06-18" });
  expect(recordSpy.mock.calls.map(([event]) => event)).toMatchObject(
    Array(4).fill({ method: "tools/call", tool: "invoices.list", error: expect.any(CallError) }),
  );
});
