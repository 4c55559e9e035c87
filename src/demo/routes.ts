/** Implements each path of the finance spec over a `SampleDataset`. */
import { readFileSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { FINANCE_SPEC_PATH } from "../package.ts";
import type { components, paths, User } from "./api.generated.ts";
import type { SampleDataset } from "./dataset.ts";
import { filterAndSortRows, type SampleFieldSchema, type SampleFilterParameter, type SampleRow } from "./filters.ts";
import {
  createCollectionResponse,
  createItemResponse,
  createProblemResponse,
  type HydraResponse,
  omitHydraPagination,
} from "./hydra.ts";

type SampleResponseBody<Path extends keyof paths> =
  paths[Path]["get"]["responses"][200]["content"]["application/ld+json"];
type SampleRouteResult<Body> = Body extends { "hydra:member": infer Rows }
  ? [type: keyof components["schemas"], rows: Rows]
  : Body;

/** Derived from the spec, so that the compiler requires a handler for every path, with the declared record type. */
type SampleRoutes = {
  [Path in keyof paths]: (id: number, user: User) => SampleRouteResult<SampleResponseBody<Path>> | undefined;
};

interface FinanceSpec {
  paths: Record<keyof paths, { get: { parameters: (SampleFilterParameter & { in?: string })[] } }>;
  components: { schemas: Record<keyof components["schemas"], { properties: Record<string, SampleFieldSchema> }> };
}

const MAX_CACHED_LISTS = 32;

function createRoutes(dataset: SampleDataset): SampleRoutes {
  return {
    "/invoices": () => ["Invoice", dataset.invoices],
    "/invoices/{id}": (id) => dataset.invoices[id - 1],
    "/transactions": () => ["Transaction", dataset.transactions],
    "/bank-accounts": () => ["BankAccount", dataset.bankAccounts],
    "/bank-accounts/{id}": (id) => dataset.bankAccounts[id - 1],
    "/counterparties": () => ["Counterparty", dataset.counterparties],
    "/counterparties/{id}": (id) => dataset.counterparties[id - 1],
    "/suppliers": () => ["Supplier", dataset.suppliers],
    "/contracts": () => ["Contract", dataset.contracts],
    "/contracts/{id}": (id) => dataset.contracts[id - 1],
    "/contracts/{id}/payment-schedule-lines": (id) =>
      dataset.contracts[id - 1] && [
        "PaymentScheduleLine",
        dataset.paymentScheduleLines.filter(({ contract }) => contract === `/contracts/${id}`),
      ],
    "/attachments": () => ["Attachment", dataset.attachments],
    "/attachments/{id}": (id) => dataset.attachments[id - 1],
    "/cost-groups": () => ["CostGroup", dataset.costGroups],
    "/tax-groups": () => ["TaxGroup", dataset.taxGroups],
    "/projects": () => ["Project", dataset.projects],
    "/me": (_, user) => user,
  };
}

/** Returns a function that computes the response to a GET request for `url` by the authenticated `user`. */
export function createSampleRouter(dataset: SampleDataset): (url: URL, user: User) => HydraResponse {
  const routes = createRoutes(dataset);
  const spec: FinanceSpec = JSON.parse(readFileSync(FINANCE_SPEC_PATH, "utf8"));
  // Caches filtered and sorted lists, so that the pages of one list share that work.
  const listCache = new LRUCache<string, SampleRow[]>({ max: MAX_CACHED_LISTS });

  return (url, user) => {
    // An id is a positive integer in the second path segment.
    const id = /^\/[^/]+\/([1-9]\d*)(?=\/|$)/.exec(url.pathname)?.[1];
    const path = (id ? url.pathname.replace(`/${id}`, "/{id}") : url.pathname) as keyof paths;
    if (!Object.hasOwn(routes, path)) return createProblemResponse(404, `No route found for "GET ${url.pathname}"`);
    const routeResult = routes[path](Number(id), user);
    if (!Array.isArray(routeResult)) return createItemResponse(routeResult);

    const [type, allRows] = routeResult;
    const query = omitHydraPagination(url.searchParams);
    const cacheKey = `${url.pathname}?${query}`;
    let rows = listCache.get(cacheKey);
    if (!rows) {
      const filters = spec.paths[path].get.parameters.filter((parameter) => parameter.in === "query");
      rows = filterAndSortRows(allRows, query, filters, spec.components.schemas[type].properties);
      listCache.set(cacheKey, rows);
    }
    return createCollectionResponse(type, rows, url);
  };
}
