import { expect, test } from "vitest";
import { acquireBuffer, releaseBuffer } from "../../src/core/buffer-pool.ts";
import { embedJsonString } from "../../src/core/json/escape.ts";

const BUFFER_BYTES = 3_000_000;

test("reuses a buffer only after its release, and only once", () => {
  const { buffer: memory } = acquireBuffer(BUFFER_BYTES);
  expect(acquireBuffer(BUFFER_BYTES).buffer === memory).toBe(false);
  releaseBuffer(Buffer.from(memory, 0, 10));
  releaseBuffer(Buffer.from(memory, 0, 10));
  expect(acquireBuffer(BUFFER_BYTES).buffer === memory).toBe(true);
  expect(acquireBuffer(BUFFER_BYTES).buffer === memory).toBe(false);
});

test("does not reuse a buffer that it did not allocate", () => {
  const foreignBuffer = Buffer.alloc(BUFFER_BYTES);
  releaseBuffer(foreignBuffer);
  expect(acquireBuffer(BUFFER_BYTES).buffer === foreignBuffer.buffer).toBe(false);
});

test("a response in a reused buffer has no byte of the earlier response", () => {
  const earlierBody = embedJsonString("", [Buffer.alloc(9000, "S")], "");
  releaseBuffer(earlierBody);
  const text = `${"a".repeat(8000)}"ż\\`;
  const bytes = Buffer.from(text);
  // The split is inside the two bytes of "ż".
  const body = embedJsonString("[", [bytes.subarray(0, 8002), bytes.subarray(8002)], "]");
  expect(body.buffer === earlierBody.buffer).toBe(true);
  expect(body.toString()).toBe(JSON.stringify([text]));
});
