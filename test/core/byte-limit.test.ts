import { Readable } from "node:stream";
import consumers from "node:stream/consumers";
import { expect, test } from "vitest";
import { limitBytes } from "../../src/core/byte-limit.ts";

const LIMIT_ERROR = new Error("limit exceeded");
const createLimitError = () => LIMIT_ERROR;
const createSource = (...texts) => Readable.from(texts.map((text) => Buffer.from(text)));

test("yields every chunk if their total length is exactly maxBytes", async () => {
  expect(await consumers.text(limitBytes(createSource("ab", "cd"), 4, createLimitError))).toBe("abcd");
});

test("throws instead of yielding the chunk that exceeds maxBytes, and destroys the source", async () => {
  const source = createSource("ab", "cde", "f");
  const chunks = limitBytes(source, 4, createLimitError);
  expect(String((await chunks.next()).value)).toBe("ab");
  await expect(chunks.next()).rejects.toBe(LIMIT_ERROR);
  expect(source.destroyed).toBe(true);
});

test("destroys the source if the consumer stops early", async () => {
  const source = createSource("ab", "cd");
  for await (const _ of limitBytes(source, 4, createLimitError)) break;
  expect(source.destroyed).toBe(true);
});

test("propagates an error of the source", async () => {
  const sourceError = new Error("connection reset");
  const source = new Readable({ read: () => source.destroy(sourceError) });
  await expect(consumers.text(limitBytes(source, 4, createLimitError))).rejects.toBe(sourceError);
});
