/** Measures the console's download size, and frame times while a 5,000-row table scrolls in Chromium. */
import { chromium, type Page } from "playwright-core";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { BROWSER_ARGS, BROWSER_PATH } from "../test/support/browser.ts";
import { computeMedian, computeQuantile } from "./support/measure.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const ROW_COUNT = 5000;
const FRAME_COUNT = 300;
/** One and a half frame intervals at 60 frames per second. */
const LATE_FRAME_MS = 25;
const INVOICES_SQL =
  "SELECT id, name, status, client, currency, amountNet, amountTax, amount, dueDate FROM invoices ORDER BY id";

/** Scrolls by `pixelsPerFrame`, and returns the intervals between frames. Throws if a visible row is not rendered. */
async function measureFrameTimes(page: Page, pixelsPerFrame: number): Promise<number[]> {
  // The script is a string, because tsx adds calls to its helpers to a function, and the page does not define them.
  return page.evaluate(`(async () => {
    const grid = document.querySelector(".grid");
    const waitForFrame = () => new Promise(requestAnimationFrame);
    const intervalsMs = [];
    grid.scrollTop = 0;
    for (let previousTime = await waitForFrame(); intervalsMs.length < ${FRAME_COUNT}; ) {
      grid.scrollTop += ${pixelsPerFrame};
      const frameTime = await waitForFrame();
      intervalsMs.push(frameTime - previousTime);
      previousTime = frameTime;
      const { left, bottom } = grid.getBoundingClientRect();
      if (!document.elementFromPoint(left + 80, bottom - 30).closest("tr[aria-rowindex]")) throw new Error("No row is rendered at the bottom of the grid.");
    }
    return intervalsMs;
  })()`);
}

export async function runBenchmark(): Promise<void> {
  if (!BROWSER_PATH) return void console.log("\nSkipped the console benchmark: Chromium was not found.");
  const api = await startSampleApi({ invoiceCount: ROW_COUNT });
  const server = await launchVitrine({ upstream: { url: api.url }, limits: { resultChars: 2_000_000 } });
  const browser = await chromium.launch({ executablePath: BROWSER_PATH, args: BROWSER_ARGS });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(`${server.url}/console#sql`);
    await page.getByRole("textbox", { name: "Token" }).fill("demo");
    const transferBytes: number = await page.evaluate("performance.getEntriesByType('navigation')[0].transferSize");
    await page.keyboard.press("Enter");
    await page.getByRole("textbox", { name: "SQL" }).fill(INVOICES_SQL);
    await page.keyboard.press("Control+Enter");
    await page.getByText("Complete: 5,000 rows").waitFor({ timeout: 120_000 });
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    const getPageCpuMs = async (): Promise<number> => {
      const { metrics } = await devtools.send("Performance.getMetrics");
      return (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN) * 1000;
    };
    const rows: TableRow[] = [];
    for (const [label, pixelsPerFrame] of [
      ["Wheel, 60 px per frame", 60],
      ["Top to bottom, 560 px per frame", 560],
    ] as const) {
      const startCpuMs = await getPageCpuMs();
      const intervalsMs = await measureFrameTimes(page, pixelsPerFrame);
      rows.push([
        label,
        ((await getPageCpuMs()) - startCpuMs) / FRAME_COUNT,
        computeMedian(intervalsMs),
        computeQuantile(intervalsMs, 0.95),
        intervalsMs.filter((intervalMs) => intervalMs > LATE_FRAME_MS).length,
      ]);
    }
    printTable(
      "Console download size (target: under 150 KB)",
      ["Resource", "KB"],
      [["Page, compressed", transferBytes / 1000]],
    );
    const headers = [
      "Scrolling",
      "Page CPU ms per frame",
      "Median frame, ms",
      "95th percentile, ms",
      `Late frames of ${FRAME_COUNT}`,
    ];
    printTable("A table of 5,000 rows and 9 columns (60 frames per second is 16.7 ms)", headers, rows);
  } finally {
    await browser.close();
    await server.stop();
    await api.close();
  }
}
