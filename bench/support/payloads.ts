import { isLabelSelected } from "./measure.ts";

/** An API response that the benchmarks request through each proxy. */
export interface Payload {
  label: string;
  path: string;
  toolName: string;
  competitorToolName: string;
  args: Record<string, unknown>;
  body: string;
  /** The exact text of Vitrine's result. */
  expectedResult: string;
  /** Text in the last row. The competitor rounds numbers and reformats JSON, so its result is only checked for this. */
  endMarker: string;
  /** Overrides fields of the default OpenAPI operation in `FIXED_API_SPEC`. */
  operation?: object;
}

/** Returns the payloads whose label BENCH_ONLY selects. */
export function selectPayloads(): Payload[] {
  return PAYLOADS.filter(({ label }) => isLabelSelected(label));
}

function buildInvoice(id: number, clientName = "Harbour Light Logistics"): Record<string, unknown> {
  const buildLine = (position: number): object => ({
    position,
    name: `Consulting, work package ${id % 40}`,
    quantity: position + (id % 7),
    unitPrice: 120.5 + (id % 13),
    amountNet: 964 + id,
    taxGroup: `/tax-groups/${position}`,
  });
  return {
    "@id": `/invoices/${id}`,
    "@type": "Invoice",
    id,
    name: `INV/2026/${String(id).padStart(5, "0")}`,
    type: "invoice",
    status: id % 5 ? "paid" : "issued",
    parent: null,
    childrenInvoices: [],
    client: `/counterparties/${id % 90}`,
    clientName,
    tin: `PL${5_260_000_000 + id}`,
    bankAccount: "/bank-accounts/1",
    amountNet: 2892.25 + id,
    amount: 3557.5 + id,
    currency: ["EUR", "PLN", "USD"][id % 3],
    conversionRate: 4.2875,
    issueDate: "2026-03-14T00:00:00+01:00",
    saleDate: "2026-03-14T00:00:00+01:00",
    dueDate: "2026-04-13T00:00:00+02:00",
    lines: [1, 2, 3, 4].map(buildLine),
  };
}

function buildTree(depth: number): object {
  return { code: `4${depth}00`, balance: depth * 10.25, children: depth > 0 ? [buildTree(depth - 1)] : [] };
}

/** Builds a Hydra collection at `/name`, with about `sizeKb` of rows before any `indent` is applied. */
function buildListPayload(
  label: string,
  name: string,
  sizeKb: number,
  buildRowJson: (id: number) => string,
  indent = 0,
): Payload {
  const endMarker = `end-of-${name}`;
  const rows: string[] = [];
  let byteCount = 0;
  while (byteCount < sizeKb * 1000) {
    const rowJson = buildRowJson(rows.length + 1);
    rows.push(rowJson);
    byteCount += Buffer.byteLength(rowJson);
  }
  rows.push(`${buildRowJson(rows.length + 1).slice(0, -1)},"memo":"${endMarker}"}`);
  const compactJson = `{"@context":"/contexts/Row","@id":"/${name}","@type":"hydra:Collection","hydra:totalItems":${rows.length},"hydra:member":[${rows}]}`;
  const body = indent ? JSON.stringify(JSON.parse(compactJson), null, indent) : compactJson;
  const expectedResult = `{"total":${rows.length},"complete":true,"next":null,"items":[${rows}]}`.replaceAll(
    SECRET,
    "[masked]",
  );
  return {
    label,
    path: `/${name}`,
    toolName: `${name}.list`,
    competitorToolName: name,
    args: {},
    body,
    expectedResult,
    endMarker,
  };
}

