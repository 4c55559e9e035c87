import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EVENT_STREAM_ARBITRARY, FUZZ_OPTIONS } from "../../support/fuzzing.ts";
import { stubGlobals } from "../dom-stub.ts";

/** Imports the module after stubbing the globals that it reads on load, and returns a parser for an array of chunks. */
async function createChunkParser() {
  stubGlobals({
    document: { getElementById: () => ({ textContent: "{}" }) },
    location: new URL("http://localhost/console"),
  });
  const { readResponseMessages } = await import("../../../src/ui/console/http-client.ts");
  return async (chunks) => {
    const response = new Response(ReadableStream.from(chunks), { headers: { "content-type": "text/event-stream" } });
    const messages = [];
    for await (const message of readResponseMessages(response)) messages.push(message);
    return messages;
  };
}

describe("readResponseMessages", () => {
  test("yields the same messages for any chunk boundaries", async () => {
    const parseChunks = await createChunkParser();
    const property = fc.asyncProperty(EVENT_STREAM_ARBITRARY, async ({ messages, chunks }) => {
      expect(await parseChunks(chunks)).toEqual(messages);
    });
    await fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 60 });
  });

  test("joins multi-line data, and skips data that is not a JSON object", async () => {
    const parseChunks = await createChunkParser();
    expect(await parseChunks([Buffer.from('data:{"id":\ndata: 1}\n\ndata: [DONE]\n\n')])).toEqual([{ id: 1 }]);
  });
});
