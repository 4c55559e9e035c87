import { describe, expect, test } from "vitest";
import { parsePathSegments } from "../../../src/namespaces/path-segments.ts";
import { findParameterRule, PARAMETER_RULES } from "../../../src/namespaces/safety/parameter-rules.ts";
import { findSegmentRule, SEGMENT_RULES } from "../../../src/namespaces/safety/segment-rules.ts";
import { findSideEffect, SIDE_EFFECT_RULES, tokenizeOperation } from "../../../src/namespaces/safety/side-effects.ts";

/** In every table, a row starts with the name of the first rule that must match, or with this if none may. */
const NO_RULE = "no rule";

const buildOperation = (path, fields) => tokenizeOperation({ path, parameters: [], mediaTypes: [], ...fields });
const buildParameter = (name, fields) => ({ name, in: "query", required: false, schema: {}, ...fields });
const buildFlag = (name, fields) => buildParameter(name, { schema: { type: "boolean" }, ...fields });
const buildEnumParameter = (name, values, fields) => buildParameter(name, { schema: { enum: values }, ...fields });

function expectCasesForEveryRule(rules, cases) {
  const testedNames = new Set(cases.map(([ruleName]) => ruleName));
  expect([...testedNames]).toEqual([...rules.map(({ name }) => name), NO_RULE]);
}

describe("SIDE_EFFECT_RULES", () => {
  // Rule, path, operation fields, and the word that the evidence must quote.
  const cases = [
    ["actionParameter", "/messages", { parameters: [buildParameter("q"), buildFlag("markAsRead")] }, "markAsRead"],
    ["actionParameter", "/invoices/{id}/delete", { parameters: [buildFlag("dryRun")] }, "dryRun"],
    ["actionSegment", "/invoices/{id}/delete", { summary: "Send the invoice" }, "delete"],
    ["actionSegment", "/delete/{id}/cancel", {}, "delete"],
    ["actionSegment", "/cancel-reasons/{id}/purge", {}, "purge"],
    ["writeVerbInSummary", "/tick", { summary: "Send invoice", description: "Deletes the draft." }, "send"],
    ["writeVerbInSummary", "/exports/ledger", { summary: "Start ledger export" }, "start"],
    ["writeVerbInSummary", "/next", { summary: "Returns the next message and removes it" }, "remove"],
    [
      "writeVerbInDescription",
      "/tick",
      { description: "This endpoint triggers the run.", operationId: "send" },
      "trigger",
    ],
    ["writeVerbInDescription", "/next", { description: "Returns the message, marks it as read." }, "mark"],
    ["writeVerbInOperationId", "/things/{id}/x", { operationId: "Things_DeleteThing" }, "delete"],
    [NO_RULE, "/invoices", { summary: "List invoices", operationId: "listInvoices" }],
    [NO_RULE, "/refunds", { summary: "Refunds the company has issued" }],
    [NO_RULE, "/changes", { summary: "Updates since a date" }],
    [NO_RULE, "/balance", { summary: "Generates a trial balance report" }],
    [NO_RULE, "/usage", { description: "This endpoint enables the retrieval of usage." }],
    [NO_RULE, "/reasons", { operationId: "cancelOrderReasons" }],
  ];

  test.each(cases)("%s matches %s %j", (ruleName, path, fields, quotedWord) => {
    expect(findSideEffect(buildOperation(path, fields))).toEqual(
      ruleName === NO_RULE ? undefined : { ruleName, evidence: expect.stringContaining(`"${quotedWord}"`) },
    );
  });

  test("every rule has a test case", () => expectCasesForEveryRule(SIDE_EFFECT_RULES, cases));
});

