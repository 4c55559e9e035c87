import { expect, test } from "vitest";
import { buildQueryParameter, buildSpec } from "../../support/api.ts";
import { getWithheldReasonsByPath, loadTestCatalog } from "../../support/catalog.ts";

/** Returns the withheld entry of a spec that has one GET, or `undefined` if that GET is exposed. */
async function findWithheldOperation(path, operationFields) {
  const { withheld } = await loadTestCatalog(buildSpec({ [path]: operationFields }));
  return withheld.find((operation) => operation.path === path);
}

const buildParameterFields = (...parameters) => ({ parameters });
/** Returns a test case without operation fields for each of the whitespace-separated `paths`. */
const buildPathCases = (paths) => paths.split(/\s+/).map((path) => [path, {}]);

test.each([
  ...buildPathCases(`/invoices/{id}/delete /invoices/{id}/{action} /invoices/{id}/archive /invoices/{id}/email /logout /log-out /webcron
    /invoices/{id}/mark_paid /invoices/{id}/sendByPost /invoices/sendReminders /payments/{id}/refund /orders/{id}:cancel /sync
    /chat.delete /bulk_delete /cache/clear /cron /users/{id}/reset-password-link-send /delete/{id} /payroll/run-now /Invoices({id})/Cancel
    /exports/createExportJob /unsubscribe /invoices/create /invoices/{id}/edit /invoices/{id}/re-send /verify-email /deleteLogs`),
  ["/invoices/{id}/delete", { summary: "Get invoices delete", operationId: "getInvoicesDelete" }],
  ...buildPathCases(
    "/invoices/{id}/print /invoices/{id}/void /quotes/{id}/convert /accounts/{id}/currency/convert /jobs/{id}/run /send-quote /cancel-charge",
  ),
  ["/invoices/{id}/duplicate", { operationId: "getInvoiceDuplicate" }],
  ["/invoices/{id}/post", { summary: "Posts the invoice to the ledger" }],
  ["/rechnungen/{id}/versand", { summary: "Send invoice" }],
  ["/tick", { description: "This endpoint triggers the nightly run." }],
  ["/things/{id}/x", { operationId: "Things_DeleteThing" }],
  ["/views.open", { description: "Open a view for a user." }],
  ["/exports/ledger", { summary: "Start ledger export" }],
  ["/messages/next", { description: "Returns the next message and removes it from the queue." }],
  ["/messages/{id}", { description: "Returns the message, marking nothing, and marks it as read." }],
  ["/invoices/{id}/pdf", buildParameterFields(buildQueryParameter("preventSendBy", "boolean"))],
  ["/messages", buildParameterFields(buildQueryParameter("markAsRead", "boolean"))],
  ["/index.php", buildParameterFields(buildQueryParameter("action", "string", { required: true }))],
  ["/invoices/{id}", buildParameterFields(buildQueryParameter("do", { enum: ["view", "delete"] }))],
  ["/invoices/{id}/{what}", buildParameterFields({ name: "what", in: "path", schema: { enum: ["pdf", "cancel"] } })],
])("withholds GET %s %j for a possible side effect", async (path, operationFields) => {
  expect(await findWithheldOperation(path, operationFields)).toMatchObject({
    isHeuristic: true,
    reason: expect.stringMatching(/side effects: its /),
  });
});

test.each([
  ...buildPathCases(`/tokens /api-keys /apikeys /users/{id}/access_tokens /oauth/callback /auth/token /customers/{id}/portal_url /secrets/{name}
    /accounts/{id}/login_links /databases/{id}/credentials /2fa/recovery-codes /webhooks/{id}/signing-secret /magic-link /oauth.access`),
  ["/keys", { summary: "List all API keys" }],
  ["/customers/{id}/access", { summary: "Get a login link for the customer" }],
])("withholds GET %s %j for possible credentials", async (path, operationFields) => {
  expect(await findWithheldOperation(path, operationFields)).toMatchObject({
    isHeuristic: true,
    reason: expect.stringContaining("credentials:"),
  });
});

