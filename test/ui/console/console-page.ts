import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { startSampleApi } from "../../../src/demo/sample-api.ts";
import { openPage } from "../../support/browser.ts";
import { startVitrine } from "../../support/vitrine.ts";

/** Starts the sample API, and a Vitrine server with `settings` that needs no token, as in `vitrine demo`. */
export async function startVitrineWithSampleApi(settings = {}, sampleApiOptions = {}) {
  const api = await startSampleApi({ invoiceCount: 200, ...sampleApiOptions });
  onTestFinished(api.close);
  const upstream = { url: api.url, auth: { bearer: "demo" } };
  return { api, ...(await startVitrine({ upstream, ...settings }, { trustLocal: true })) };
}

/**
 * Opens the console of `serverUrl` at `hash`, with Playwright's `contextOptions`. The test fails on a script error, a
 * CSP violation or a request to another origin.
 */
export async function openConsole(serverUrl, hash = "", contextOptions = {}) {
  const { page, errors } = await openPage(contextOptions);
  const requestUrls = [];
  page.on("request", (request) => requestUrls.push(request.url()));
  onTestFinished(() => {
    expect(errors).toEqual([]);
    expect(requestUrls.filter((url) => new URL(url).origin !== new URL(serverUrl).origin)).toEqual([]);
  });
  await page.goto(`${serverUrl}/console${hash}`);
  const locateVisible = (selector) => page.locator(`${selector}:visible`);
  return {
    page,
    requestUrls,
    locateVisible,
    waitForText: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    clickControl: (name, role = "button") => page.getByRole(role, { name, exact: true }).click(),
    /** Clicks the button `buttonName`, and returns the file that the browser saves. */
    async downloadFile(buttonName) {
      const button = page.getByRole("button", { name: buttonName, exact: true });
      const [download] = await Promise.all([page.waitForEvent("download"), button.click()]);
      return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
    },
    /** Returns the text of each data cell in the grid row with the one-based `rowNumber`. */
    async getRowCells(rowNumber) {
      const row = locateVisible(`.grid tr[aria-rowindex="${rowNumber + 1}"]`);
      await row.waitFor();
      return row.locator("td").allTextContents();
    },
    /** Fills the text box named `label` with `text`, and presses `key`. */
    async submitText(label, text, key = "Enter") {
      const textBox = page.getByRole("textbox", { name: label }).first();
      await textBox.fill(text);
      await textBox.press(key);
    },
  };
}
