/** Measures the time to fetch a long list from the sample API, and the result size of a short list. */
import { equal, ok } from "node:assert";
import { startSampleApi } from "../src/demo/sample-api.ts";
import { FINANCE_SPEC_PATH } from "../src/package.ts";
import { getCompetitorInvoicesToolName, launchCompetitor } from "./support/competitor.ts";
import { measureElapsedMs, measureMedian } from "./support/measure.ts";
import { callToolForText } from "./support/rpc-client.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable } from "./support/table.ts";

const PROJECTED_FIELDS = ["name", "client", "amount", "currency", "issueDate", "dueDate"];

export async function runBenchmark(): Promise<void> {
  const api = await startSampleApi({ latencyMs: 50 });
  const vitrine = await launchVitrine({ upstream: { url: api.url }, limits: { resultChars: 4_000_000 } });
  const competitor = await launchCompetitor(api.url, FINANCE_SPEC_PATH);
  const competitorToolName = await getCompetitorInvoicesToolName(competitor);
  const expectedIds = api.dataset.invoices.map(({ id }) => id).join();

  async function fetchAllInOneCall(): Promise<void> {
    const { complete, items } = JSON.parse(
      await callToolForText(vitrine.rpc, "invoices.list", { itemsPerPage: 30, _rows: 2000 }),
    );
    ok(complete);
    equal(items.map(({ id }: { id: number }) => id).join(), expectedIds);
  }

  async function fetchPagesThroughCompetitor(): Promise<void> {
    const receivedIds: number[] = [];
    for (let page = 1; receivedIds.length < api.dataset.invoices.length; page++) {
      const text = await callToolForText(competitor.rpc, competitorToolName, { itemsPerPage: 30, page });
      const rows: { id: number }[] = JSON.parse(text)["hydra:member"];
      ok(rows.length > 0);
      receivedIds.push(...rows.map(({ id }) => id));
    }
    equal(receivedIds.join(), expectedIds);
  }

  const vitrineMs = await measureMedian(3, () => measureElapsedMs(fetchAllInOneCall));
  const competitorMs = await measureMedian(3, () => measureElapsedMs(fetchPagesThroughCompetitor));
  const vitrineText = await callToolForText(vitrine.rpc, "invoices.list", { _rows: 50, _fields: PROJECTED_FIELDS });
  const competitorText = await callToolForText(competitor.rpc, competitorToolName, { itemsPerPage: 50 });
  equal(JSON.parse(vitrineText).items.length, 50);
  equal(JSON.parse(competitorText)["hydra:member"].length, 50);
  printTable(
    "Lists",
    ["Task", "Vitrine", "Competitor", "÷ competitor"],
    [
      ["2,000 invoices at 30 per page and 50 ms of latency, ms", vitrineMs, competitorMs, vitrineMs / competitorMs],
      [
        "Six fields of 50 invoices, characters",
        vitrineText.length,
        competitorText.length,
        vitrineText.length / competitorText.length,
      ],
    ],
  );
  await Promise.all([vitrine.stop(), competitor.stop(), api.close()]);
}
