/** Builds responses in API Platform's Hydra format. */
import { STATUS_CODES } from "node:http";
import type { Problem, View } from "./api.generated.ts";
import type { SampleRow } from "./filters.ts";

export interface HydraResponse {
  status: number;
  body: object;
}

const DEFAULT_PAGE_SIZE = 30;
const MAX_PAGE_SIZE = 100;

export function createProblemResponse(status: number, detail: string): HydraResponse {
  const body: Problem = { type: `/errors/${status}`, title: STATUS_CODES[status] ?? "Error", status, detail };
  return { status, body };
}

export function createItemResponse(record: SampleRow | undefined): HydraResponse {
  if (!record) return createProblemResponse(404, "Not Found");
  return { status: 200, body: { "@context": `/contexts/${record["@type"]}`, ...record } };
}

/** Returns `query` without its pagination parameters. The remainder determines the rows of a list and their order. */
export function omitHydraPagination(query: URLSearchParams): URLSearchParams {
  return new URLSearchParams([...query].filter(([name]) => name !== "page" && name !== "itemsPerPage"));
}

/** Returns the page of `rows` that `url` requests. The errors imitate those of API Platform. */
export function createCollectionResponse(type: string, rows: SampleRow[], url: URL): HydraResponse {
  const page = parseIntegerParameter(url.searchParams.get("page"), 1);
  const pageSize = Math.min(
    parseIntegerParameter(url.searchParams.get("itemsPerPage"), DEFAULT_PAGE_SIZE),
    MAX_PAGE_SIZE,
  );
  if (page < 1) return createProblemResponse(400, "Page should not be less than 1");
  if (pageSize < 0) return createProblemResponse(400, "Limit should not be less than 0");
  if (pageSize === 0 && page > 1)
    return createProblemResponse(400, "Page should not be greater than 1 if limit is equal to 0");
  if (!Number.isSafeInteger(page * pageSize)) return createProblemResponse(400, "Page is too large");
  const body = {
    "@context": `/contexts/${type}`,
    "@id": url.pathname,
    "@type": "hydra:Collection",
    "hydra:totalItems": rows.length,
    "hydra:member": rows.slice((page - 1) * pageSize, page * pageSize),
    "hydra:view": buildHydraView(url, page, pageSize === 0 ? 1 : Math.ceil(rows.length / pageSize)),
  };
  return { status: 200, body };
}

/** Parses `text` as PHP does, so non-numeric text is 0. Returns `defaultValue` if the parameter is absent. */
function parseIntegerParameter(text: string | null, defaultValue: number): number {
  return text === null ? defaultValue : Number.parseInt(text, 10) || 0;
}

/** Builds the pagination links. A list with a single page and no other query parameter has none. */
function buildHydraView({ pathname, searchParams }: URL, page: number, pageCount: number): View | undefined {
  const queryWithoutPage = new URLSearchParams(searchParams);
  queryWithoutPage.delete("page");
  const type = "hydra:PartialCollectionView";
  if (pageCount <= 1)
    return queryWithoutPage.size === 0 ? undefined : { "@id": `${pathname}?${queryWithoutPage}`, "@type": type };
  const pageUrlPrefix = `${pathname}?${queryWithoutPage}${queryWithoutPage.size === 0 ? "" : "&"}page=`;
  return {
    "@id": pageUrlPrefix + page,
    "@type": type,
    "hydra:first": `${pageUrlPrefix}1`,
    "hydra:last": pageUrlPrefix + pageCount,
    "hydra:previous": page > 1 ? pageUrlPrefix + (page - 1) : undefined,
    "hydra:next": page < pageCount ? pageUrlPrefix + (page + 1) : undefined,
  };
}
