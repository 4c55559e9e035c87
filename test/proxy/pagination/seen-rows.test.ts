import { expect, test } from "vitest";
import { scanJson } from "../../../src/core/json/scanner.ts";
import { FIRST_PAGE_POINTER } from "../../../src/proxy/pagination/page-pointer.ts";
import { SeenRows } from "../../../src/proxy/pagination/seen-rows.ts";

function buildPage(rows) {
  const json = scanJson(Buffer.from(JSON.stringify(rows)));
  const envelope = { json, rows: json.getElements(json.root), fields: [] };
  return { envelope, pointer: FIRST_PAGE_POINTER, keys: rows.map(({ id }) => String(id)) };
}

test("matches rows inside, outside and at the ends of the range of recorded keys, by any changed byte", () => {
  const text = "abcdefghi";
  const seenRows = new SeenRows();
  for (const ids of [[9, 11], [100], [7]]) seenRows.addPage(buildPage(ids.map((id) => ({ id, text }))));
  const matchRows = (rows) => rows.map((_, index) => seenRows.matchRow(buildPage(rows), index));
  expect(matchRows([6, 101, 10].map((id) => ({ id, text })))).toEqual(Array(3).fill("none"));
  expect(matchRows([100, 7, 11].map((id) => ({ id, text })))).toEqual(Array(3).fill("identical"));
  const changedRows = [...text].map((letter) => ({ id: 9, text: text.replace(letter, "z") }));
  expect(matchRows(changedRows)).toEqual(Array(text.length).fill("sameKey"));
});