/** Escapes `/` and non-ASCII characters, as PHP's `json_encode` does by default. */
function escapeJsonLikePhp(text: string): string {
  return text
    .replaceAll("/", "\\/")
    .replace(/[^ -~]/g, (codeUnit) => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Builds a row that is typical of an ERP system: 300 fields, most of them empty. */
function buildWideRow(id: number): object {
  const fields = Array.from({ length: 300 }, (_, index) => [
    `U_${FIELD_NAME_PREFIXES[index % 5]}${index}`,
    [null, "tNO", 0, null, ""][(index * 7 + id) % 5],
  ]);
  return { DocEntry: id, ...Object.fromEntries(fields) };
}

/** Converts `payload` to OData 2, which adds `__metadata` to each record and a `__deferred` link per relation. */
function toODataV2Payload(payload: Payload): Payload {
  const buildUri = (id: number, suffix = ""): string =>
    `https://erp.example.com/sap/opu/odata/sap/SALES/Sales(${id})${suffix}`;
  const results = JSON.parse(payload.body)["hydra:member"].map((row: { id: number }) => ({
    __metadata: { id: buildUri(row.id), uri: buildUri(row.id), type: "Sales.Sale" },
    ...row,
    to_Partner: { __deferred: { uri: buildUri(row.id, "/to_Partner") } },
  }));
  const buildObjectSchema = (name: string, schema: object): object => ({
    type: "object",
    properties: { [name]: schema },
  });
  const schema = buildObjectSchema("d", buildObjectSchema("results", { type: "array", items: { type: "object" } }));
  const operation = {
    parameters: ["$top", "$skip"].map((name) => ({ name, in: "query", schema: { type: "integer" } })),
    responses: { 200: { description: "OK", content: { "application/json": { schema } } } },
  };
  return { ...payload, body: JSON.stringify({ d: { __count: String(results.length), results } }), operation };
}

const FIELD_NAME_PREFIXES = ["TaxCode", "CreditLimit", "ShipToKey", "Warehouse", "DocRate"];
const SECRET = "test-secret-123";
const RECORD_JSON = JSON.stringify({ "@context": "/contexts/Invoice", ...buildInvoice(7), memo: "end-of-record" });

export const GET_PAYLOAD: Payload = {
  label: "1 KB get",
  path: "/records/7",
  toolName: "records.get",
  competitorToolName: "records",
  args: { id: "7" },
  body: RECORD_JSON,
  expectedResult: RECORD_JSON,
  endMarker: "end-of-record",
};

/** Typical responses in three sizes. */
export const TYPICAL_PAYLOADS: Payload[] = [
  GET_PAYLOAD,
  buildListPayload("40 KB list", "invoices", 40, (id) => JSON.stringify(buildInvoice(id))),
  buildListPayload("1 MB list", "ledger", 1000, (id) => JSON.stringify(buildInvoice(id))),
];

export const PAYLOADS: Payload[] = [
  ...TYPICAL_PAYLOADS,
  buildListPayload("40 KB list, non-ASCII", "unicode", 40, (id) =>
    JSON.stringify(buildInvoice(id, "Żółć Sp. z o.o. 株式会社みなと物流 Ελληνικά Трейд 🚢".repeat(4))),
  ),
  buildListPayload("40 KB list, 20 levels deep", "trees", 40, (id) => JSON.stringify({ id, root: buildTree(9) })),
  buildListPayload(
    "40 KB list, long numbers",
    "balances",
    40,
    (id) => `{"id":${9007199254740993n + BigInt(id)},"amount":1234567890123456${id}.89,"rate":1.000000000000000${id}7}`,
  ),
  buildListPayload("40 KB list, indented to 65 KB", "indented", 40, (id) => JSON.stringify(buildInvoice(id)), 2),
  buildListPayload("40 KB list, with \\u and \\/", "escapes", 40, (id) =>
    escapeJsonLikePhp(JSON.stringify(buildInvoice(id, "Żółć Ελληνικά Трейд"))),
  ),
  buildListPayload("49 KB list, 300 fields a row", "orders", 40, (id) => JSON.stringify(buildWideRow(id))),
  buildListPayload("40 KB list, a secret in each row", "intents", 40, (id) =>
    JSON.stringify({ ...buildInvoice(id), client_secret: SECRET }),
  ),
  toODataV2Payload(
    buildListPayload("40 KB list, 54 KB as OData 2", "sales", 40, (id) => JSON.stringify(buildInvoice(id))),
  ),
];

export const FIXED_API_SPEC = {
  openapi: "3.0.3",
  info: { title: "Benchmark", version: "1" },
  paths: Object.fromEntries(
    PAYLOADS.map(({ path, competitorToolName, args, operation }) => {
      const parameters =
        "id" in args
          ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }]
          : [{ name: "page", in: "query", schema: { type: "integer", default: 1 } }];
      const responses = {
        200: { description: "OK", content: { "application/ld+json": { schema: { type: "object" } } } },
      };
      return [
        path.replace(/\d+$/, "{id}"),
        { get: { operationId: competitorToolName, parameters, responses, ...operation } },
      ];
    }),
  ),
};
