import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { sendJson } from "../../support/api.ts";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { buildCancelNotification } from "../../support/mcp-protocol.ts";

const WAIT_TIMEOUT_MS = 30_000;

/** Starts Vitrine in front of an API that leaves each request in `pendingRequests` for the test to respond to. */
async function startProxyWithDeferredApi() {
  const pendingRequests = [];
  const vitrine = await startInvoiceProxy({}, (request, response) => void pendingRequests.push({ request, response }));
  const waitForRequests = (count) => vi.waitFor(() => expect(pendingRequests).toHaveLength(count), WAIT_TIMEOUT_MS);
  return { ...vitrine, pendingRequests, waitForRequests };
}

test("CVE-2026-25536: 50 concurrent callers with the same request id each receive their own data", async () => {
  const { call, pendingRequests, waitForRequests } = await startProxyWithDeferredApi();
  const callers = Array.from({ length: 50 }, (_, index) => ({
    token: `token-${index}`,
    headers: { instance: `tenant-${index}` },
  }));

  const pendingResults = Promise.all(callers.map((caller) => call("invoices.get", { id: 7 }, caller)));
  await waitForRequests(50);
  for (const { request, response } of pendingRequests.toReversed())
    sendJson(response, { id: 7, owner: request.headers.authorization, tenant: request.headers.instance });

  expect((await pendingResults).map(({ data }) => data)).toEqual(
    callers.map((_, index) => ({ id: 7, owner: `Bearer token-${index}`, tenant: `tenant-${index}` })),
  );
});

test("aborts the API request and releases its memory when the client closes the connection", async () => {
  const { call, service, pendingRequests, waitForRequests } = await startProxyWithDeferredApi();
  const abortController = new AbortController();
  const pendingResult = call("invoices.get", { id: 7 }, { signal: abortController.signal });
  await waitForRequests(1);
  const { response } = pendingRequests[0];
  response.writeHead(200).write('{"id":');
  await vi.waitFor(() => expect(service.memoryPool.reservedBytes).toBeGreaterThan(0), WAIT_TIMEOUT_MS);

  abortController.abort();

  await Promise.all([expect(pendingResult).rejects.toThrow("aborted"), once(response, "close")]);
  expect([response.writableEnded, service.memoryPool.reservedBytes, pendingRequests.length]).toEqual([false, 0, 1]);
});

test("ignores notifications/cancelled, because the request id may belong to another caller", async () => {
  const { call, post, pendingRequests, waitForRequests } = await startProxyWithDeferredApi();
  const pendingResult = call("invoices.get", { id: 7 });
  await waitForRequests(1);
  expect((await post(buildCancelNotification(1), { token: "other-token" })).status).toBe(202);
  sendJson(pendingRequests[0].response, { id: 7 });
  expect((await pendingResult).data).toEqual({ id: 7 });
});
