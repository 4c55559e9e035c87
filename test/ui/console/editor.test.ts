import { expect, test } from "vitest";
import { findCompletions } from "../../../src/ui/console/sql/completion.ts";
import { UndoStack } from "../../../src/ui/console/sql/undo-stack.ts";

const TABLES = Object.entries({
  invoices: ["amountNet", "amount", "client.name", '"order"'],
  clients: ["name"],
  "files.budget": ['"Cost centre"'],
}).map(([text, columns]) => ({ text, columns: columns.map((column) => ({ text: column })) }));

test.each([
  ["SELECT * FROM in|", "SELECT * FROM invoices"],
  ["FROM invoices i, cl|", "FROM invoices i, clients"],
  ["FROM invoices JOIN files.b|", "FROM invoices JOIN files.budget"],
  ["SELECT a, am| FROM invoices", "SELECT a, amount FROM invoices"],
  ["SELECT c.| FROM invoices JOIN clients AS c", "SELECT c.name FROM invoices JOIN clients AS c"],
  ["SELECT client.n| FROM north.invoices", "SELECT client.name FROM north.invoices"],
  ["SELECT sum(cen|) FROM files.budget", 'SELECT sum("Cost centre") FROM files.budget'],
  ["SELECT am| FROM clients", undefined],
  ["SELECT amount| FROM invoices", undefined],
  ["FROM invoices WHERE a or|", undefined],
  ["FROM invoices WHERE a = 'am|", undefined],
  ["FROM invoices -- am|", undefined],
])("completes %s", (text, expectedSql) => {
  const [before, after] = text.split("|");
  const { start, items } = findCompletions(before + after, before.length, TABLES);
  expect(items[0] && before.slice(0, start) + items[0].text + after).toBe(expectedSql);
});

test("undo takes back a typed word or a replacement at once, and an edit discards what was undone", () => {
  const stack = new UndoStack();
  for (const [text, group] of [["a", "typing"], ["ab", "typing"], ["view"]])
    stack.record({ text, caretOffset: 0 }, group);
  expect([-1, -1, -1, 1].map((step) => stack.move(step)?.text)).toEqual(["ab", "", undefined, "ab"]);
  stack.record({ text: "abc", caretOffset: 0 }, "typing");
  expect([1, -1].map((step) => stack.move(step)?.text)).toEqual([undefined, "ab"]);
});
