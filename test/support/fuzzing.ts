/** Shared fast-check options and arbitraries for the `*-fuzzing.test.ts` files. */
import fc from "fast-check";

/** The seed is fixed, so that a failure is reproducible. */
export const FUZZ_OPTIONS = { seed: 2027, numRuns: 500 };

/** Creates an arbitrary for strings that are concatenations of `fragments`. */
export function createTextArbitrary(...fragments) {
  return fc.array(fc.constantFrom(...fragments), { size: "medium" }).map((parts) => parts.join(""));
}

/** An arbitrary for `{ messages, chunks }`: JSON messages, and their server-sent event stream split into buffers. */
export const EVENT_STREAM_ARBITRARY = fc
  .tuple(
    fc.array(fc.record({ text: createTextArbitrary(..."ż😀\u2028\r\n ", "data: {", "\n\n") })),
    fc.constantFrom("\n", "\r\n"),
    fc.integer({ min: 1, max: 30 }),
  )
  .map(([messages, lineEnding, chunkBytes]) => {
    const events = messages.map((message) =>
      [": ping", "", "event: message", `data: ${JSON.stringify(message)}`, "", ""].join(lineEnding),
    );
    return { messages, chunks: splitIntoChunks(Buffer.from(events.join("")), chunkBytes) };
  });

function splitIntoChunks(buffer, chunkBytes) {
  const chunkCount = Math.ceil(buffer.length / chunkBytes);
  return Array.from({ length: chunkCount }, (_, index) =>
    buffer.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
}
