import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BROWSER_PATH } from "../../support/browser.ts";
import { createMcpClient } from "../../support/vitrine.ts";
import { openConsole, startVitrineWithSampleApi } from "./console-page.ts";

async function openSqlView(url) {
  const consolePage = await openConsole(url, "#sql");
  const { page, submitText } = consolePage;
  return {
    ...consolePage,
    editor: page.getByRole("textbox", { name: "SQL" }),
    runQuery: (sql) => submitText("SQL", sql, "Control+Enter"),
  };
}

describe.skipIf(!BROWSER_PATH)("the SQL view", () => {
  test("repeats a query that answers loading", async () => {
    const { url, settings } = await startVitrineWithSampleApi({ sql: { waitSeconds: 0.001 } });
    const { waitForText, runQuery } = await openSqlView(url);
    await runQuery("SELECT count(*) FROM invoices");
    await waitForText("Complete: 1 row");
    expect(readFileSync(settings.audit.path, "utf8")).toMatch(/"sql\.query".*"outcome":"failed".*"loads"/);
  });

  test("shows progress, sources, charts and errors", async () => {
    const { url } = await startVitrineWithSampleApi({}, { invoiceCount: 300, latencyMs: 100 });
    const { page, waitForText, clickControl, locateVisible, runQuery, getRowCells } = await openSqlView(url);
    const sql = "SELECT currency, sum(amount) AS total FROM invoices GROUP BY ALL ORDER BY ALL";
    await runQuery(sql);
    await locateVisible(".sql-view progress[value]").waitFor();
    await waitForText("Complete: 3 rows");
    const { rows } = (await createMcpClient(url).call("sql.query", { sql }, { token: null })).data;
    expect([await getRowCells(1), await getRowCells(2), await getRowCells(3)]).toEqual(
      rows.map(([currency, total]) => [currency, total.replace(/00$/, "")]),
    );
    expect(await page.getByLabel("Sources").textContent()).toMatch(
      /^invoices 300 rows in \d+ requests · EUR, PLN, USD/,
    );
    await clickControl("Chart", "tab");
    expect(await locateVisible("figcaption b").allTextContents()).toEqual(["EUR", "PLN", "USD"]);

    // The whole table is loaded by now, so the sources have three currencies.
    for (const [chartSql, expectedTitles] of [
      ["SELECT status, sum(amount) FROM invoices WHERE currency = 'EUR' GROUP BY ALL", [""]],
      [
        "SELECT status, sum(amount * CASE currency WHEN 'EUR' THEN 4.3 WHEN 'USD' THEN 3.9 ELSE 1 END) FROM invoices GROUP BY ALL",
        [""],
      ],
      [
        "PIVOT (SELECT status, currency, amount FROM invoices) ON currency IN ('EUR', 'PLN') USING sum(amount)",
        ["EUR", "PLN"],
      ],
    ]) {
      await runQuery(chartSql);
      await clickControl("Chart", "tab");
      expect(await page.locator("figcaption b").allTextContents()).toEqual(expectedTitles);
    }

    await runQuery("SELECT status, max(amount) AS total FROM invoices GROUP BY ALL");
    await clickControl("Chart", "tab");
    await waitForText("Add a currency column");
    expect(await page.locator("figure").count()).toBe(0);

    await runQuery("SELECT nme FROM invoices");
    expect(await page.getByRole("alert").textContent()).toMatch(/nme.*name/s);
    await page.getByRole("textbox", { name: "SQL" }).fill("SELECT ");
    await page.locator("summary", { hasText: /^invoices$/ }).click();
    await page.getByRole("button", { name: /^dueDate/ }).click();
    expect(await page.getByRole("textbox", { name: "SQL" }).inputValue()).toBe("SELECT dueDate");

    await runQuery("SELECT 'EUR' AS currency, 1.50 AS due, -2.50 AS paid, 6.45 AS due_pln, 4.30 AS rate");
    await clickControl("Chart", "tab");
    expect(await locateVisible(".bar-chart span").allTextContents()).toEqual(["due", "1.50", "paid", "-2.50"]);
    expect(await locateVisible("figcaption").textContent()).toBe("EUR");
    await page.getByLabel("Column to chart").selectOption({ label: "due_pln" });
    expect(await locateVisible("figcaption > *").allTextContents()).toEqual(["due_pln", "of the rows in EUR"]);

    await runQuery(
      "SELECT '2026-0' || (n * 4 % 9 + 1) AS month, 1.5 AS net FROM (SELECT unnest([1,2,3,4,5,6,7,8,9]) AS n)",
    );
    await clickControl("Chart", "tab");
    await waitForText("Jan 2026");
    expect(await locateVisible(".time-chart output").textContent()).toBe("Sep 20261.5");

    await runQuery(
      "SELECT month(issueDate), count(*) FROM invoices WHERE month(issueDate) IN (1, 2, 4, 5) GROUP BY ALL",
    );
    await clickControl("Chart", "tab");
    await expect
      .poll(() => page.locator(".time-ticks text").allTextContents())
      .toEqual(["Jan", "Feb", "Mar", "Apr", "May"]);
    expect(await page.locator(".value-tick").first().textContent()).toBe("0");
    await page.getByLabel("Chart form").selectOption("Line");
    expect([await page.locator("circle").count(), await page.locator(".segment").count()]).toEqual([4, 2]);
  });

  test("keeps, completes, corrects and exports a query, opens the rows behind a group, and lists stored tables", async () => {
    const { url } = await startVitrineWithSampleApi({ limits: { resultChars: 8000 } });
    const { page, editor, waitForText, clickControl, locateVisible, runQuery, getRowCells, requestUrls, downloadFile } =
      await openSqlView(url);
    await page.getByRole("button", { name: "spend" }).waitFor();
    await editor.pressSequentially("FROM invo");
    await page.getByRole("option", { name: "invoices table" }).waitFor();
    await editor.press("Enter");
    await editor.pressSequentially(" SELECT dueD");
    await page.getByRole("option", { name: "dueDate" }).click();
    const typedSql = "FROM invoices SELECT dueDate";
    expect(await editor.inputValue()).toBe(typedSql);

    // A view clears the folded options, and undo restores the typed query.
    await page.getByText("Options").click();
    await page.locator("[name=arguments]").fill('{"transactions":{"currency":"EUR"}}');
    await page.getByText("Options").click();
    await waitForText('arguments: {"transactions":{"currency":"EUR"}}');
    await clickControl("spend");
    await clickControl("Chart", "tab");
    expect(await page.getByLabel("Sources").textContent()).toContain("EUR, PLN");
    expect(await page.locator("summary .badge").count()).toBe(0);
    await waitForText(/^Partial: the first [\d,]+ of [\d,]+ rows$/);
    const labels = await page.locator(".bar-chart").first().locator("span[title]").allTextContents();
    expect([labels[0], new Set(labels).size]).toEqual([
      expect.stringMatching(/^[A-Z][a-z]{2} \d{4} · \D+$/),
      labels.length,
    ]);
    await editor.press("Control+z");
    expect(await editor.inputValue()).toBe(typedSql);

    await runQuery(`SELECT '=1+1' AS "@a", -12345678901234567.89 AS b, 9007199254740993 AS c, NULL AS d`);
    expect(String((await downloadFile("CSV")).bytes)).toBe(
      "\ufeff'@a,b,c,d\r\n'=1+1,-12345678901234567.89,9007199254740993,\r\n",
    );

    await runQuery("SELECT status, count(*) AS n, sum(amount) AS total FROM invoices GROUP BY ALL");
    await clickControl("Run the corrected query");
    await clickControl("n");
    const [, rowCount] = await getRowCells(1);
    const groupedSql = await editor.inputValue();
    expect(groupedSql).toContain("currency");
    await clickControl("Show the rows behind row 1");
    await waitForText(new RegExp(`^Partial: the first \\d+ of ${rowCount} rows$`));
    expect((await downloadFile("Excel")).name).toMatch(/\.xlsx$/);
    await waitForText(`Exported ${rowCount} rows.`);
    // The server sorts a truncated result.
    await clickControl("id");
    await locateVisible("[aria-sort=descending]").waitFor();
    expect(Number((await getRowCells(1))[2])).toBeGreaterThan(190);

    const getCallCount = () => requestUrls.filter((requestUrl) => requestUrl.includes("/mcp")).length;
    const callCount = getCallCount();
    await page.evaluate(() => history.go(-2));
    await waitForText(/^Complete/);
    expect([await editor.inputValue(), (await getRowCells(1))[1], getCallCount()]).toEqual([
      groupedSql,
      rowCount,
      callCount,
    ]);

    // The response is read through a route, because Chromium can discard a streamed body before a test reads it.
    let refreshText = "";
    await page.route("**/mcp?*", async (route) => {
      const response = await route.fetch();
      refreshText += await response.text();
      await route.fulfill({ response });
    });
    await clickControl("Refresh invoices");
    await expect.poll(() => refreshText).toMatch(/requests\\":[1-9]/);
    await page.unrouteAll({ behavior: "wait" });
    await waitForText("200 rows · just now");

    await page.reload();
    await waitForText("Check the query, and run it.");
    expect(await editor.inputValue()).toBe(groupedSql);
    await clickControl("History");
    await page.getByRole("dialog").getByText("FROM spend").click();
    await waitForText(/^Partial/);
    expect(await editor.inputValue()).toBe("SELECT *\nFROM spend");
  });

  test("runs each finance view from the sidebar, renders only the visible rows of 5,000, and scrolls to any row", async () => {
    const { url } = await startVitrineWithSampleApi({ limits: { resultChars: 1_000_000 } });
    const { page, waitForText, clickControl, locateVisible, runQuery, getRowCells } = await openSqlView(url);
    await page.getByRole("button", { name: "spend" }).waitFor();
    const viewButtons = await page
      .locator("aside section", { hasText: /^Views/ })
      .getByRole("button")
      .all();
    expect(viewButtons.length).toBeGreaterThanOrEqual(7);
    for (const viewButton of viewButtons) {
      await viewButton.click();
      expect(await locateVisible(".sql-view :is(.badge, .error)").textContent()).toMatch(/^Complete|^Partial/);
    }

    await runQuery("SELECT range AS n, range * 1.25 AS amount FROM range(1, 5001) ORDER BY n");
    await waitForText("Complete: 5,000 rows");
    await locateVisible(".grid").evaluate((grid) => grid.scrollTo({ top: grid.scrollHeight / 2 }));
    expect((await getRowCells(2503))[0]).toBe("2503");
    await locateVisible(".grid").press("End");
    expect((await getRowCells(5000))[0]).toBe("5000");
    expect(await page.locator(".grid tr").count()).toBeLessThan(50);
    await clickControl("Open row 5000");
    expect(await page.getByRole("dialog").textContent()).toContain("n5000");
  });
});
