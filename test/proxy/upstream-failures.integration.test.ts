import { randomBytes } from "node:crypto";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { buildSpec, sendJson } from "../support/api.ts";
import { ID_PARAMETER, startInvoiceProxy } from "../support/invoice-api.ts";
import { startProxy } from "../support/vitrine.ts";

const MIB = 1024 * 1024;
const RECORD_JSON = '{"id":7,"amount":12345678901234567.89,"name":"Żółć"}';
const JSON_HEADERS = { "content-type": "application/json" };

const createHandler = (status, headers, body) => (_, response) =>
  response.writeHead(status, { ...JSON_HEADERS, ...headers }).end(body);
const sendRecord = createHandler(200, {}, RECORD_JSON);
const resetConnection = ({ socket }) => void socket.resetAndDestroy();
const createTruncatingHandler = (headers) => (_, response) => {
  response.writeHead(200, { "content-type": "text/csv", ...headers });
  response.write("id,amount\n1,10\n", () => response.destroy());
};

/**
 * Calls `invoices.get` on an API that uses `handlers` in order and then repeats the last. Asserts that no memory stays
 * reserved.
 */
async function callWithHandlers(handlers, settings) {
  const requestTimes = [];
  const vitrine = await startInvoiceProxy(settings, (request, response) =>
    handlers[Math.min(requestTimes.push(performance.now()), handlers.length) - 1](request, response),
  );
  const result = await vitrine.call("invoices.get", { id: 7 });
  expect(vitrine.service.memoryPool.reservedBytes).toBe(0);
  return { ...vitrine, text: result.text, errorCode: result.errorCode, errorData: result.error?.data, requestTimes };
}

test("reports the status of an error response in an unknown charset", async () => {
  const { errorData } = await callWithHandlers([
    createHandler(404, { "content-type": "text/plain; charset=martian" }, "Gone"),
  ]);
  expect(errorData.status).toBe(404);
});

describe("compression", () => {
  test.each([
    ["gzip", gzipSync],
    ["GZIP", gzipSync],
    ["br", brotliCompressSync],
    ["deflate", deflateSync],
    ["deflate", deflateRawSync],
    ["identity", String],
    ["UTF-8", String],
  ])("decodes Content-Encoding %s", async (encoding, compress) => {
    expect(
      (await callWithHandlers([createHandler(200, { "content-encoding": encoding }, compress(RECORD_JSON))])).text,
    ).toBe(RECORD_JSON);
  });

  test("decompresses an error body, and returns null for an empty compressed body", async () => {
    const gzipHeaders = { "content-encoding": "gzip" };
    expect((await callWithHandlers([createHandler(404, gzipHeaders, gzipSync('{"detail":"Gone"}'))])).text).toContain(
      "404 Not Found: Gone",
    );
    expect((await callWithHandlers([createHandler(200, gzipHeaders, "")])).text).toBe("null");
  });

  test.each([
    ["gzip", gzipSync(RECORD_JSON).subarray(0, -9)],
    ["br", brotliCompressSync(RECORD_JSON).subarray(0, -3)],
    ["deflate", deflateRawSync(RECORD_JSON).subarray(0, -3)],
    ["gzip", RECORD_JSON],
    ["zstd", RECORD_JSON],
  ])("fails without a partial result for a truncated, invalid or unsupported %s body", async (encoding, body) => {
    const { errorData } = await callWithHandlers([
      createHandler(200, { "content-encoding": encoding, "content-type": "text/csv" }, body),
    ]);
    expect(errorData).toEqual({ status: 502 });
  });

  test("stops a decompression bomb at 64 MiB", async () => {
    const compressedGibibyte = Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(MIB))));
    const { text, errorCode, requestTimes } = await callWithHandlers([
      createHandler(200, { "content-encoding": "gzip" }, compressedGibibyte),
    ]);
    expect(errorCode).toBe("responseTooLarge");
    expect(text).toContain("64 MiB");
    expect(requestTimes).toHaveLength(1);
  });
});

