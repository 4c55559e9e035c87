import express from "express";
import { describe, expect, onTestFinished, test } from "vitest";
import { startSampleApi } from "../../../src/demo/sample-api.ts";
import { createVitrine } from "../../../src/index.ts";
import { startApi } from "../../support/api.ts";
import { BROWSER_PATH } from "../../support/browser.ts";
import { startCliServer } from "../../support/cli.ts";
import { createMcpClient } from "../../support/vitrine.ts";
import { openConsole, startVitrineWithSampleApi } from "./console-page.ts";

/** Runs in the browser, and returns everything that persists after a reload. */
const serializePersistentState = () =>
  JSON.stringify([{ ...localStorage }, { ...sessionStorage }, document.cookie, location.href]);

test("GET /console returns one compressed page with a strict Content-Security-Policy and no secrets", async () => {
  const { url } = await startVitrineWithSampleApi({
    chat: { provider: "anthropic", model: "m", apiKey: "sk-operator-key" },
  });
  const response = await fetch(`${url}/console`);
  const { "content-security-policy": policy, etag, ...headers } = Object.fromEntries(response.headers);
  expect(policy).toMatch(
    /^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-[^ ]+'; connect-src 'self'/,
  );
  expect(policy).toContain("frame-ancestors 'none'");
  expect(headers["content-encoding"]).toBe("gzip");
  expect(Number(headers["content-length"])).toBeLessThan(150_000);
  const html = await response.text();
  expect(html).not.toContain("sk-operator-key");
  const uncompressedResponse = await fetch(`${url}/console/`, { headers: { "accept-encoding": "gzip;q=0" } });
  expect([uncompressedResponse.headers.has("content-encoding"), await uncompressedResponse.text()]).toEqual([
    false,
    html,
  ]);
  expect((await fetch(`${url}/console`, { headers: { "if-none-match": etag } })).status).toBe(304);
});

