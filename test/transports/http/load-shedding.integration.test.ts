import { once } from "node:events";
import { Server } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { sendJson, startApi } from "../../support/api.ts";
import { buildToolCallRequest } from "../../support/mcp-protocol.ts";
import { MULTI_USER_API_SPEC, startMultiUserProxy } from "../../support/multi-user-api.ts";
import { startVitrine } from "../../support/vitrine.ts";

const CALL_BODY = JSON.stringify(buildToolCallRequest("invoices.list"));
const RAW_CALL_REQUEST = `POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer t\r\ncontent-length: ${CALL_BODY.length}\r\n\r\n${CALL_BODY}`;

function openSocket(url) {
  const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  return socket;
}

test("responds with 503 at limits.callsAtOnce, keeps serving the probes, and recovers", async () => {
  const pendingResponses = [];
  const { call, url, readAuditLog } = await startMultiUserProxy({ limits: { callsAtOnce: 4 } }, (_, response) =>
    pendingResponses.length < 3 ? void pendingResponses.push(response) : [],
  );
  // An unverified token can use only three quarters of the capacity.
  const inFlightCalls = [1, 2, 3].map(() => call("invoices.list"));
  await vi.waitFor(() => expect(pendingResponses).toHaveLength(3), 10_000);

  const shedCall = await call("invoices.list");
  expect([shedCall.status, shedCall.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(shedCall).toMatchObject({ errorCode: "serverOverloaded", text: expect.stringMatching(/callsAtOnce.*\b4\b/) });
  expect(readAuditLog()).toMatchObject([{ method: "unread", outcome: "limit", status: 503 }]);
  for (const path of ["health", "ready", "metrics"]) expect((await fetch(`${url}/${path}`)).status).toBe(200);

  for (const response of pendingResponses) sendJson(response, []);
  await Promise.all(inFlightCalls);
  expect((await call("invoices.list")).failed).toBe(false);
});

test("releases the capacity of a client that disconnects, including its pipelined requests", async () => {
  const { url, service } = await startMultiUserProxy({}, () => {});
  const socket = openSocket(url);
  socket.write(RAW_CALL_REQUEST.repeat(5));
  await vi.waitFor(() => expect(service.recorder.metrics.inFlightRequestCount).toBe(5));
  socket.destroy();
  await vi.waitFor(() => expect(service.recorder.metrics.inFlightRequestCount).toBe(0));
});

test("closes a connection that sends nothing, or never finishes its headers, within 20 seconds", async () => {
  const maxWaitMs = 20_000;
  const api = await startApi(() => []);
  // No setting changes these timeouts, and fake timers do not affect them, so they are scaled down on the server.
  let unscaledWaitMs;
  const { listen } = Server.prototype;
  const listenSpy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (...args) {
    unscaledWaitMs = this.headersTimeout + this.connectionsCheckingInterval;
    this.headersTimeout /= 50;
    this.connectionsCheckingInterval /= 50;
    return listen.apply(this, args);
  });
  onTestFinished(() => listenSpy.mockRestore());
  const { url } = await startVitrine({ spec: MULTI_USER_API_SPEC, upstream: { url: api.url } });
  expect(unscaledWaitMs).toBeLessThan(maxWaitMs);

  const [silentSocket, slowSocket] = [openSocket(url), openSocket(url)];
  slowSocket.write("POST /mcp HTTP/1.1\r\nhost: localhost\r\n");
  const startedAt = performance.now();
  await Promise.all([silentSocket, slowSocket].map((socket) => once(socket.resume(), "close")));
  expect(performance.now() - startedAt).toBeLessThan(maxWaitMs);
});
