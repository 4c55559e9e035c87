import { sendJson, startApi } from "./api.ts";
import { startVitrine } from "./vitrine.ts";

/**
 * Starts a mock OData service at the path `serviceRoot`, and Vitrine in front of it. The service returns `metadata`
 * for `$metadata` and passes every other request to `handleRequest`. `getDataRequests` returns those other requests.
 */
export async function startODataProxy(metadata, serviceRoot, handleRequest = () => ({}), settings = {}) {
  const api = await startApi((request, response) =>
    request.path === `${serviceRoot}/$metadata`
      ? response.writeHead(200, { "content-type": "application/xml" }).end(metadata)
      : handleRequest(request, response),
  );
  const spec = `${api.url}${serviceRoot}/$metadata`;
  const vitrine = await startVitrine({ spec, upstream: { url: api.url }, ...settings });
  return { ...vitrine, getDataRequests: () => api.requests.slice(1) };
}

/**
 * Returns a function that applies `$skip`, `$top` and `$select` to `allRows`. Without `$orderby`, each request sees
 * the rows in a different order, as a service without a stable default order would return them.
 */
function createPageReader(allRows) {
  let unorderedRequestCount = 0;
  return ({ query }, pageSize) => {
    const rotation = query.has("$orderby") ? 0 : 7 * unorderedRequestCount++;
    const skip = Number(query.get("$skip") ?? query.get("$skiptoken") ?? 0);
    const top = Number(query.get("$top") ?? Number.POSITIVE_INFINITY);
    const selectedNames = query.get("$select")?.split(",");
    const rows = [...allRows.slice(rotation), ...allRows.slice(0, rotation)]
      .slice(skip, skip + Math.min(top, pageSize))
      .map((row) => (selectedNames ? Object.fromEntries(selectedNames.map((name) => [name, row[name]])) : row));
    const nextQuery = new URLSearchParams(query);
    nextQuery.delete("$skip");
    nextQuery.delete("$skiptoken");
    if (query.has("$top")) nextQuery.set("$top", String(top - rows.length));
    const hasMore = skip + rows.length < allRows.length && rows.length < top;
    const buildNextQuery = (offsetOption) =>
      hasMore ? `${nextQuery}&${offsetOption}=${skip + rows.length}` : undefined;
    return { rows, buildNextQuery };
  };
}

/**
 * Mocks SAP Gateway (OData 2): Atom unless the request accepts JSON, the `d` wrapper, `__metadata`, `__deferred`,
 * absolute next links, and 100 rows per page.
 */
export function createSapGatewayHandler(orders) {
  const readPage = createPageReader(orders);
  const toVerboseRecord = (row) => ({
    __metadata: { uri: `Orders('${row.Number}')`, type: "Sales.Model.Order" },
    ...row,
    Items: { __deferred: { uri: `Orders('${row.Number}')/Items` } },
  });
  return (request, response) => {
    if (request.headers.accept !== "application/json") {
      return response.writeHead(200, { "content-type": "application/atom+xml" }).end("<feed/>");
    }
    if (!request.path.endsWith("/Orders")) return { d: toVerboseRecord(orders[0]) };
    const { rows, buildNextQuery } = readPage(request, 100);
    const nextQuery = buildNextQuery("$skiptoken");
    return {
      d: {
        __count: request.query.get("$inlinecount") === "allpages" ? String(orders.length) : undefined,
        results: rows.map(toVerboseRecord),
        __next: nextQuery && `https://gateway.internal${request.path}?${nextQuery}`,
      },
    };
  };
}

/**
 * Mocks the SAP Business One Service Layer (OData 3). A page has 20 rows unless `Prefer: odata.maxpagesize=N` is set.
 * If N is 0 or the header has any other content, the page has all rows. `maxPageSize` caps every page.
 */
export function createServiceLayerHandler(
  orders,
  { nextLinkPath = "Orders", maxPageSize = Number.POSITIVE_INFINITY } = {},
) {
  const readPage = createPageReader(orders);
  return (request, response) => {
    if (request.query.has("$count")) return sendJson(response, { error: { code: -1000 } }, 400);
    if (!request.path.endsWith("/Orders")) return { "odata.metadata": "$metadata#Orders/@Element", ...orders[0] };
    const { prefer } = request.headers;
    const pageSize = prefer ? Number(prefer.replace("odata.maxpagesize=", "")) || Number.POSITIVE_INFINITY : 20;
    const { rows, buildNextQuery } = readPage(request, Math.min(pageSize, maxPageSize));
    const nextQuery = buildNextQuery("$skip");
    return {
      "odata.metadata": "$metadata#Orders",
      "odata.count": request.query.get("$inlinecount") === "allpages" ? String(orders.length) : undefined,
      value: rows,
      "odata.nextLink": nextQuery && `${nextLinkPath}?${nextQuery}`,
    };
  };
}
