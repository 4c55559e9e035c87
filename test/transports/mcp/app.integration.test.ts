import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { startProxy } from "../../support/vitrine.ts";

const APP_EXTENSION = { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } };

test("declares the App only to a client that supports Apps, and serves it as one small document", async () => {
  const spec = buildSpec({ "/invoices": { schema: { type: "array", items: { type: "object" } } } });
  const { rpc, api } = await startProxy(spec, () => []);
  const getCapabilities = async (extensions) =>
    (await rpc("initialize", { protocolVersion: "2025-11-25", capabilities: { extensions } })).result.capabilities;
  expect(await getCapabilities(APP_EXTENSION)).toEqual({ tools: {}, resources: {}, extensions: APP_EXTENSION });
  for (const extensions of [undefined, null, {}, { "io.modelcontextprotocol/ui": { mimeTypes: ["text/plain"] } }])
    expect(await getCapabilities(extensions)).toEqual({ tools: {} });

  const appTools = (await rpc("tools/list", {})).result.tools.filter(({ _meta }) => _meta);
  expect(appTools.map(({ name }) => name)).toEqual(["sql.query"]);
  for (const uri of [appTools[0]._meta.ui.resourceUri, "ui://vitrine/query-0.0.1"]) {
    const [{ text, ...content }] = (await rpc("resources/read", { uri })).result.contents;
    expect(content).toEqual({ uri, mimeType: "text/html;profile=mcp-app", _meta: { ui: { prefersBorder: false } } });
    expect(text).toMatch(/^<!doctype html>.*default-src 'none'/s);
    expect(appTools[0]._meta.ui.resourceUri).toBe(`ui://vitrine/query-${hash("sha256", text).slice(0, 16)}`);
    expect(Buffer.byteLength(text)).toBeLessThan(150_000);
  }
  expect((await rpc("resources/list", {})).result).toEqual({ resources: [] });
  expect((await rpc("resources/read", { uri: "ui://vitrine/other" })).error).toBeDefined();
  expect(api.requests).toEqual([]);
});
