import { expect, test } from "vitest";
import { BROWSER_PATH, openPage } from "../../support/browser.ts";
import { startVitrineWithSampleApi } from "../console/console-page.ts";
import { loadAppHost } from "./app-host.ts";

test.skipIf(!BROWSER_PATH)(
  "the App shows loading, a result, an error, a theme change and an export in AppBridge",
  async () => {
    const { rpc } = await startVitrineWithSampleApi(
      { sql: { waitSeconds: 0.05 } },
      { invoiceCount: 40, latencyMs: 100 },
    );
    const send = async (method, params) => (await rpc(method, params, { token: null })).result;
    const queryTool = (await send("tools/list", {})).tools.find(({ name }) => name === "sql.query");
    const [{ text: html }] = (await send("resources/read", { uri: queryTool._meta.ui.resourceUri })).contents;
    const { page, errors } = await openPage();
    const requestUrls = [];
    page.on("request", (request) => requestUrls.push(request.url()));
    const { app, mountApp, callBridge, getLinks } = await loadAppHost(page, (params) => {
      expect(params.name).toMatch(/^sql_/);
      return send("tools/call", params);
    });
    const hostContext = { theme: "light", toolInfo: { tool: { ...queryTool, name: "sql_query" } } };
    await mountApp({ html, capabilities: { serverTools: {}, openLinks: {} }, hostContext });
    async function sendQuery(sql) {
      await callBridge("sendToolInput", { arguments: { sql } });
      await callBridge("sendToolResult", await send("tools/call", { name: "sql.query", arguments: { sql } }));
    }
    const clickButton = (name) => app.getByRole("button", { name, exact: true }).click();

    await app.getByRole("progressbar").waitFor();
    await sendQuery("SELECT status, sum(amount) AS total FROM invoices GROUP BY ALL");
    await app.getByText(/^Loading invoices: /).waitFor();
    expect(await app.getByRole("alert").textContent()).toContain("currencies");
    await clickButton("Run the corrected query");
    expect(await app.getByLabel("Sources").textContent()).toMatch(/^invoices 40 rows.* read just now$/);
    await app.getByRole("tab", { name: "Chart" }).click();
    expect(await app.locator("figcaption b").allTextContents()).toContain("PLN");

    const sql =
      "SELECT unnest([12345678901234567.88, -2.5, 12345678901234567.89]) AS amount, '<img src=//x.test>' AS note";
    await sendQuery(sql);
    await clickButton("amount");
    expect(await app.locator("td.number").allTextContents()).toEqual([
      "12345678901234567.89",
      "12345678901234567.88",
      "-2.50",
    ]);
    const getCardHeight = () =>
      app.locator(".result").evaluate((card) => Math.ceil(card.getBoundingClientRect().height));
    await expect
      .poll(async () => (await page.locator("iframe").boundingBox()).height - (await getCardHeight()))
      .toBe(0);

    const getCardColors = () =>
      app.locator(".result").evaluate((card) => [getComputedStyle(card).backgroundColor, getComputedStyle(card).color]);
    expect((await getCardColors())[0]).toBe("rgb(255, 255, 255)");
    await callBridge("sendHostContextChange", {
      theme: "dark",
      styles: { variables: { "--color-text-primary": "#fafbfc" } },
    });
    await expect.poll(getCardColors).toEqual(["rgb(22, 27, 29)", "rgb(250, 251, 252)"]);

    await clickButton("Excel");
    await app.getByText("Exported 3 rows.").waitFor();
    const [{ url: exportUrl }] = await getLinks();
    expect((await fetch(exportUrl)).headers.get("content-type")).toContain("spreadsheetml");

    await mountApp({ html, capabilities: { serverTools: {}, downloadFile: {} }, hostContext });
    await sendQuery(sql);
    await clickButton("CSV");
    await expect.poll(getLinks).toMatchObject([{ contents: [{ type: "resource_link", name: "query.csv" }] }]);
    await callBridge("sendToolCancelled", {});
    await app.getByText("The query was cancelled.").waitFor();
    expect([errors, requestUrls]).toEqual([[], []]);
  },
);
