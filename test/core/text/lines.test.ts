import fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../../src/core/text/lines.ts";

const MAX_LINE_BYTES = 12;

test("yields the same lines for any chunk size, and undefined for each line over the limit", async () => {
  const lineArbitrary = fc.string({ unit: "grapheme", maxLength: 6 }).filter((text) => !text.includes("\n"));
  const chunkSizeArbitrary = fc.integer({ min: 1, max: 20 });
  const property = fc.asyncProperty(fc.array(lineArbitrary), chunkSizeArbitrary, async (lines, chunkSize) => {
    const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(""));
    const chunks = Array.from({ length: bytes.length / chunkSize + 1 }, (_, index) =>
      bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
    );
    const actualLines = [];
    for await (const line of readLines(chunks, MAX_LINE_BYTES)) actualLines.push(line?.toString());
    expect(actualLines).toEqual(lines.map((line) => (Buffer.byteLength(line) > MAX_LINE_BYTES ? undefined : line)));
  });
  await fc.assert(property, { seed: 20_260_728, numRuns: 500 });
});
