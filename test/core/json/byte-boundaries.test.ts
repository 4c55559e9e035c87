/** Tests the loops that process a word or a window of bytes at a time, at every word and window boundary. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { minifyJson } from "../../../src/core/json/minify.ts";
import { scanJson } from "../../../src/core/json/scanner.ts";

const WINDOW_BYTES = 0x10000;
const PROPERTY_OPTIONS = { seed: 2027, numRuns: 300 };
const ALL_BYTES = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(byte));
/**
 * The bytes that end a run of string content, and their neighbors with and without the high bit, which would expose a
 * wrong borrow in the word-at-a-time scan.
 */
const BOUNDARY_BYTES = [...'\0\x1f !"#[\\]u\x7f\x80\xa0\xa2\xdc\xff'];

/** Returns `text` minified, or `undefined` if the scanner rejects it. Latin-1 makes each character one byte. */
function scanToMinified(text) {
  try {
    const json = scanJson(Buffer.from(text, "latin1"));
    return json.getMaskedBytes(json.root).toString("latin1");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
}

function getExpectedMinified(text) {
  try {
    JSON.parse(text);
    return text.replace(/("(?:[^"\\]|\\.)*")|[ \t\r\n]+/g, "$1");
  } catch {}
}

const findMismatches = (texts) => texts.filter((text) => scanToMinified(text) !== getExpectedMinified(text));

test.each([
  ["a string", (content) => `"${content}"`],
  ["a value", (content) => `{"a":"${content}","b":1}`],
  ["a name", (content) => `{"${content}":1}`],
  ["a name with an escape", (content) => `{"\\n${content}":1}`],
  ["an indented value", (content) => `[ "${content}" ]`],
])("agrees with JSON.parse on every byte at every offset of %s", (_, buildJson) => {
  for (let index = 0; index < 9; index++) {
    const contents = ALL_BYTES.flatMap((byte) => [byte, `${byte}abcd`, `\\${byte}`]);
    expect(findMismatches(contents.map((content) => buildJson("x".repeat(index) + content)))).toEqual([]);
  }
});

test("agrees with JSON.parse on every sequence of three boundary bytes", () => {
  const triples = BOUNDARY_BYTES.flatMap((first) =>
    BOUNDARY_BYTES.flatMap((second) => BOUNDARY_BYTES.map((third) => first + second + third)),
  );
  for (const prefix of ["", "x", "xxx"])
    expect(findMismatches(triples.map((triple) => `"${prefix}${triple}abcd"`))).toEqual([]);
});

test("agrees with JSON.parse on every byte inserted between or inside tokens", () => {
  const text = '{"a": [-1.5e+3, true,null ], "\\u00e9":0}';
  for (let index = 0; index <= text.length; index++)
    expect(findMismatches(ALL_BYTES.map((byte) => text.slice(0, index) + byte + text.slice(index)))).toEqual([]);
});

test.each([
  '"a \\" b \\\\", " \\u0020 ", 12.5 , true',
  ...["1 2", "1   2", "tr ue", "- 1", "1 .5", "1e 5", '"a" "b"', '"a\\ "', '"a\nb"'],
])("minifies %j identically wherever a window boundary splits it", (fragment) => {
  for (const windowEnd of [WINDOW_BYTES, WINDOW_BYTES * 2]) {
    for (let offset = 0; offset <= fragment.length + 1; offset++)
      expect(scanToMinified(`${"[".padEnd(windowEnd - offset)}${fragment}]`)).toBe(
        getExpectedMinified(`[${fragment}]`),
      );
  }
});

test("preserves spaces in a string that spans several windows, and carries no state into the next call", () => {
  const longString = `"${" ".repeat(WINDOW_BYTES * 2)}"`;
  expect(String(minifyJson(Buffer.from(` ${longString} `)))).toBe(longString);
  minifyJson(Buffer.from(longString.slice(0, -1)));
  expect(String(minifyJson(Buffer.from("[ 1 ]")))).toBe("[1]");
});

test("does not read beyond the end of the buffer", () => {
  for (let length = 1; length < 12; length++) {
    const backingBuffer = Buffer.from(`###"${"x".repeat(length - 1)}"####`);
    expect(() => scanJson(backingBuffer.subarray(3, 3 + length))).toThrow(SyntaxError);
    expect(scanJson(backingBuffer.subarray(3, 4 + length)).root.end).toBe(length + 1);
  }
});

test("findMember matches exactly the decoded name, however it is escaped", () => {
  const nameArbitrary = fc.string({ unit: fc.constantFrom(...'ab"\\/éÃ©ż\n😀'), maxLength: 3 });
  const toUnicodeEscape = (codeUnit) => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const encodeName = ([text, escapeMask]) =>
    [...text].map((item, index) =>
      (escapeMask >> index) & 1 ? item.replace(/./gs, toUnicodeEscape) : JSON.stringify(item).slice(1, -1),
    );
  const property = fc.property(fc.array(fc.tuple(nameArbitrary, fc.nat(7))), nameArbitrary, (members, extraName) => {
    const json = scanJson(
      Buffer.from(`{${members.map((member, index) => `"${encodeName(member).join("")}":${index}`)}}`),
    );
    const names = members.map(([text]) => text);
    for (const requestedName of [...names, extraName]) {
      const span = json.findMember(json.root, requestedName);
      expect(span ? Number(json.getUnmaskedJson(span)) : -1).toBe(names.indexOf(requestedName));
    }
  });
  fc.assert(property, PROPERTY_OPTIONS);
});

test("getElements returns the same elements for indexed and unindexed arrays", () => {
  const itemArbitrary = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.constant({ lines: ["],".repeat(70), []] }));
  const property = fc.property(fc.array(fc.array(itemArbitrary), { maxLength: 4 }), (arrays) => {
    const json = scanJson(Buffer.from(JSON.stringify({ ...arrays })));
    for (const [index, array] of arrays.entries()) {
      const span = json.findMember(json.root, String(index));
      // Modifying a returned array must not affect the next call.
      json.getElements(span).pop();
      expect(json.getElements(span).map((item) => json.getUnmaskedJson(item))).toEqual(
        array.map((item) => JSON.stringify(item)),
      );
    }
  });
  fc.assert(property, PROPERTY_OPTIONS);
});
