import { expect, test } from "vitest";
import { compactInputSchema } from "../../../src/namespaces/arguments/compact-schema.ts";

test.each([
  ["order_name", "Sorts by name.", undefined],
  ["invoiceId", "The id of the invoice.", undefined],
  ["status", "Exact match. Drafts are omitted.", "Drafts are omitted."],
  ["created_after", "On or after this day.", "On or after this day."],
  ["page", "The page number, from 0.", "from 0."],
  ["amount", "Amount, in cents.", "in cents."],
  ["amount", "The amount ($).", "The amount ($)."],
  ["name", "名前で絞り込む", "名前で絞り込む"],
])("shortens the description of %s, %j, to %j", (name, description, expected) => {
  const inputSchema = { type: "object", properties: { [name]: { type: "string", description } } };
  const { properties } = compactInputSchema({ name: "invoices.list", description: "", inputSchema }, false);
  expect(properties[name].description).toBe(expected);
});
