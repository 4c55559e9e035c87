import { chmodSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startApi } from "../support/api.ts";
import { COMPANY_API_SPEC, createCompanyApiHandler, startCompanyApi } from "../support/company-api.ts";
import { createTempDirectory } from "../support/files.ts";
import { startStdioClient } from "../support/stdio-client.ts";

function startStdioWithProfiles(profiles) {
  const buildSettings = (namedProfiles) => ({ spec: "api.json", profiles: namedProfiles });
  const cwd = createTempDirectory({ "api.json": COMPANY_API_SPEC, "vitrine.json": buildSettings(profiles) });
  const settingsPath = join(cwd, "vitrine.json");
  /** Saves atomically, as editors do: writes a new file and renames it over the old one. */
  function saveSettings(content, mode = 0o600) {
    writeFileSync(`${settingsPath}~`, typeof content === "string" ? content : JSON.stringify(buildSettings(content)));
    chmodSync(`${settingsPath}~`, mode);
    renameSync(`${settingsPath}~`, settingsPath);
  }
  return { client: startStdioClient([], { cwd }), saveSettings };
}

const buildProfile = ({ url }, auth) => ({ upstream: { url, auth } });

test("applies saved settings to the next call, and notifies the client", async () => {
  const [north, south] = [await startCompanyApi("north"), await startCompanyApi("south")];
  const { client, saveSettings } = startStdioWithProfiles({ north: buildProfile(north) });
  expect((await client.initialize()).result.capabilities.tools).toEqual({ listChanged: true });
  saveSettings({ north: buildProfile(north), south: buildProfile(south) });
  await vi.waitFor(
    () => expect(client.notifications).toEqual([{ jsonrpc: "2.0", method: "notifications/tools/list_changed" }]),
    10_000,
  );
  expect(await client.call("invoices.list")).toContain("north, south");
  saveSettings({ south: buildProfile(south) });
  expect(await client.call("invoices.list", { _profile: "north" })).toMatch(/"north".*: south\.$/);
});

test("keeps the previous settings after an invalid change, and logs the cause", async () => {
  const [north, south] = [await startCompanyApi("north"), await startCompanyApi("south")];
  const { client, saveSettings } = startStdioWithProfiles({ north: buildProfile(north) });
  await client.initialize();
  const changes = [
    [["profiles: ["], "YAML"],
    [[""], "upstream.url"],
    [[{ north: { upstrem: {} } }], "upstrem"],
    [[{ north: { ...buildProfile(south), spec: "gone.json" }, south: buildProfile(south) }], "gone.json"],
    [[{ north: buildProfile(south, { bearer: "literal" }) }, 0o644], "chmod 600"],
  ];
  for (const [change, expectedLogText] of changes) {
    saveSettings(...change);
    expect(await client.call("invoices.get", { id: 1 })).toContain("north");
    await vi.waitFor(() => expect(client.output.stderr).toContain(expectedLogText));
  }
  expect(client.notifications).toEqual([]);
  saveSettings({ north: buildProfile(south) });
  expect(await client.call("invoices.get", { id: 1 })).toContain("south");
});

test("finishes an in-flight call with its original settings, and keeps the session of an unchanged profile", async () => {
  let releaseResponse;
  const responseGate = new Promise((resolve) => (releaseResponse = resolve));
  const api = await startApi(async (request, response) => {
    response.setHeader("set-cookie", "B1SESSION=abc");
    if (request.path === "/invoices/9") await responseGate;
    return createCompanyApiHandler()(request);
  });
  const buildCompanyProfile = (companyDB) =>
    buildProfile(api, { serviceLayer: { companyDB, username: "u", password: "p" } });
  const countRequests = (path) => api.requests.filter((request) => request.path === path).length;
  const { client, saveSettings } = startStdioWithProfiles({
    retained: buildCompanyProfile("A"),
    removed: buildCompanyProfile("B"),
  });
  await client.call("invoices.get", { id: 1, _profile: "retained" });
  const inFlightCall = client.call("invoices.get", { id: 9, _profile: "removed" });
  await vi.waitFor(() => expect(countRequests("/invoices/9")).toBe(1), 10_000);
  saveSettings({ retained: buildCompanyProfile("A") });
  expect(await client.call("invoices.get", { id: 2 })).toContain('"id":2');
  expect([countRequests("/Login"), countRequests("/Logout")]).toEqual([2, 0]);
  releaseResponse();
  expect(await inFlightCall).toContain('"id":9');
  await vi.waitFor(() => expect(countRequests("/Logout")).toBe(1), 10_000);
  await client.closeStdin();
  expect(countRequests("/Logout")).toBe(2);
});

test.each([
  ["stdin closes", (client) => client.child.stdin.end()],
  ["the process receives SIGTERM", (client) => client.child.kill("SIGTERM")],
  ["stdout closes", (client) => client.child.stdout.destroy() && client.send({ id: "late", method: "ping" })],
])("sends no response to a cancelled call, and logs out when %s", async (_, disconnect) => {
  const api = await startApi((request, response) => {
    response.setHeader("set-cookie", "B1SESSION=abc");
    return request.method === "POST" ? {} : response;
  });
  const { client } = startStdioWithProfiles({
    a: buildProfile(api, { serviceLayer: { companyDB: "A", username: "u", password: "p" } }),
  });
  client.send({ id: 0, method: "tools/call", params: { name: "invoices.get", arguments: { id: 1 } } });
  await vi.waitFor(() => expect(api.requests).toHaveLength(2), 10_000);
  client.send({ method: "notifications/cancelled", params: { requestId: 0 } });
  await vi.waitFor(() => expect(api.requests[1].socket.destroyed).toBe(true), 10_000);
  disconnect(client);
  expect(await client.exited).toMatchObject({ code: 0, stdout: "" });
  expect(api.requests.at(-1).path).toBe("/Logout");
});
