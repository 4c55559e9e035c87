import fc from "fast-check";
import { expect, test } from "vitest";
import { JsonRpcError, parseJsonRpcMessage } from "../../../src/transports/mcp/jsonrpc.ts";
import { FAST_CHECK_OPTIONS, messageArbitrary } from "./message-arbitrary.ts";

test("rejects a corrupted message if and only if JSON.parse rejects it", () => {
  const property = fc.property(
    messageArbitrary,
    fc.nat(),
    fc.nat(2),
    fc.constantFrom(...'{}[]",:\\0-.e \n\0é', ""),
    (message, offset, deleteCount, insertedText) => {
      const characters = [...JSON.stringify(message)];
      const text = characters.toSpliced(offset % characters.length, deleteCount, insertedText).join("");
      const isRejected = parseJsonRpcMessage(Buffer.from(text)) instanceof JsonRpcError;
      if (isRejected) expect(() => JSON.parse(text)).toThrow();
      else expect(() => JSON.parse(text)).not.toThrow();
    },
  );
  fc.assert(property, { ...FAST_CHECK_OPTIONS, numRuns: 2000 });
});
