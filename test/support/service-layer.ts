/** A mock SAP Business One Service Layer over real TLS. `/b1s/v1` serves OData v3, and `/b1s/v2` serves OData v4. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { sendJson } from "./api.ts";
import { createCertificate } from "./certificates.ts";

export const PASSWORD = 'Tr0ub4dor&"3"';
/** The `DocTotal` of order `n` is `n + 0.25`. */
export const ORDER_COUNT_BY_COMPANY = { NORTH: 45, SOUTH: 30 };

export function buildServiceLayerAuth(companyDB, password = PASSWORD) {
  return { serviceLayer: { companyDB, username: "manager", password } };
}

export async function startServiceLayer(certificate = createCertificate()) {
  const sessions = new Map();
  const serviceLayer = { certificate, sessions, requests: [], loginCompanies: [], logoutCount: 0, bytesRead: 0 };
  const server = createServer(certificate, async (request, response) => {
    const url = new URL(request.url, "https://b1server");
    const [, version, resource] = /^\/b1s\/(v[12])\/(.*)$/.exec(decodeURIComponent(url.pathname)) ?? [];
    serviceLayer.requests.push({
      method: request.method,
      resource,
      query: url.searchParams,
      cookie: request.headers.cookie,
    });
    const sendError = (status, code, message) =>
      sendJson(
        response,
        { error: { code, message: version === "v1" ? { lang: "en-us", value: message } : message } },
        status,
      );

    if (request.method === "POST" && resource === "Login") {
      const { CompanyDB, UserName, Password } = JSON.parse(await text(request));
      serviceLayer.loginCompanies.push(CompanyDB);
      if (!(CompanyDB in ORDER_COUNT_BY_COMPANY) || UserName !== "manager" || Password !== PASSWORD)
        return sendError(401, -304, `Fail to get DB Credentials for ${UserName}/${Password}`);
      const sessionId = randomUUID();
      sessions.set(sessionId, CompanyDB);
      const cookies = [`B1SESSION=${sessionId};HttpOnly;`, "ROUTEID=.node2; path=/b1s"];
      return sendJson(response, { SessionId: sessionId, SessionTimeout: 30 }, 200, { "set-cookie": cookies });
    }
    const cookies = new URLSearchParams(request.headers.cookie?.replaceAll("; ", "&"));
    const company = cookies.get("ROUTEID") === ".node2" && sessions.get(cookies.get("B1SESSION"));
    if (!company) return sendError(401, 301, "Invalid session or session already timeout.");
    if (request.method === "POST" && resource === "Logout") {
      sessions.delete(cookies.get("B1SESSION"));
      serviceLayer.logoutCount++;
      return response.writeHead(204).end();
    }
    if (resource === "$metadata")
      return response.writeHead(200, { "content-type": "application/xml" }).end(buildMetadataXml(version, company));
    if (resource.startsWith("Ledger")) return sendLedgerEntries(response, resource, version, company);
    const orders = buildOrders(company);
    if (resource === "Orders")
      return sendJson(response, buildOrdersPage(orders, version, url.searchParams, request.headers.prefer));
    const order = orders.find(({ DocEntry }) => resource === `Orders(${DocEntry})`);
    return order ? sendJson(response, order) : sendError(404, -2028, "No matching records found (ODBC -2028)");
  });
  server.on("secureConnection", (socket) => socket.on("data", (chunk) => (serviceLayer.bytesRead += chunk.length)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(serviceLayer, {
    server,
    origin: `https://127.0.0.1:${server.address().port}`,
    /** Keeps the TLS ticket keys, so that a client could resume a session that began with the old certificate. */
    rotateCertificate(newCertificate = createCertificate()) {
      server.setSecureContext({ ...newCertificate, ticketKeys: server.getTicketKeys() });
      server.closeAllConnections();
      return newCertificate;
    },
  });
}

function buildOrders(company) {
  return Array.from({ length: ORDER_COUNT_BY_COMPANY[company] }, (_, index) => ({
    DocEntry: index + 1,
    CardName: `${company} customer ${index % 3}`,
    DocTotal: index + 1.25,
    [`U_${company}`]: "user-defined field",
  }));
}

/**
 * Builds the JSON as text, because the numbers exceed the precision of a double. OData v3 quotes them. Ignores
 * `$filter`.
 */
function sendLedgerEntries(response, resource, version, company) {
  const formatExactNumber = (digits) => (version === "v1" ? `"${digits}"` : digits);
  const rows = ["0012", "O'Brien"].map(
    (code, index) => `{"Code":"${code}","Serial":${formatExactNumber(`900719925474099${3 + index * 2}`)},
      "Amount":${formatExactNumber(company === "NORTH" ? "12345678901234567.89" : "0.1")},
      "Day":"2026-01-3${index}${version === "v1" ? "" : "T00:00:00Z"}","Status":"${index ? "bost_Open" : "bost_Close"}"}`,
  );
  const recordPath = `Ledger(Code='O''Brien',Serial=9007199254740995${version === "v1" ? "L" : ""})`;
  const countMember = `"${version === "v1" ? "" : "@"}odata.count":${formatExactNumber(2)}`;
  const body = { Ledger: `{${countMember},"value":[${rows}]}`, [recordPath]: rows[1] }[resource];
  response.writeHead(body ? 200 : 404, { "content-type": "application/json" }).end(body);
}

function buildOrdersPage(orders, version, query, prefer) {
  const requestedPageSize = /^odata\.maxpagesize=([^,;]*)$/.exec(prefer ?? "")?.[1];
  const pageSize = requestedPageSize === undefined ? 20 : Number(requestedPageSize) || Number.POSITIVE_INFINITY;
  const [skip, top] = [Number(query.get("$skip")), Number(query.get("$top") ?? Number.POSITIVE_INFINITY)];
  const fields = query.get("$select")?.split(",");
  const rows = orders.slice(skip, skip + Math.min(pageSize, top));
  const nextQuery = new URLSearchParams(query);
  nextQuery.set("$skip", skip + rows.length);
  if (query.has("$top")) nextQuery.set("$top", top - rows.length);
  const nextLink = `Orders?${nextQuery.toString().replaceAll("%24", "$").replaceAll("+", "%20")}`;
  const annotationPrefix = version === "v1" ? "odata." : "@odata.";
  const includesCount = query.get("$inlinecount") === "allpages" || query.get("$count") === "true";
  return {
    ...(includesCount && { [`${annotationPrefix}count`]: version === "v1" ? String(orders.length) : orders.length }),
    value: rows.map((row) => (fields ? Object.fromEntries(fields.map((name) => [name, row[name]])) : row)),
    ...(skip + rows.length < orders.length &&
      rows.length < top && { [`${annotationPrefix}nextLink`]: version === "v1" ? `/b1s/v1/${nextLink}` : nextLink }),
  };
}

function buildMetadataXml(version, company) {
  const [edmxAttributes, dataServicesAttributes, edmNamespace] =
    version === "v1"
      ? [
          'Version="1.0" xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx"',
          'm:DataServiceVersion="3.0" m:MaxDataServiceVersion="3.0" xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata"',
          "http://schemas.microsoft.com/ado/2009/11/edm",
        ]
      : [
          'Version="4.0" xmlns:edmx="http://docs.oasis-open.org/odata/ns/edmx"',
          "",
          "http://docs.oasis-open.org/odata/ns/edm",
        ];
  return `<?xml version="1.0" encoding="UTF-8"?>
<edmx:Edmx ${edmxAttributes}><edmx:DataServices ${dataServicesAttributes}><Schema Namespace="SAPB1" xmlns="${edmNamespace}">
  <EntityType Name="Document" OpenType="true">
    <Key><PropertyRef Name="DocEntry"/></Key>
    <Property Name="DocEntry" Nullable="false" Type="Edm.Int32"/>
    <Property Name="CardName" Type="Edm.String"/>
    <Property Name="DocTotal" Type="Edm.Double"/>
    <Property Name="U_${company}" Type="Edm.String"/>
  </EntityType>
  <EnumType Name="BoStatus"><Member Name="bost_Open"/><Member Name="bost_Close"/></EnumType>
  <EntityType Name="Entry">
    <Key><PropertyRef Name="Code"/><PropertyRef Name="Serial"/></Key>
    <Property Name="Code" Type="Edm.String"/>
    <Property Name="Serial" Type="Edm.Int64"/>
    <Property Name="Amount" Type="Edm.Decimal"/>
    <Property Name="Day" Type="${version === "v1" ? "Edm.DateTime" : "Edm.DateTimeOffset"}"/>
    <Property Name="Status" Type="SAPB1.BoStatus"/>
  </EntityType>
  <EntityContainer Name="ServiceLayer">
    <EntitySet EntityType="SAPB1.Document" Name="Orders"/>
    <EntitySet EntityType="SAPB1.Entry" Name="Ledger"/>
  </EntityContainer>
</Schema></edmx:DataServices></edmx:Edmx>`;
}
