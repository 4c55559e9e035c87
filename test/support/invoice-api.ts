import { join } from "node:path";
import { buildQueryParameter, buildSpec, sendJson } from "./api.ts";
import { createTempDirectory } from "./files.ts";
import { startProxy } from "./vitrine.ts";

export const ID_PARAMETER = { name: "id", in: "path", required: true, schema: { type: "string" } };
export const PNG_BYTES = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
export const PDF_BYTES = Buffer.from("%PDF-1.7\n\xe2\xe3\xcf\xd3\n", "latin1");

/** A small API with a paged list, a record, two files, and two GETs that are withheld. */
export const INVOICE_API_SPEC = buildSpec({
  "/invoices": { parameters: [buildQueryParameter("page", "integer"), buildQueryParameter("status")] },
  "/invoices/{id}": { parameters: [ID_PARAMETER] },
  "/invoices/{id}/pdf": { parameters: [ID_PARAMETER], mediaType: "application/pdf" },
  "/invoices/{id}/scan": { parameters: [ID_PARAMETER], mediaType: "image/png" },
  "/invoices/{id}/delete": { parameters: [ID_PARAMETER], summary: "Delete an invoice" },
  "/tokens": { summary: "List API tokens" },
});

/** Serves six invoices in pages of two. The invoice `status-404` fails with that status. */
export function handleInvoiceRequest(request, response) {
  const [, , id, part] = request.path.split("/");
  if (part === "pdf") return response.writeHead(200, { "content-type": "application/pdf" }).end(PDF_BYTES);
  if (part === "scan") return response.writeHead(200, { "content-type": "image/png" }).end(PNG_BYTES);
  if (id?.startsWith("status-")) return sendJson(response, { detail: "Upstream error detail" }, Number(id.slice(7)));
  if (id) return { id, amount: "12.30" };
  const page = Number(request.query.get("page") ?? 1);
  return { total: 6, items: page > 3 ? [] : [{ id: page * 2 - 1 }, { id: page * 2 }] };
}

export function startInvoiceProxy(settings = {}, handle = handleInvoiceRequest) {
  return startProxy(INVOICE_API_SPEC, handle, settings);
}

/** Returns the CLI flags that use `api` as the upstream, with `INVOICE_API_SPEC`. */
export function buildInvoiceApiFlags(api) {
  return [
    "--spec",
    join(createTempDirectory({ "openapi.json": INVOICE_API_SPEC }), "openapi.json"),
    "--upstream",
    api.url,
  ];
}
