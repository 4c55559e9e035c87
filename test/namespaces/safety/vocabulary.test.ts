import { expect, test } from "vitest";
import { findSideEffect, tokenizeOperation } from "../../../src/namespaces/safety/side-effects.ts";

const hasSideEffect = (path, fields) =>
  findSideEffect(tokenizeOperation({ path, parameters: [], mediaTypes: [], ...fields })) !== undefined;
const splitPaths = (text) => text.trim().split(/\s+/);

test.each(
  splitPaths(`/rechnungen/{id}/stornieren /belege/{id}/löschen /rechnungVersenden /rechnungstornieren
    /factures/{id}/annuler /supprimer-facture /facturas/{id}/anular /facturas/{id}/pagar /fatture/{id}/invia
    /notas/{id}/cancelar /excluircliente /facturen/{id}/verwijderen /faktury/{id}/wyślij /faktury/usun/{id}
    /addwebhook /deleteinvoice /sendsms /invoicedelete /contactssync /integrations/contactsSync /sync-contacts
    /setStatus /create-estimate /createView /updateSettings /payinvoice /closePeriod /syncinvoices /markaspaid
    /rechnungen/{id}/abschicken /factures/{id}/mettre-a-jour /facturas/{id}/dar-de-baja /crearfactura /usunfakture
    /nfe/{id}/transmitir /fatture/{id}/archivia /facturen/{id}/inboeken /faktury/{id}/podpisz`),
)("withholds %s", (path) => expect(hasSideEffect(path)).toBe(true));

test.each(
  splitPaths(`/rechnungen/storniert /stornierungen /buchungen /factures/a-envoyer /cuentas-por-pagar /contas-pagar
    /cancelamentos /cancelaciones /cancellazioni /facturen/te-betalen /betalingen /faktury/anulowane /payer /modifier
    /addresses /addons /settlements /settings /deletedinvoices /cancellations /subscribers /updatehistory /lastupdate
    /markets /datasets /last-sync /sync-status /provisioning /authorizedusers /acceptance /creances
    /payitem /pay-period /refund-request /boeken /sperrenliste`),
)("exposes %s", (path) => expect(hasSideEffect(path)).toBe(false));

test.each([
  ["Rechnung stornieren", true],
  ["Löscht den Beleg", true],
  ["Permet d'annuler une facture", true],
  ["Envía la factura", true],
  ["Elimina la fattura", true],
  ["Cancela uma nota fiscal", true],
  ["Factuur verwijderen", true],
  ["Wysyła fakturę", true],
  ["Legt eine Rechnung an", true],
  ["Met à jour la facture", true],
  ["Create an estimate", true],
  ["Convert a lead by its code", true],
  ["Force synchronization with the ERP", true],
  ["Rechnungen zum Versenden", false],
  ["Stornierte Rechnungen abrufen", false],
  ["Bericht erstellen", false],
  ["Convert a price to or from VAT price", false],
  ["Generate a QR code", false],
  ["Verifies a VAT number", false],
  ["Verify the e-mail address", true],
  ["To create an invoice, use POST /invoices", false],
])("classifies the summary %j (side effect: %s)", (summary, expected) => {
  expect(hasSideEffect("/x", { summary })).toBe(expected);
});

test("exposes a list whose description covers creating its records, unless the list itself writes", () => {
  const summary = "List invoices";
  expect(hasSideEffect("/invoices", { summary, description: "Create an invoice for each order." })).toBe(false);
  const description = "Used to create payments.";
  expect(hasSideEffect("/payment/{id}", { operationId: "READ_Payment", description })).toBe(false);
  expect(hasSideEffect("/payment/{id}", { operationId: "getPayment", description })).toBe(true);
  expect(hasSideEffect("/invoices", { summary, description: "Returns them and creates a receipt." })).toBe(true);
});

test("exposes an operation whose parameter only shapes the response", () => {
  const flag = { name: "sendInitialEvents", in: "query", schema: { type: "boolean" } };
  const type = { name: "type", in: "path", required: true, schema: { enum: ["RENEW", "DELETE"] } };
  expect(hasSideEffect("/watch/{type}", { parameters: [flag, type] })).toBe(false);
});

test.each([
  ["/hooks/{id}/add_to_data", { summary: "Retrieve the value to add", hasWriteMethod: true }, false],
  ["/hooks/{id}/add_to_data", { summary: "Get hooks add to data", hasWriteMethod: true }, true],
  ["/tabs", { description: "Tabs let you ask for money and share the link.", operationId: "List_all_Tab" }, false],
  ["/links/all", { summary: "Create a payment link", operationId: "LinkApi_All" }, false],
  ["/links/all", { summary: "Create a payment link" }, true],
  ["/LoginConfiguration", { summary: "Gets the login rules" }, false],
])("weighs the path %s against %j (side effect: %s)", (path, fields, expected) => {
  expect(hasSideEffect(path, fields)).toBe(expected);
});