describe("timeouts", () => {
  const sendEndlessBody = (_, response) => {
    const writeInterval = setInterval(() => response.write(" "), 10);
    response.on("close", () => clearInterval(writeInterval));
  };

  test.each([
    ["never responds", () => {}],
    ["stalls in the body", (_, response) => void response.write('{"id":')],
    [
      "stalls in a compressed body",
      (_, response) => void response.setHeader("content-encoding", "gzip").write(gzipSync(RECORD_JSON).subarray(0, 30)),
    ],
    ["sends its body slowly without end", sendEndlessBody],
  ])("upstream.timeoutMs aborts a request to an API that %s", async (_, handler) => {
    const { errorData, api, requestTimes } = await callWithHandlers([handler], { upstream: { timeoutMs: 700 } });
    expect(errorData).toEqual({ status: 504 });
    expect(requestTimes.length).toBeLessThanOrEqual(1);
    await vi.waitFor(() => expect(api.requests.filter(({ socket }) => !socket.destroyed)).toEqual([]), 10_000);
  });

  test("limits.loadTimeoutMs also aborts a request", async () => {
    expect(
      (await callWithHandlers([() => {}], { limits: { loadTimeoutMs: 50 }, upstream: { timeoutMs: 600_000 } }))
        .errorData,
    ).toEqual({ status: 504 });
  });
});

describe("retries", () => {
  test.each([
    ["429", createHandler(429)],
    ["502", createHandler(502)],
    ["503", createHandler(503)],
    ["a connection reset", resetConnection],
    ["a closed connection", ({ socket }) => void socket.end()],
    ["a truncated chunked body", createTruncatingHandler({})],
    ["a truncated chunked body with Connection: close", createTruncatingHandler({ connection: "close" })],
    ["a body shorter than Content-Length", createTruncatingHandler({ "content-length": 500 })],
    [
      "a body shorter than Content-Length with Connection: close",
      createTruncatingHandler({ "content-length": 500, connection: "close" }),
    ],
  ])("retries after %s, and reports it when no retry fits in the timeout", async (name, failingHandler) => {
    const [recovered, failed] = await Promise.all([
      callWithHandlers([failingHandler, sendRecord]),
      callWithHandlers([failingHandler], { upstream: { timeoutMs: 600 } }),
    ]);
    expect(recovered.text).toBe(RECORD_JSON);
    expect(failed.errorData.status).toBe(Number(name) || 502);
  });

  test("outlasts one second of 429 responses without Retry-After", async () => {
    let throttledUntil: number | undefined;
    const { text, requestTimes } = await callWithHandlers([
      (request, response) => {
        throttledUntil ??= performance.now() + 1000;
        return (performance.now() < throttledUntil ? createHandler(429) : sendRecord)(request, response);
      },
    ]);
    expect(text).toBe(RECORD_JSON);
    expect(requestTimes.length).toBeLessThanOrEqual(5);
  });

  test("retries a refused connection until the API has restarted", async () => {
    const { api, call } = await startInvoiceProxy({}, sendRecord);
    const { port } = api.server.address();
    api.close();
    setTimeout(() => api.server.listen(port, "127.0.0.1"), 400);
    expect((await call("invoices.get", { id: 7 })).text).toBe(RECORD_JSON);
  });

  test.each([400, 401, 404, 500, 504])("does not retry status %i", async (status) => {
    expect((await callWithHandlers([createHandler(status), sendRecord])).errorData.status).toBe(status);
  });

  test.each([
    ["seconds", { "retry-after": "1" }],
    [
      "date form, relative to the API's clock",
      { date: "Mon, 01 Jan 2001 00:00:00 GMT", "retry-after": "Mon, 01 Jan 2001 00:00:01 GMT" },
    ],
  ])("waits for Retry-After in %s", async (_, headers) => {
    const { text, requestTimes } = await callWithHandlers([createHandler(429, headers), sendRecord]);
    expect(text).toBe(RECORD_JSON);
    expect(requestTimes[1] - requestTimes[0]).toBeGreaterThanOrEqual(1000);
  });

  test.each([
    [120, 600_000],
    [9, 8000],
  ])("reports a Retry-After of %i s to the caller when the timeout is %i ms", async (seconds, timeoutMs) => {
    const { errorData, text } = await callWithHandlers([createHandler(429, { "retry-after": seconds }), sendRecord], {
      upstream: { timeoutMs },
    });
    expect(errorData).toEqual({ status: 429, retryAfterSeconds: seconds });
    expect(text).toContain(`${seconds} s`);
  });

  test("counts retries against limits.requestsPerCall", async () => {
    const { text, requestTimes } = await callWithHandlers([createHandler(503)], { limits: { requestsPerCall: 2 } });
    expect([text, requestTimes.length]).toEqual([expect.stringContaining("requestsPerCall"), 2]);
  });
});

