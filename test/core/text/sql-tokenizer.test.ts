import { expect, test } from "vitest";
import { getIdentifier, isKeyword, tokenizeSql } from "../../../src/core/text/sql-tokenizer.ts";

test.each([
  ["-- a; 'b", "comment"],
  ["/* a;\n'b */", "comment"],
  ["'it''s; --'", "string"],
  ["E'it\\'s;'", "string"],
  ["$$it's;$$", "string"],
  ["$tag$a$$b$tag$", "string"],
  ['"a ""b""; --"', "quotedIdentifier"],
  ["żółć_1$", "word"],
  [";", "symbol"],
])("reads %j as one %s token", (text, kind) => {
  const tokens = tokenizeSql(`a ${text}\nb`);
  expect(tokens).toHaveLength(3);
  expect(tokens[1]).toEqual({ kind, text, start: 2, end: 2 + text.length });
});

test.each(["'", '"', "/*", "$tag$"])("reads the text after an unclosed %s as one token", (delimiter) => {
  expect(tokenizeSql(`a ${delimiter} b; c`).map(({ kind }) => kind)).toEqual(["word", "unterminated"]);
});

test("skips a byte order mark", () => {
  expect(tokenizeSql("\uFEFFSELECT").map(({ text }) => text)).toEqual(["SELECT"]);
});

test("distinguishes keywords, identifiers and strings", () => {
  const tokens = tokenizeSql(`WHERE "where" 'where' "a""b"`);
  expect(tokens.map((token) => isKeyword(token, "where"))).toEqual([true, false, false, false]);
  expect(tokens.map(getIdentifier)).toEqual(["WHERE", "where", undefined, 'a"b']);
});

test.each([
  ["/* a /* b; */ 'c; */ d", ["comment", "word"]],
  ["/*/**/*/ /**/ d", ["comment", "comment", "word"]],
  ["/*/ a */ d", ["comment", "word"]],
  ["/* a -- b */ d", ["comment", "word"]],
  ["-- a /* b\nd", ["comment", "word"]],
  ["d /* a /* b */ c", ["word", "unterminated"]],
])("nests block comments in %j", (sql, expectedKinds) => {
  expect(tokenizeSql(sql).map(({ kind }) => kind)).toEqual(expectedKinds);
});