describe("SEGMENT_RULES", () => {
  // Rule, path, the segment to classify, whether it has a side effect, and operation fields.
  const cases = [
    ["cronTrigger", "/webcron", "webcron", true, { summary: "Get the schedule", hasWriteMethod: true }],
    ["editForm", "/invoices/{id}/edit", "edit", true, { summary: "Show an invoice" }],
    ["verbOfWriteMethod", "/upload-config", "upload-config", false, { summary: "Get config", hasWriteMethod: true }],
    ["compoundParentName", "/update-channel/{id}/members", "update-channel", false, { summary: "List members" }],
    ["printableDocument", "/invoices/{id}/print", "print", false, { mediaTypes: ["application/pdf"] }],
    ["computation", "/reports/{id}/run", "run", false, {}],
    ["computation", "/rates/convert", "convert", false, {}],
    ["verbUsedAsAdjective", "/duplicate-payments", "duplicate-payments", false, { summary: "Get duplicate payments" }],
    ["verbUsedAsAdjective", "/invoices/void", "void", false, { operationId: "listVoidInvoices" }],
    ["verbUsedAsNoun", "/provision/{id}", "provision", false, { operationId: "getProvision" }],
    ["statusOfAction", "/backups/{id}/restore", "restore", false, { summary: "Get restore status" }],
    ["recordNounSuffix", "/cancel-reasons", "cancel-reasons", false, {}],
    ["parentOfRecordNoun", "/login/history", "login", false, {}],
    ["leadingWriteVerb", "/invoices/{id}/delete", "delete", true, {}],
    [
      "leadingWriteVerb",
      "/invoices/{id}/delete",
      "delete",
      true,
      { summary: "Get invoices delete", hasWriteMethod: true },
    ],
    ["leadingWriteVerb", "/upload-config", "upload-config", true, { summary: "Get config" }],
    ["leadingWriteVerb", "/delete-logs", "delete-logs", true, {}],
    ["leadingWriteVerb", "/log-out", "log-out", true, {}],
    [
      "verbRepeatedInSummary",
      "/meetings/{id}/start",
      "start",
      true,
      { summary: "Start it", description: "Gets a URL" },
    ],
    ["describedAsRead", "/payments/{id}/refund", "refund", false, { summary: "Retrieve a payment's refund" }],
    ["describedAsRead", "/update-channels", "update-channels", false, { summary: "List update channels" }],
    ["parentSegment", "/sync/accounts", "sync", false, {}],
    ["trailingWriteVerb", "/bulk_delete", "bulk_delete", true, {}],
    ["ambiguousVerbOnResource", "/payments/{id}/refund", "refund", true, {}],
    ["ambiguousVerbOnResource", "/invoices/{id}/print", "print", true, { mediaTypes: ["application/json"] }],
    ["ambiguousVerbOnResource", "/accounts/{id}/currency/convert", "convert", true, {}],
    ["ambiguousVerbWithModifier", "/payroll/run-now", "run-now", true, {}],
    ["maintenanceVerb", "/cache/clear", "clear", true, {}],
    [NO_RULE, "/invoices", "invoices", false, {}],
    [NO_RULE, "/generate-report", "generate-report", false, {}],
    [NO_RULE, "/last-update", "last-update", false, {}],
    [NO_RULE, "/add-ons", "add-ons", false, {}],
    [NO_RULE, "/api/v1/refund", "refund", false, {}],
    [NO_RULE, "/payments/refund/{id}", "refund", false, {}],
  ];

  test.each(cases)(
    "%s matches in %s the segment %s (side effect: %s)",
    (ruleName, path, text, hasSideEffect, fields) => {
      const operation = buildOperation(path, fields);
      const index = operation.segments.findIndex((segment) => segment.text === text);
      const rule = findSegmentRule(operation, index);
      expect([rule?.name ?? NO_RULE, rule?.hasSideEffect ?? false]).toEqual([ruleName, hasSideEffect]);
    },
  );

  test("every rule has a test case", () => expectCasesForEveryRule(SEGMENT_RULES, cases));
});

describe("PARAMETER_RULES", () => {
  const cases = [
    ["actionSelector", "/invoices/{id}/{action}", buildParameter("action", { in: "path", required: true })],
    ["actionSelector", "/invoices/{id}/{what}", buildEnumParameter("what", ["pdf", "cancel"], { in: "path" })],
    ["actionSelector", "/invoices/{id}", buildEnumParameter("do", ["view", "archive"])],
    ["actionSelector", "/invoices/{id}", buildEnumParameter("mode", ["x"], { description: "What is executed" })],
    ["actionSelector", "/invoices", buildParameter("action", { description: "The action to perform" })],
    ["constantAction", "/invoices/{id}", buildEnumParameter("delete", ["1"], { required: true })],
    ["constantAction", "/index.php", buildEnumParameter("x", ["purge"], { required: true })],
    ["suppressionFlag", "/invoices/{id}/pdf", buildFlag("preventSendBy")],
    ["suppressionFlag", "/invoices", buildFlag("dry_run", { description: "Only validates" })],
    ["markFlag", "/messages", buildFlag("markAsRead", { description: "Applies to matching messages" })],
    ["writeFlag", "/messages", buildFlag("deleteAfterRead")],
    ["recordWriteFlag", "/payments/{id}", buildFlag("send_receipt")],
    [NO_RULE, "/operations/{operation}", buildParameter("operation", { in: "path", required: true })],
    [NO_RULE, "/invoices/{id}/{action}", buildEnumParameter("action", ["download", "history"], { in: "path" })],
    [NO_RULE, "/invoices/{id}", buildEnumParameter("action", ["view"], { description: "The action to perform" })],
    [NO_RULE, "/audit-logs", buildEnumParameter("action", ["create", "delete"])],
    [NO_RULE, "/invoices/{id}", buildParameter("action", { description: "Filter by action" })],
    [NO_RULE, "/invoices/{id}", buildParameter("method")],
    [NO_RULE, "/invoices/{id}", buildEnumParameter("delete", ["1"])],
    [NO_RULE, "/messages", buildFlag("mark")],
    [NO_RULE, "/messages", buildFlag("removeDuplicates", { description: "Excludes duplicates" })],
    [NO_RULE, "/payments", buildFlag("send_receipt")],
  ];

  test.each(cases)("%s matches in %s the parameter %j", (ruleName, path, parameter) => {
    expect(findParameterRule(parameter, parsePathSegments(path))?.name ?? NO_RULE).toBe(ruleName);
  });

  test("every rule has a test case", () => expectCasesForEveryRule(PARAMETER_RULES, cases));
});