test.each([
  ...buildPathCases(`/refunds /refunds/{id} /transfers /payments /accounts/{id}/emails /cancellations /invoices/archived /exports /invoices/sent
    /pay-runs /runs/{id} /Refund /Transfer/{id} /charges /add-ons /add_ons/{code} /cancel-reasons /login-history /login/attempts /cron-jobs
    /password-policy /token-usage /webhooks/public_key /checkout/sessions /payment_links /actions /actions/{action} /transactions /updates
    /payment_methods/{method} /sync-status /invoices/{id}/export /closing-balances /posts /deleted-items /transfer-fees /credit_notes/preview
    /approvals /authorizations /settlements /subscriptions /reports/generate-report /api/keys-and-values /data-set /issues /books /invoices/open`),
  ...buildPathCases(`/reports/{id}/run /reports/generate /rates/convert /mark-to-market /mark-price /set-asides /withdraw-fees /cancel-fee
    /loans/{id}/settle-quote /tokens/{symbol}/price /tokens/{address}/balances`),
  ["/invoices/{id}/print", { summary: "Print view", mediaType: "application/pdf" }],
  ["/duplicate-payments", { operationId: "getDuplicatePayments" }],
  ["/invoices/void", { operationId: "listVoidInvoices" }],
  ["/provision/{id}", { operationId: "getProvision" }],
  ["/convert", { summary: "Convert an amount" }],
  ["/reports/balance", { summary: "Generate the balance sheet" }],
  ["/refunds", { summary: "Refunds the company has issued" }],
  ["/payments/{id}/refund", { summary: "Retrieve a payment's refund" }],
  ["/backups/{id}/restore", { summary: "Get restore status" }],
  ["/refunds", { summary: "Refunds of a payment" }],
  ["/changes", { summary: "Updates since a date" }],
  ["/trial-balance", { summary: "Generates a trial balance report" }],
  ["/search", { summary: "Performs a search" }],
  ["/usage", { description: "This endpoint enables the retrieval of usage." }],
  ["/tenants", { summary: "Retrieve a tenant by its API key" }],
  ["/invoices", { description: "Lists invoices. Use POST to create and send the invoice. Needs an access token." }],
  ["/audit-logs", buildParameterFields(buildQueryParameter("action", { enum: ["create", "delete"] }))],
  [
    "/payments",
    buildParameterFields(
      buildQueryParameter("method"),
      buildQueryParameter("send_receipt", "boolean"),
      buildQueryParameter("includeDeleted", "boolean"),
    ),
  ],
  [
    "/invoices/{id}/{action}",
    buildParameterFields({ name: "action", in: "path", schema: { enum: ["download", "history"] } }),
  ],
])("exposes GET %s %j", async (path, operationFields) => {
  expect(await findWithheldOperation(path, operationFields)).toBeUndefined();
});

test("classifies a query in a path template, and withholds a GET that differs from another only in its query", async () => {
  const spec = buildSpec({ "/a/{id}?delete=1": {}, "/b?x=purge": {}, "/c?kind=sales": {}, "/c": {} });
  expect(getWithheldReasonsByPath(await loadTestCatalog(spec))).toEqual({
    "/a/{id}": expect.stringMatching(/side effects.*"delete"/),
    "/b": expect.stringMatching(/side effects.*"x"/),
    "/c?kind=sales": expect.stringContaining("query"),
  });
});

test("withholds an operation that has x-mcp: false or another server", async () => {
  const servers = [{ url: "https://api.example.com/" }];
  const spec = buildSpec(
    {
      "/salaries": { "x-mcp": false },
      "/files": { servers: [{ url: "https://files.example.com" }] },
      "/invoices": { servers: [{ url: "https://api.example.com" }] },
    },
    { servers },
  );
  const catalog = await loadTestCatalog(spec);
  expect(catalog.withheld.some(({ isHeuristic }) => isHeuristic)).toBe(false);
  expect(getWithheldReasonsByPath(catalog)).toEqual({
    "/salaries": expect.stringContaining("x-mcp: false"),
    "/files": expect.stringContaining("https://files.example.com"),
  });
});
