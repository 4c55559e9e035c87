import fc from "fast-check";
import { expect, test } from "vitest";
import { createEventStreamParser } from "../../../src/transports/bridge/http-client.ts";
import { EVENT_STREAM_ARBITRARY, FUZZ_OPTIONS } from "../../support/fuzzing.ts";

test("createEventStreamParser emits the same messages for any chunk boundaries", () => {
  const property = fc.property(EVENT_STREAM_ARBITRARY, ({ messages, chunks }) => {
    const parsedMessages = [];
    const parseChunk = createEventStreamParser((data) => parsedMessages.push(JSON.parse(data)));
    for (const chunk of chunks) parseChunk(chunk);
    expect(parsedMessages).toEqual(messages);
  });
  fc.assert(property, FUZZ_OPTIONS);
});
