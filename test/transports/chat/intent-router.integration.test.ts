import { expect, test } from "vitest";
import { buildSpec } from "../../support/api.ts";
import { CLERK_TOKEN, startChat } from "../../support/chat.ts";

const LIST_OPERATION = { schema: { type: "array", items: { type: "object" } } };
const buildListSpec = (paths) => buildSpec(Object.fromEntries(paths.map((path) => [path, LIST_OPERATION])));
const buildNumberedPaths = (prefix, count) => Array.from({ length: count }, (_, index) => prefix + index);
const LARGE_SPEC = buildListSpec(["/invoices", "/bank-accounts", "/salaries", ...buildNumberedPaths("/ledger", 150)]);
const getNonSqlToolNames = ({ toolNames }) => toolNames.filter((name) => !name.startsWith("sql_"));

test("makes no routing call if all tools fit in one prompt", async () => {
  const { requestCompletion, model } = await startChat("anthropic", [{ text: "Hello." }]);
  await requestCompletion();
  expect(model.requests.map((request) => getNonSqlToolNames(request).sort())).toEqual([
    ["invoices_get", "invoices_list", "salaries_list"],
  ]);
});

test("selects only among the caller's namespaces, and lets the model open more", async () => {
  const script = [
    { text: "`invoices`, salaries, nonsense" },
    { toolCalls: ["salaries", "bankAccounts"].map((name) => ["vitrine_open", { names: [name] }]) },
    { toolCalls: [["bankAccounts_list", {}]] },
    { text: "Done." },
  ];
  const roles = { clerk: ["invoices.*", "bankAccounts.*", "ledger*"] };
  const { requestCompletion, model } = await startChat("openai-compatible", script, { spec: LARGE_SPEC, roles });
  const { text, toolCalls } = await requestCompletion("What is unpaid?", { token: CLERK_TOKEN });
  const [routingRequest, firstStep, secondStep] = model.requests;
  expect(routingRequest.toolNames).toEqual([]);
  expect(routingRequest.systemPrompt).toContain("bankAccounts: ");
  expect(routingRequest.raw + firstStep.raw).not.toContain("salaries");
  expect(firstStep.toolNames).toContain("sql_query");
  expect(getNonSqlToolNames(firstStep)).toEqual(["invoices_list", "vitrine_open"]);
  expect(getNonSqlToolNames(secondStep)).toEqual(["bankAccounts_list", "invoices_list", "vitrine_open"]);
  expect(toolCalls.map(({ error }) => error)).toEqual([expect.stringContaining('"salaries"'), undefined, undefined]);
  expect(text).toBe("Done.");
});

test("falls back on word matching if the model names no namespace", async () => {
  const { requestCompletion, model } = await startChat("anthropic", [{ text: "No idea." }, { text: "Done." }], {
    spec: LARGE_SPEC,
  });
  await requestCompletion("Which bank account is overdrawn?");
  expect(getNonSqlToolNames(model.requests[1])).toEqual(["bankAccounts_list", "vitrine_open"]);
});

test("activates the most relevant tools of an oversized namespace, and lets the model open others by name", async () => {
  const spec = buildListSpec(["/invoices", ...buildNumberedPaths("/reports/part", 150), "/reports/vat"]);
  const script = [
    { text: "reports" },
    { toolCalls: [["vitrine_open", { names: ["reports_part99"] }]] },
    { text: "Done." },
  ];
  const { requestCompletion, model } = await startChat("anthropic", script, { spec });
  await requestCompletion("Show the VAT report");
  const [, firstStep, secondStep] = model.requests;
  expect(getNonSqlToolNames(firstStep)[0]).toBe("reports_vat");
  expect(firstStep.toolNames).not.toContain("reports_part99");
  expect(secondStep.toolNames).toContain("reports_part99");
  expect(secondStep.toolNames).toHaveLength(65);
});
