import { expect, test } from "vitest";
import { IDENTITY_SETTINGS, startMultiUserProxy } from "../../support/multi-user-api.ts";

const fetchMetricsText = async (url) => (await fetch(`${url}/metrics`)).text();

test("counts calls made before the first scrape, and contains no caller's name or input", async () => {
  const { call, url } = await startMultiUserProxy({ identity: IDENTITY_SETTINGS });
  await call("invoices.get", { id: "1" }, { token: "ann-token" });
  await call("private.input", { id: "1" }, { token: "ann-token" });
  await call("other.input", { id: "1" }, { token: null });
  const text = await fetchMetricsText(url);
  expect(text).toContain('vitrine_calls_total{tool="invoices.get",outcome="ok"} 1');
  expect(text).toContain('vitrine_api_requests_total{status="200"} 1');
  expect(text).toContain('vitrine_call_duration_seconds_bucket{le="+Inf"} 3');
  expect(text).toContain("process_resident_memory_bytes");
  expect(text).not.toMatch(/\bann\b|acme|input/);
});

test("reports the type and the value of each metric, unchanged by a previous scrape", async () => {
  const { service, url } = await startMultiUserProxy();
  const { metrics } = service.recorder;
  const event = { method: "tools/call", tool: "invoices.get", isKnownTool: true };
  metrics.recordCall({ ...event, requests: [{ status: 200 }], result: { bytes: Buffer.alloc(7) } }, "ok", 250);
  metrics.recordCall({ ...event, requests: [{}, {}] }, "api", 200_000);
  await fetchMetricsText(url);
  const lines = (await fetchMetricsText(url)).split("\n").filter((line) => /^(# TYPE )?vitrine_/.test(line));
  const formatBuckets = (upperBounds, count) =>
    upperBounds.map((upperBound) => `vitrine_call_duration_seconds_bucket{le="${upperBound}"} ${count}`);
  expect(lines).toEqual([
    "# TYPE vitrine_calls_total counter",
    'vitrine_calls_total{tool="invoices.get",outcome="ok"} 1',
    'vitrine_calls_total{tool="invoices.get",outcome="api"} 1',
    "# TYPE vitrine_call_duration_seconds histogram",
    ...formatBuckets([0.001, 0.005, 0.025, 0.1], 0),
    ...formatBuckets([0.25, 1, 2.5, 10, 30, 120], 1),
    ...formatBuckets(["+Inf"], 2),
    "vitrine_call_duration_seconds_sum 200.25",
    "vitrine_call_duration_seconds_count 2",
    "# TYPE vitrine_api_requests_total counter",
    'vitrine_api_requests_total{status="200"} 1',
    'vitrine_api_requests_total{status="none"} 2',
    "# TYPE vitrine_result_bytes_total counter",
    "vitrine_result_bytes_total 7",
    "# TYPE vitrine_requests_in_hand gauge",
    "vitrine_requests_in_hand 0",
    "# TYPE vitrine_requests_shed_total counter",
    "vitrine_requests_shed_total 0",
    "# TYPE vitrine_reply_bytes_in_hand gauge",
    "vitrine_reply_bytes_in_hand 0",
  ]);
});

test("requires server.metricsToken unless the request comes directly from loopback", async () => {
  async function fetchMetricsStatus(serverSettings, headers) {
    const { url } = await startMultiUserProxy({ server: serverSettings });
    return (await fetch(`${url}/metrics`, { headers })).status;
  }
  const publicUrl = "https://vitrine.example";
  const settingsWithToken = { publicUrl, metricsToken: "right" };
  expect(await fetchMetricsStatus({ publicUrl })).toBe(403);
  expect(await fetchMetricsStatus({}, { "x-forwarded-for": "203.0.113.9" })).toBe(403);
  expect(await fetchMetricsStatus(settingsWithToken, { authorization: "Bearer wrong" })).toBe(401);
  expect(await fetchMetricsStatus(settingsWithToken, { authorization: "Bearer right" })).toBe(200);
});