describe.skipIf(!BROWSER_PATH)("the console in a browser", () => {
  test("under a path prefix, prompts for a token, keeps it only in memory, and clears the data on sign-out", async () => {
    const api = await startSampleApi({ invoiceCount: 20 });
    onTestFinished(api.close);
    const vitrine = await createVitrine({
      upstream: { url: api.url },
      // The sample user's `id` equals its token, which this test must not find in the page.
      identity: { path: "/me", subject: "organization", roles: "roles" },
      roles: { clerk: ["invoices.*"] },
      logLevel: "error",
    });
    onTestFinished(vitrine.close);
    const app = express().use("/accounting", vitrine.handler);
    const host = await startApi((request, response) => void app(request, response));
    const { page, waitForText, clickControl, submitText } = await openConsole(
      `${host.url}/accounting`,
      "#explore/invoices.list",
    );
    await submitText("Token", "invalid-token");
    expect(await page.getByRole("alert").textContent()).toContain("401");
    await submitText("Token", "demo-clerk");
    await waitForText("Complete: 20 rows");
    expect(await page.getByRole("navigation", { name: "Tools" }).textContent()).not.toContain("bankAccounts");
    await clickControl("Connect", "link");
    await waitForText(`vitrine ${host.url}/accounting/mcp`);
    expect((await page.evaluate(serializePersistentState)) + (await page.content())).not.toContain("demo-clerk");

    // One call gets a 401, and the same user signs in again.
    await clickControl("SQL", "link");
    await page.getByText("Reading the schema").waitFor({ state: "detached" });
    await page.getByLabel("SQL", { exact: true }).fill("SELECT 'draft'");
    await page.route("**/mcp?*", (route) => route.fulfill({ status: 401, json: {} }), { times: 1 });
    await clickControl("Run");
    await clickControl("Sign in again");
    await submitText("Token", "demo-clerk");
    await page.getByLabel("Signed in as sample-company (clerk)").waitFor();
    expect(await page.getByLabel("SQL", { exact: true }).inputValue()).toBe("SELECT 'draft'");
    await clickControl("Save the query");
    await submitText("Name", "My draft");
    await waitForText("My draft");
    await clickControl("Connect", "link");
    await clickControl("Signed in as sample-company (clerk)");
    await clickControl("Sign out");
    await page.getByRole("heading", { name: "Sign in" }).waitFor();
    expect(await page.locator(".grid").count()).toBe(0);

    // The saved query is unreadable in the browser, until the same user signs in.
    const storedBytes = await page.evaluate(() => Object.values(localStorage).map(atob));
    expect(storedBytes).toHaveLength(1);
    expect(storedBytes + (await page.evaluate(serializePersistentState))).not.toMatch(/draft|demo-clerk/);
    await page.reload();
    await submitText("Token", "demo-clerk");
    await waitForText("Connect a client");

    // Back reaches the entry of the query without its fragment, and a link that is opened now still fills the editor.
    await page.evaluate(() => history.back());
    await waitForText("My draft");
    const editor = page.getByLabel("SQL", { exact: true });
    expect([new URL(page.url()).hash, await editor.inputValue()]).toEqual(["#sql", ""]);
    await page.goto(`${page.url()}/${encodeURIComponent('{"sql":"SELECT 1"}')}`);
    await waitForText("Check the query, and run it.");
    expect(await editor.inputValue()).toBe("SELECT 1");
  });

  test("copies a working Connect snippet with only the keyboard", async () => {
    const { url } = await startCliServer(["demo", "--invoices", "20"]);
    const permissions = ["clipboard-read", "clipboard-write"];
    const { page, waitForText, requestUrls } = await openConsole(url, "", { permissions });
    await waitForText("What the model sees");
    expect(requestUrls.map((requestUrl) => new URL(requestUrl).pathname)).toEqual(["/console", "/mcp"]);
    async function activateByKeyboard(name) {
      const getFocusedName = () =>
        page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
      for (let tabCount = 0; (await getFocusedName()) !== name; tabCount++) {
        expect(tabCount).toBeLessThan(10);
        await page.keyboard.press("Tab");
      }
      await page.keyboard.press("Enter");
    }
    await activateByKeyboard("Chat");
    await waitForText("No model is configured");
    await activateByKeyboard("Connect");
    await activateByKeyboard("Copy");
    const readClipboard = () => page.evaluate(() => navigator.clipboard.readText());
    await expect.poll(readClipboard).toBe(`claude mcp add --transport http vitrine ${url}/mcp`);
    const cursorConfig = JSON.parse(await page.getByLabel("Cursor").locator("pre").textContent());
    const { origin, search } = new URL(cursorConfig.mcpServers.vitrine.url);
    expect(await createMcpClient(origin).listTools({ queryString: search, token: null })).toContainEqual(
      expect.objectContaining({ name: "invoices_list" }),
    );
  });

  test("fits every view in a 360 px viewport, and keeps the selected theme after a reload", async () => {
    const { url } = await startVitrineWithSampleApi();
    const mobileOptions = {
      viewport: { width: 360, height: 700 },
      isMobile: true,
      hasTouch: true,
      colorScheme: "dark",
    };
    const { page, waitForText, clickControl, locateVisible } = await openConsole(url, "", mobileOptions);
    await clickControl("Tools");
    await clickControl("invoices.list", "link");
    await waitForText("Partial: 30 of 200 rows");
    for (const view of ["SQL", "Chat", "Connect", "Explore"]) {
      await clickControl(view, "link");
      await page.locator(`[aria-current=page]:text("${view}")`).waitFor();
      const widths = await locateVisible(":is(body, main, .view-content)").evaluateAll((nodes) =>
        nodes.map((node) => node.scrollWidth),
      );
      expect(Math.max(...widths)).toBe(360);
    }
    await waitForText("Partial: 30 of 200 rows");
    const getBackgroundRedChannel = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.documentElement).backgroundColor)));
    expect(await getBackgroundRedChannel()).toBeLessThan(50);
    await clickControl("Light or dark");
    expect(await getBackgroundRedChannel()).toBeGreaterThan(200);
    await page.reload();
    await page.locator(".app-header").waitFor();
    expect(await getBackgroundRedChannel()).toBeGreaterThan(200);
  });
});
