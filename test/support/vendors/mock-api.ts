/** What the vendors' mocks share. They do not import vitest, so that the benchmarks can use them. */

export const NO_QUOTA = { requestCount: Number.POSITIVE_INFINITY, windowMs: 0 };

/**
 * Creates a mock whose `handle` responds with `respond(url, headers)`: a body, or `{status}`. Above `quota`, which
 * has `requestCount` per `windowMs`, it responds with 429. `lists` has the rows by path, and a test may change them.
 */
export function createMockApi(lists, quota, respond) {
  const mockApi = {
    lists,
    requests: [],
    throttledCount: 0,
    handle(request, response) {
      const url = new URL(request.url, `http://${request.headers.host}`);
      const time = performance.now();
      const recentCount = mockApi.requests.filter((earlier) => earlier.time > time - quota.windowMs).length;
      mockApi.requests.push({ time, url, headers: request.headers });
      if (recentCount >= quota.requestCount) {
        mockApi.throttledCount++;
        return response.writeHead(429, { "retry-after": String(quota.windowMs / 1000) }).end();
      }
      const body = respond(url, request.headers);
      const isXml = typeof body === "string";
      response.writeHead(body.status ?? 200, { "content-type": isXml ? "application/xml" : "application/json" });
      return response.end(isXml ? body : JSON.stringify(body));
    },
  };
  return mockApi;
}

/** Returns one page of the OData 4 list `rows`. Its size is the smallest of `$top`, the `Prefer` header and `maxSize`. */
export function buildODataPage(rows, url, headers, { defaultSize, maxSize }) {
  const query = url.searchParams;
  if (query.has("$filter")) return { status: 400 };
  const skip = Number(query.get("$skip"));
  const top = Number(query.get("$top") ?? Number.POSITIVE_INFINITY);
  const size = Math.min(top, maxSize, Number(/maxpagesize=(\d+)/.exec(headers.prefer)?.[1] ?? defaultSize));
  const fields = query.get("$select")?.split(",");
  const nextUrl = new URL(url);
  nextUrl.searchParams.set("$skip", skip + size);
  if (query.has("$top")) nextUrl.searchParams.set("$top", top - size);
  return {
    ...(query.get("$count") === "true" && { "@odata.count": rows.length }),
    value: rows
      .slice(skip, skip + size)
      .map((row) => (fields ? Object.fromEntries(fields.map((name) => [name, row[name]])) : row)),
    ...(size < top && skip + size < rows.length && { "@odata.nextLink": nextUrl.href.replaceAll("%24", "$") }),
  };
}

/**
 * Builds `$metadata`. `types` maps a type's name to its properties, as `{"a b": "String"}`. The first property of an
 * entity type is its key. `entitySets` maps a set's name to its type, and a property of such a type is a navigation.
 */
export function buildMetadata(namespace, types, entitySets) {
  const entityTypes = Object.values(entitySets);
  const buildProperty = (name, type) => {
    if (!types[type]) return `<Property Name="${name}" Type="Edm.${type}"/>`;
    const attributes = `Name="${name}" Type="Collection(${namespace}.${type})"`;
    return entityTypes.includes(type)
      ? `<NavigationProperty ${attributes} ContainsTarget="true"/>`
      : `<Property ${attributes}/>`;
  };
  const typeElements = Object.entries(types).map(([typeName, typeByNames]) => {
    const properties = Object.entries(typeByNames).flatMap(([names, type]) =>
      names.split(" ").map((name) => buildProperty(name, type)),
    );
    const key = `<Key><PropertyRef Name="${Object.keys(typeByNames)[0].split(" ")[0]}"/></Key>`;
    return entityTypes.includes(typeName)
      ? `<EntityType Name="${typeName}">${key}${properties.join("")}</EntityType>`
      : `<ComplexType Name="${typeName}">${properties.join("")}</ComplexType>`;
  });
  const setElements = Object.entries(entitySets).map(
    ([name, type]) => `<EntitySet Name="${name}" EntityType="${namespace}.${type}"/>`,
  );
  return `<edmx:Edmx Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx"><edmx:DataServices>
<Schema Namespace="${namespace}" xmlns="http://docs.oasis-open.org/odata/ns/edm">${typeElements.join("\n")}
<EntityContainer Name="Service">${setElements.join("")}</EntityContainer></Schema></edmx:DataServices></edmx:Edmx>`;
}