test("fails on 206, and on 304 unless the request was conditional", async () => {
  expect((await callWithHandlers([createHandler(206, {}, RECORD_JSON)])).errorData).toEqual({ status: 502 });
  expect((await callWithHandlers([createHandler(304)])).errorData).toEqual({ status: 304 });
  const conditionalHeader = { name: "If-Modified-Since", in: "header", schema: { type: "string" } };
  const { call } = await startProxy(
    buildSpec({ "/invoices/{id}": { parameters: [ID_PARAMETER, conditionalHeader] } }),
    createHandler(304),
  );
  expect((await call("invoices.get", { id: 7, "If-Modified-Since": "2026-01-01" })).text).toBe("null");
});

describe("limits.inFlightMb", () => {
  const limits = { inFlightMb: 1 };
  const largeBody = RECORD_JSON.padEnd(0.7 * MIB);

  test("releases responses that a retry or a redirect discards", async () => {
    const handlers = [
      createHandler(503, {}, largeBody),
      createHandler(302, { location: "/invoices/8" }, largeBody),
      createHandler(200, {}, largeBody),
    ];
    expect((await callWithHandlers(handlers, { limits })).text).toBe(RECORD_JSON);
  });

  test("counts decompressed bytes", async () => {
    const createGzipHandler = (size) =>
      createHandler(200, { "content-encoding": "gzip" }, gzipSync(RECORD_JSON.padEnd(size)));
    expect((await callWithHandlers([createGzipHandler(0.9 * MIB)], { limits })).text).toBe(RECORD_JSON);
    expect((await callWithHandlers([createGzipHandler(1.1 * MIB)], { limits })).errorData).toMatchObject({
      status: 503,
    });
  });

  test("releases all memory after a poorly compressible response", async () => {
    const body = gzipSync(JSON.stringify({ id: 7, scan: randomBytes(MIB).toString("base64") }));
    const { call } = await callWithHandlers([createHandler(200, { "content-encoding": "gzip" }, body)]);
    expect((await call("invoices.get", { id: 7, _fields: ["id"] })).data).toEqual({ id: 7 });
  });

  test("is shared by all callers", async () => {
    let pendingResponse;
    const { call, service } = await startInvoiceProxy({ limits }, (_, response) => {
      if (pendingResponse) return sendJson(response, largeBody);
      pendingResponse = response.writeHead(200, JSON_HEADERS);
      pendingResponse.write(largeBody);
    });
    const firstCall = call("invoices.get", { id: 7 });
    await vi.waitFor(() => expect(service.memoryPool.reservedBytes).toBeGreaterThan(0.69 * MIB), 10_000);
    const callAsOtherCaller = () => call("invoices.get", { id: 7 }, { token: "other-token" });
    expect((await callAsOtherCaller()).error.data).toEqual({ status: 503, retryAfterSeconds: 1 });
    pendingResponse.end();
    expect([(await firstCall).text, (await callAsOtherCaller()).text]).toEqual([RECORD_JSON, RECORD_JSON]);
  });
});

describe("upstream.requestsPerMinute", () => {
  test("counts retries and redirects, separately for each credential", async () => {
    const settings = { upstream: { requestsPerMinute: 3 }, limits: { loadTimeoutMs: 20_000 } };
    const { text, call, api } = await callWithHandlers(
      [createHandler(503), createHandler(302, { location: "/invoices/8" }), sendRecord],
      settings,
    );
    expect(text).toBe(RECORD_JSON);
    expect((await call("invoices.get", { id: 7 })).error).toMatchObject({
      message: expect.stringContaining("requestsPerMinute"),
      data: { status: 429, retryAfterSeconds: expect.any(Number) },
    });
    expect(api.requests).toHaveLength(3);
    expect((await call("invoices.get", { id: 7 }, { token: "other-token" })).text).toBe(RECORD_JSON);
  });
});
