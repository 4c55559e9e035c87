import { exec } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { buildQueryParameter, buildSpec, startApi } from "../../support/api.ts";
import { BROWSER_PATH } from "../../support/browser.ts";
import { createTempDirectory } from "../../support/files.ts";
import { findExecutable } from "../../support/prerequisites.ts";
import { startProxy, startVitrine } from "../../support/vitrine.ts";
import { openConsole, startVitrineWithSampleApi } from "./console-page.ts";

const LIST_OPERATION = { schema: { type: "array", items: { type: "object" } } };
const ID_PARAMETER = { name: "id", in: "path", required: true, schema: { type: "integer" } };

describe.skipIf(!BROWSER_PATH)("the Explore view", () => {
  test("marks a list as partial until every row is loaded, links related records, and restores the list on Back", async () => {
    const { url } = await startVitrineWithSampleApi({}, { invoiceCount: 60 });
    const { page, waitForText, clickControl, locateVisible, submitText, requestUrls, downloadFile } =
      await openConsole(url);
    await page.getByLabel("Find a tool").fill("list invoices");
    expect(await page.locator(".tool-links a").first().getAttribute("aria-label")).toBe("invoices.list");
    await clickControl("invoices.list", "link");
    await waitForText("Partial: 30 of 60 rows");
    await clickControl("Load more");
    await waitForText("Complete: 60 rows");
    expect(await page.getByText("Load more").count()).toBe(0);

    const clientLink = locateVisible('tr[aria-rowindex="32"] a[href*="counterparties.get"]');
    const iri = await clientLink.textContent();
    const getScrollTop = () => locateVisible(".grid").evaluate((grid) => grid.scrollTop);
    const scrollTop = await getScrollTop();
    expect(scrollTop).toBeGreaterThan(500);
    await clientLink.click();
    await page.getByRole("heading", { name: "counterparties.get" }).waitFor();
    expect(await locateVisible(".record").textContent()).toContain(`@id${iri}@type`);
    await clickControl("JSON", "tab");
    expect(JSON.parse(await locateVisible(".tab-panel pre").textContent())["@id"]).toBe(iri);

    const requestCount = requestUrls.length;
    await page.goBack();
    await waitForText("Complete: 60 rows");
    await expect.poll(getScrollTop).toBe(scrollTop);
    await page.goForward();
    await page.getByRole("heading", { name: "counterparties.get" }).waitFor();
    expect(requestUrls).toHaveLength(requestCount);

    await submitText("id", "999999");
    expect(await page.getByRole("alert").textContent()).toContain("404");
    await page.goto(`${url}/console#explore/invoices.list/%7B%22status%22%3A%22dra`);
    await waitForText("The link may be cut off");
    expect(requestUrls).toHaveLength(requestCount + 1);
    await page.goto(`${url}/console#explore/contracts.get`);
    await waitForText("Fill in the fields marked");
    await submitText("id", "1");
    await page.getByText("contracts.paymentScheduleLines").click();
    await locateVisible('.grid a:text-is("/contracts/1")').first().waitFor();

    // The export has the list's filters, and every page.
    await page.goto(`${url}/console#explore/invoices.list/{"currency":"PLN","page":1,"_rows":2}`);
    const [, total] = /of (\d+) rows/.exec(await page.getByText(/^Partial: 2 of/).textContent());
    const csvLines = String((await downloadFile("CSV")).bytes)
      .trim()
      .split("\r\n");
    expect([csvLines.length - 1, csvLines.filter((line) => line.includes(",PLN,")).length]).toEqual([
      Number(total),
      Number(total),
    ]);
  });

  test("preserves every digit, renders HTML from the API as text, and builds a working curl command", async () => {
    const markup = '<img src="/x" onerror="document.title=1">';
    const statusSchema = { type: "string", enum: ["open", "paid"] };
    const filterParameters = [
      { ...buildQueryParameter("min", "number"), description: "A hint that takes several lines. ".repeat(8) },
      buildQueryParameter("note"),
      buildQueryParameter("status", statusSchema),
      buildQueryParameter("paid", "boolean"),
    ];
    const spec = buildSpec({
      "/invoices": { ...LIST_OPERATION, description: markup, parameters: filterParameters },
      "/clients/{id}": { parameters: [ID_PARAMETER], schema: { type: "object" } },
    });
    const rowJson = `{"total":12345678901234567.89,"client_id":9007199254740993,"note":${JSON.stringify(markup)},"url":"javascript:alert(1)"}`;
    const { url, api } = await startProxy(spec, ({ path }) =>
      path === "/invoices" ? `[${rowJson}]` : { found: true },
    );
    const { page, waitForText, clickControl, locateVisible, submitText, getRowCells } = await openConsole(
      url,
      "#explore/invoices.list",
    );
    await page.getByLabel("instance").fill("acme");
    await submitText("Token", "page-token-0123456789");
    await page.getByLabel("status").selectOption("paid");
    await page.locator("[name=paid]").selectOption("false");
    await page.getByLabel("note").fill("it's $(echo no) `echo no`");
    const runButton = page.getByRole("button", { name: "Run" });
    const runButtonBox = await runButton.boundingBox();
    await page.getByRole("textbox", { name: "min" }).fill("12345678901234567.80");
    expect(await runButton.boundingBox()).toEqual(runButtonBox);
    await runButton.click();
    await expect.poll(() => api.requests.at(-1).url, { timeout: 10_000 }).toContain("min=12345678901234567.80");
    const formRequest = api.requests.at(-1);
    expect(Object.fromEntries(formRequest.query)).toMatchObject({ status: "paid", paid: "false" });

    expect(await getRowCells(1)).toEqual(["12345678901234567.89", "9007199254740993", markup, "javascript:alert(1)"]);
    expect(await page.locator("img, a:not([href^='#'])").count()).toBe(0);
    const isClipped = (cell) => cell.scrollWidth > cell.clientWidth;
    expect(await locateVisible("td.number").first().evaluate(isClipped)).toBe(false);

    await clickControl("curl", "tab");
    const curlCommand = await locateVisible(".tab-panel pre").textContent();
    expect(curlCommand).not.toContain("page-token");
    if (findExecutable("curl")) {
      await promisify(exec)(curlCommand, { env: { ...process.env, VITRINE_TOKEN: "shell-token" } });
      const headers = { authorization: "Bearer shell-token", instance: "acme" };
      expect([api.requests.at(-1).url, api.requests.at(-1).headers]).toMatchObject([formRequest.url, headers]);
    }

    await clickControl("Table", "tab");
    await clickControl("9007199254740993", "link");
    await waitForText("found");
    expect(api.requests.at(-1).url).toBe("/clients/9007199254740993");
  });

  test("marks a list with no next-page pointer as partial, and shows a note", async () => {
    const items = Array.from({ length: 100 }, (_, index) => ({ id: index }));
    const api = await startApi(() => ({ total: 250, items }));
    const spec = buildSpec({ "/invoices": LIST_OPERATION });
    const { url } = await startVitrine({ spec, upstream: { url: api.url } }, { trustLocal: true });
    const { waitForText, locateVisible } = await openConsole(url, "#explore/invoices.list");
    await waitForText("Partial: 100 of 250 rows");
    expect(await locateVisible(".result .notice").textContent()).not.toBe("");
  });

  test("links each attachment in a list, and downloads the whole file under its name with an allowlisted extension", async () => {
    const png = Buffer.from(
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
      "base64",
    );
    const bytes = Buffer.from([0x25, 0x50, 0x44, 0x46, 0, 255, 128]);
    const files = [
      ["logo", "image/png", png, "attachments-logo.png"],
      ["Faktura nr 5 ż.pdf", "application/pdf", bytes, "Faktura nr 5 ż.pdf"],
      ["run.exe", "application/octet-stream", bytes, "run.exe.bin"],
      ["lines.csv", "text/csv", Buffer.from(`\ufeffid,note\n${"1,żółć\n".repeat(500)}`), "lines.csv"],
    ];
    const amounts = ["9919.3", "2267.14", "58003.2900", "7"];
    const rows = files.map(
      ([name, type], index) =>
        `{"FileName":"${name}","MimeType":"${type}","Created":"/Date(1767225600000+0000)/","Net":${amounts[index]}}`,
    );
    const api = await startApi(({ path }, response) => {
      const file = files.find(([name]) => decodeURIComponent(path).endsWith(name));
      if (!file) return `[${rows}]`;
      response.writeHead(200, { "content-type": file[1] }).end(file[2]);
    });
    const fileParameters = [
      { ...ID_PARAMETER, name: "FileName", schema: { type: "string" } },
      { name: "contentType", in: "header", required: true, schema: { type: "string" } },
    ];
    const spec = buildSpec({
      "/invoices/{id}/attachments": { ...LIST_OPERATION, parameters: [ID_PARAMETER] },
      "/invoices/{id}/attachments/{FileName}": { parameters: [ID_PARAMETER, ...fileParameters] },
    });
    const settings = { spec, upstream: { url: api.url }, limits: { resultChars: 2000 } };
    const { url } = await startVitrine(settings, { trustLocal: true });
    const { page, waitForText, clickControl, locateVisible, getRowCells, downloadFile } = await openConsole(
      url,
      '#explore/invoices.attachments/{"id":7}',
    );
    expect(await getRowCells(1)).toEqual(["logo", "image/png", "2026-01-01", "9919.30"]);
    expect(await locateVisible("td.number").allTextContents()).toEqual(["9919.30", "2267.14", "58003.29", "7.00"]);
    for (const [name, mediaType, expectedBytes, expectedFileName] of files) {
      await clickControl(name, "link");
      await waitForText(`${expectedFileName}, `);
      expect(api.requests.at(-1).headers.contenttype).toBe(mediaType);
      if (name === "logo")
        expect(await page.getByAltText("The result").evaluate((img) => img.decode().then(() => img.naturalWidth))).toBe(
          1,
        );
      expect(await downloadFile("Download")).toEqual({ name: expectedFileName, bytes: expectedBytes });
      await page.goBack();
    }
  });

  test("has a profile selector, as does the SQL view, with several profiles and tools.discovery set to search", async () => {
    const spec = `${createTempDirectory({ "api.json": buildSpec({ "/invoices": LIST_OPERATION }) })}/api.json`;
    const profiles = {};
    for (const name of ["north", "south"]) {
      const api = await startApi(() => [{ id: 1, seller: `${name} seller` }]);
      profiles[name] = { spec, upstream: { url: api.url, auth: { bearer: "stored-key" } } };
    }
    const tools = { discovery: "search", names: "underscore" };
    const sql = { files: createTempDirectory({ "budget.csv": "Cost centre,amount\nSales,10.50\n" }) };
    const { url } = await startVitrine({ profiles, tools, sql }, { trustLocal: true });
    const { page, waitForText, clickControl, locateVisible, submitText } = await openConsole(
      url,
      "#explore/invoices.list",
    );
    await locateVisible("[name=_profile]").selectOption("south");
    await clickControl("Run");
    await waitForText("south seller");
    await clickControl("SQL", "link");
    await submitText("SQL", "SELECT seller FROM invoices", "Control+Enter");
    await waitForText("north seller");
    await page.getByLabel("Refresh north.invoices").waitFor();
    await page
      .locator("aside section", { hasText: /^Files/ })
      .getByText("files.budget")
      .waitFor();
    const profileSection = page.locator("aside section", { hasText: /^Profiles/ });
    for (const name of ["south", "invoices", "Show 50 rows"])
      await profileSection.getByText(name, { exact: true }).click();
    await waitForText("south seller");
    await page.goto(`${url}/console#sql/{"sql":"FROM invoices","_profile":"west"}`);
    await waitForText('the profile "west", which is not available');
  });
});
