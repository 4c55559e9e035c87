import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { applySettingsOverrides } from "../../../src/settings/load.ts";
import { startApi } from "../../support/api.ts";
import { startInvoiceProxy } from "../../support/invoice-api.ts";
import { STRING_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";

const TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT_SPAN_ID = "00f067aa0ba902b7";
const buildTraceparent = (flags) => `00-${TRACE_ID}-${PARENT_SPAN_ID}-${flags}`;

async function startCollector() {
  const spans = [];
  const { url, requests } = await startApi(async (request) => {
    spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans);
    return {};
  });
  return { spans, requests, settings: { telemetry: { otlpEndpoint: url } } };
}

test("a query is one trace under the caller's traceparent, with no token, argument or row", async () => {
  const { spans, requests, settings } = await startCollector();
  const things = { fields: { memo: STRING_SCHEMA }, rows: [{ memo: "private-row" }] };
  const { api, call, close } = await startSqlProxyWithLists({ things }, settings);
  const sql = "SELECT memo FROM things WHERE memo <> 'private-argument'";
  const options = { token: "private-token", headers: { traceparent: buildTraceparent("01") } };
  expect((await call("sql.query", { sql }, options)).data.rows).toEqual([["private-row"]]);
  await close();

  expect(requests[0].path).toBe("/v1/traces");
  const [callSpan, ...childSpans] = spans.toReversed();
  expect(callSpan).toMatchObject({
    name: "tools/call sql.query",
    kind: 2,
    traceId: TRACE_ID,
    parentSpanId: PARENT_SPAN_ID,
  });
  expect(new Set(childSpans.map(({ name }) => name))).toEqual(
    new Set(["sql.preflight", "sql.analyze", "sql.load", "sql.execute", "GET things.list"]),
  );
  for (const span of childSpans) {
    expect(span).toMatchObject({ traceId: TRACE_ID, parentSpanId: callSpan.spanId });
    expect(BigInt(span.startTimeUnixNano)).toBeGreaterThanOrEqual(BigInt(callSpan.startTimeUnixNano));
    expect(BigInt(span.endTimeUnixNano)).toBeLessThanOrEqual(BigInt(callSpan.endTimeUnixNano));
  }
  const requestSpans = spans.filter(({ kind }) => kind === 3);
  expect(api.requests.map(({ headers }) => headers.traceparent).sort()).toEqual(
    requestSpans.map(({ spanId }) => `00-${TRACE_ID}-${spanId}-01`).sort(),
  );
  expect(JSON.stringify(spans)).not.toContain("private");
});

test("a failed call has an error code and no caller input, and an unsampled call has no span", async () => {
  const { spans, settings } = await startCollector();
  const { api, call, close } = await startInvoiceProxy(
    settings,
    (_, response) => void response.writeHead(404).end("private"),
  );
  await call("invoices.get", { id: "1" }, { headers: { traceparent: buildTraceparent("00") } });
  await call("invoices.get", { id: "private-id" });
  await call("private.tool");
  await close();

  expect(api.requests[0].headers.traceparent).toBe(buildTraceparent("00"));
  expect(spans.map(({ name, status }) => [name, status.code])).toEqual([
    ["GET invoices.get", 2],
    ["tools/call invoices.get", 2],
    ["tools/call", 2],
  ]);
  expect(spans[0].attributes).toContainEqual({ key: "error.type", value: { stringValue: "404" } });
  expect(spans[1].traceId).not.toBe(spans[2].traceId);
  expect(JSON.stringify(spans)).not.toContain("private");
});

test("a collector that rejects spans fails neither a call nor the shutdown", async () => {
  const collector = await startApi((_, response) => void response.writeHead(400).end());
  const { call, close } = await startInvoiceProxy({ telemetry: { otlpEndpoint: collector.url } });
  expect((await call("invoices.get", { id: "1" })).failed).toBe(false);
  await close();
  expect(collector.requests).toHaveLength(1);
});

test("OTEL_EXPORTER_OTLP_ENDPOINT is the default of telemetry.otlpEndpoint", () => {
  const environment = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1" };
  const telemetry = { otlpEndpoint: "http://127.0.0.1:2" };
  expect(applySettingsOverrides({}, {}, environment).telemetry).toEqual({ otlpEndpoint: "http://127.0.0.1:1" });
  expect(applySettingsOverrides({ telemetry }, {}, environment).telemetry).toEqual(telemetry);
});
