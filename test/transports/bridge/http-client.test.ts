import { expect, test } from "vitest";
import { createEventStreamParser } from "../../../src/transports/bridge/http-client.ts";

test("joins multi-line event data into one line, and skips comments and empty events", () => {
  const lines = [];
  const parseChunk = createEventStreamParser((line) => lines.push(line));
  parseChunk(
    Buffer.from(': heartbeat\n\nid: 1\ndata:\n\nevent: message\r\ndata:  {"a":\r\ndata: 1}\r\n\r\ndata: {"b"'),
  );
  expect(lines).toEqual(['{"a": 1}']);
});
