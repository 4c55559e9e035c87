// Serves ROW_COUNT invoices in the format of the finance spec, generating each page on request.
// Usage: node long-list-api.mjs PORT ROW_COUNT VARIANT
import { createServer } from "node:http";

const [port, rowCount] = process.argv.slice(2).map(Number);
const variant = process.argv[4];
const MAX_PAGE_SIZE = 100;
const ACCOUNT_TREE_JSON = `${'{"code":"4100","children":['.repeat(10)}${"]}".repeat(10)}`;
/** Builds the field that `variant` adds to each row. Undefined for a variant that adds none. */
const buildExtraField = {
  "non-ASCII": (_, currency) => `"buyer":"Żółć 株式会社みなと物流 Ελληνικά Трейд 🚢 ${currency}",`,
  deep: (amount) => `"ledger":{"entry":{"split":{"sums":{"gross":${amount}},"accounts":${ACCOUNT_TREE_JSON}}}},`,
  "long numbers": (amount) => `"balance":9${amount.padStart(19, "0")},`,
}[variant];
const formatAmount = (cents) => (cents / 100).toFixed(2);
const buildDate = (id) => `2026-${String((id % 12) + 1).padStart(2, "0")}-${String((id % 28) + 1).padStart(2, "0")}`;

function buildLineJson(name, cents) {
  const amount = formatAmount(cents);
  return `{"name":"${name}","quantity":1,"unitPrice":${amount},"taxGroup":"/tax-groups/4","amountNet":${amount},"amountTax":0,"amount":${amount}}`;
}

/** The amount is `id` cents, split over two lines. The primes 7919 and 997 distribute invoices over clients. */
function buildInvoiceJson(id) {
  const amount = formatAmount(id);
  const currency = id % 2 ? "PLN" : "EUR";
  const supportCents = Math.floor(id / 4);
  const linesJson = `${buildLineJson("Wdrożenie", id - supportCents)},${buildLineJson("Support", supportCents)}`;
  return `{"@id":"/invoices/${id}","@type":"Invoice","id":${id},"name":"FV/2026/${id}","type":"invoice","status":"issued","client":"/counterparties/${(id * 7919) % 997}","currency":"${currency}",${buildExtraField?.(amount, currency) ?? ""}"amountNet":${amount},"amountTax":0,"amount":${amount},"issueDate":"${buildDate(id)}","dueDate":"${buildDate(id + 5)}"${variant === "flat" ? "" : `,"lines":[${linesJson}]`}}`;
}

createServer({ keepAliveTimeout: 65_000 }, (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  const id = /^\/invoices\/(\d+)$/.exec(pathname)?.[1];
  response.setHeader("content-type", "application/ld+json");
  if (id) return response.end(buildInvoiceJson(Number(id)));
  const pageSize = Math.min(MAX_PAGE_SIZE, Number(searchParams.get("itemsPerPage") ?? 30));
  const offset = (Number(searchParams.get("page") ?? 1) - 1) * pageSize;
  const pageRowCount = Math.max(0, Math.min(pageSize, rowCount - offset));
  const rows = Array.from({ length: pageRowCount }, (_, index) => buildInvoiceJson(offset + index + 1));
  response.end(`{"hydra:totalItems":${rowCount},"hydra:member":[${rows}]}`);
}).listen(port, "127.0.0.1");
