/** Measures the time from process start to the complete tool list, for an OData `$metadata` of 400 entity sets. */
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { computeMedian } from "./support/measure.ts";
import { launchVitrine } from "./support/servers.ts";
import { printTable, type TableRow } from "./support/table.ts";

const ENTITY_SET_COUNT = 400;
/** Entity sets that share one wide type, as orders, invoices and deliveries do in SAP Business One. */
const DOCUMENT_SET_COUNT = 40;
const RUN_COUNT = 5;
const MAX_TOOL_LIST_PAGES = 100;
const PROPERTY_TYPES = [
  "Edm.String",
  "Edm.Int32",
  "Edm.String",
  "Edm.Double",
  "Edm.DateTimeOffset",
  "Edm.String",
  "Erp.Choice7",
];

function buildLines(count: number, buildLine: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => buildLine(index)).join("\n");
}

function buildPropertiesXml(count: number): string {
  return buildLines(
    count,
    (index) => `<Property Name="SomeFieldName${index}" Type="${PROPERTY_TYPES[index % PROPERTY_TYPES.length]}"/>`,
  );
}

function buildEntityTypeXml(name: string, propertyCount: number, relationCount: number, lineTypeName: string): string {
  return `<EntityType Name="${name}" OpenType="true"><Key><PropertyRef Name="Entry"/></Key>
<Property Name="Entry" Type="Edm.Int32" Nullable="false"/>${buildPropertiesXml(propertyCount)}
<Property Name="Lines" Type="Collection(Erp.${lineTypeName})"/>
${buildLines(relationCount, (index) => `<NavigationProperty Name="Related${index}" Type="Erp.Master${DOCUMENT_SET_COUNT + index}"/>`)}</EntityType>`;
}

function buildMetadataXml(entitySetCount: number): string {
  const getEntityTypeName = (index: number): string => (index < DOCUMENT_SET_COUNT ? "Document" : `Master${index}`);
  const membersXml = buildLines(6, (index) => `<Member Name="choice${index}" Value="${index}"/>`);
  return `<?xml version="1.0" encoding="utf-8"?>
<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx"><edmx:DataServices>
<Schema Namespace="Erp" xmlns="http://docs.oasis-open.org/odata/ns/edm">
${buildLines(Math.min(entitySetCount + 7, 300), (index) => `<EnumType Name="Choice${index}">${membersXml}</EnumType>`)}
${buildLines(entitySetCount, (index) => `<ComplexType Name="Line${index}">${buildPropertiesXml(index === 0 ? 200 : 10)}</ComplexType>`)}
${buildEntityTypeXml("Document", 300, 30, "Line0")}
${buildLines(entitySetCount, (index) => (index < DOCUMENT_SET_COUNT ? "" : buildEntityTypeXml(getEntityTypeName(index), 10 + (index % 40), index % 6, `Line${index}`)))}
<EntityContainer Name="Service">
${buildLines(entitySetCount, (index) => `<EntitySet Name="Ledger${index}Entries" EntityType="Erp.${getEntityTypeName(index)}"/>`)}
${buildLines(entitySetCount, (index) => `<ActionImport Name="Service${index}_Run" Action="Erp.Run${index}"/>`)}
</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>`;
}

async function measureStartup(url: string, expectedToolCount: number): Promise<{ elapsedMs: number; cpuMs: number }> {
  const startTime = performance.now();
  const server = await launchVitrine({ spec: `${url}/$metadata`, upstream: { url } });
  try {
    const toolNames: string[] = [];
    let cursor: string | undefined;
    for (let pageIndex = 0; pageIndex < MAX_TOOL_LIST_PAGES; pageIndex++) {
      const page = await server.rpc("tools/list", cursor ? { cursor } : {});
      toolNames.push(...page.tools.map(({ name }) => name));
      cursor = page.nextCursor;
      if (!cursor) break;
    }
    const elapsedMs = performance.now() - startTime;
    const toolCount = toolNames.filter((name) => /^ledger\d+Entries\.(list|get)$/.test(name)).length;
    if (toolCount !== expectedToolCount)
      throw new Error(`tools/list returned ${toolCount} entity tools; expected ${expectedToolCount}.`);
    return { elapsedMs, cpuMs: (await server.getUsage()).cpuMs };
  } finally {
    await server.stop();
  }
}

export async function runBenchmark(): Promise<void> {
  const rows: TableRow[] = [];
  for (const entitySetCount of [1, ENTITY_SET_COUNT]) {
    const xml = buildMetadataXml(entitySetCount);
    const api = createServer((_, response) => response.end(xml)).listen(0, "127.0.0.1");
    await once(api, "listening");
    const url = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
    const runs = [];
    while (runs.length < RUN_COUNT) runs.push(await measureStartup(url, entitySetCount * 2));
    api.close();
    rows.push([
      entitySetCount,
      xml.length / 1e6,
      computeMedian(runs.map(({ elapsedMs }) => elapsedMs)),
      computeMedian(runs.map(({ cpuMs }) => cpuMs)),
    ]);
  }
  printTable("$metadata: process start to the complete tool list", ["Entity sets", "MB", "Elapsed ms", "CPU ms"], rows);
}
