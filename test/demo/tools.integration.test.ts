import { readFileSync } from "node:fs";
import { afterAll, describe, expect, test } from "vitest";
import { startSampleApi } from "../../src/demo/sample-api.ts";
import { FINANCE_SPEC_PATH } from "../../src/package.ts";
import { startVitrine } from "../support/vitrine.ts";

const api = await startSampleApi({ invoiceCount: 300 });
afterAll(() => api.close());
const { dataset } = api;
const { paths } = JSON.parse(readFileSync(FINANCE_SPEC_PATH, "utf8"));
const startDemoProxy = () => startVitrine({ upstream: { url: api.url }, tools: { exclude: ["sql.*"] } });
const CALL_OPTIONS = { token: "demo" };

const NAMESPACES_WITH_GET = ["invoices", "bankAccounts", "counterparties", "contracts", "attachments"];
const LIST_CASES = [
  ...[...NAMESPACES_WITH_GET, "transactions", "suppliers", "costGroups", "taxGroups", "projects"].map((name) => ({
    tool: `${name}.list`,
    path: dataset[name][0]["@id"].slice(0, -2),
    rows: dataset[name],
    args: {},
  })),
  ...[2, 4].map((id) => ({
    tool: "contracts.paymentScheduleLines",
    path: "/contracts/{id}/payment-schedule-lines",
    rows: dataset.paymentScheduleLines.filter(({ contract }) => contract === `/contracts/${id}`),
    args: { id },
  })),
];

test("the spec produces exactly the 16 expected tools", async () => {
  const toolNames = (await (await startDemoProxy()).listTools(CALL_OPTIONS)).map(({ name }) => name);
  expect(toolNames.sort()).toEqual(
    [...new Set(LIST_CASES.map(({ tool }) => tool)), ...NAMESPACES_WITH_GET.map((name) => `${name}.get`)].sort(),
  );
  expect(toolNames).toHaveLength(16);
});

test.each(NAMESPACES_WITH_GET)("%s.get accepts a number, a string or an IRI", async (name) => {
  const { call } = await startDemoProxy();
  const record = dataset[name][2];
  for (const id of [3, "3", record["@id"]]) {
    expect((await call(`${name}.get`, { id }, CALL_OPTIONS)).data).toEqual({
      "@context": `/contexts/${record["@type"]}`,
      ...record,
    });
  }
  expect((await call(`${name}.get`, { id: 999_999 }, CALL_OPTIONS)).error.data.status).toBe(404);
});

/** Returns `[argumentValue, expectedRows]` pairs that test the query parameter `parameter` against `rows`. */
function buildFilterCases(parameter, rows) {
  // The name has the form `field`, `field[]`, `field[operator]`, `order[field]` or `exists[field]`.
  const [baseName, subscript] = parameter.name.split(/[[\]]/);
  const field = /^(order|exists)$/.test(baseName) ? subscript : baseName;
  const toSortKey = (value) =>
    field === "priceNet" ? Number(value) : field === "bookedAt" ? Date.parse(value) : value;
  const compareValues = (left, right) =>
    (left === null) - (right === null) || (toSortKey(left) > toSortKey(right)) - (toSortKey(left) < toSortKey(right));
  const filterRows = (predicate) => rows.filter((row) => predicate(row[field]));
  if (baseName === "order") {
    return [1, -1].map((sign) => [
      sign > 0 ? "asc" : "desc",
      rows.toSorted((left, right) => sign * compareValues(left[field], right[field])),
    ]);
  }
  if (baseName === "exists") {
    const hasValue = (value) => String(value ?? "") !== "";
    return [true, false].map((shouldExist) => [shouldExist, filterRows((value) => hasValue(value) === shouldExist)]);
  }
  const distinctValues = [...new Set(rows.map((row) => row[field]))].filter((value) => value !== null);
  const firstValue = distinctValues[0];
  const middleValue = distinctValues[distinctValues.length >> 1];
  if (parameter["x-match"] === "partial") {
    const substring = middleValue.slice(2, -1).toUpperCase();
    return [[substring, filterRows((value) => value?.toUpperCase().includes(substring))]];
  }
  if (subscript === "")
    return [[[firstValue, middleValue], filterRows((value) => value === firstValue || value === middleValue)]];
  if (subscript === undefined) {
    // An IRI filter also accepts the id alone.
    const equivalentValues = [middleValue, ...(/^\/[a-z-]+\/(\d+)$/.exec(middleValue)?.slice(1) ?? [])];
    return equivalentValues.map((argument) => [argument, filterRows((value) => value === middleValue)]);
  }
  const matchingSigns = [/^(gt|.*after)/.test(subscript) ? 1 : -1];
  if (/^(gte|lte|after|before)$/.test(subscript)) matchingSigns.push(0);
  return [firstValue, middleValue].map((bound) => [
    field === "priceNet" ? Number(bound) : bound,
    filterRows((value) => value !== null && matchingSigns.includes(compareValues(value, bound))),
  ]);
}

describe.each(LIST_CASES)("$tool $args", ({ tool, path, rows, args }) => {
  test("returns every row across pages", async () => {
    const { call } = await startDemoProxy();
    let page = (await call(tool, args, CALL_OPTIONS)).data;
    expect(page).toMatchObject({ total: rows.length, complete: rows.length <= 30 });
    const items = [...page.items];
    while (page.next) {
      page = (await call(tool, { _cursor: page.next }, CALL_OPTIONS)).data;
      items.push(...page.items);
    }
    expect(items).toEqual(rows);
  });

  test("applies each filter and sort order that it declares", { timeout: 30_000 }, async () => {
    const { call } = await startDemoProxy();
    const getIds = (list) => list.map(({ id }) => id);
    for (const parameter of paths[path].get.parameters.filter((candidate) => candidate.in === "query")) {
      const { name, description } = parameter;
      expect(description).toMatch(parameter["x-match"] ? /^Partial/ : /^(Exact|Sorts)/);
      const filterCases = buildFilterCases(parameter, rows);
      for (const [value, expectedRows] of filterCases) {
        const { data } = await call(tool, { ...args, [name]: value, _rows: 1000, _fields: ["id"] }, CALL_OPTIONS);
        expect(getIds(data.items), `${name}=${value}`).toEqual(getIds(expectedRows));
      }
      expect(
        filterCases.some(([, expectedRows]) => getIds(expectedRows).join() !== getIds(rows).join()),
        `${name} changes the list`,
      ).toBe(true);
    }
  });
});
