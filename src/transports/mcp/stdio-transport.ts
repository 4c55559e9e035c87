/**
 * MCP's stdio framing, shared by the server and the bridge: one JSON-RPC message per line.
 * Messages are handled concurrently, so responses can be written in any order.
 */
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { Cancellation } from "../../core/cancellation.ts";
import { isObject } from "../../core/json/lossless.ts";
import { readLines } from "../../core/text/lines.ts";
import { createMessageTooLargeError, getJsonRpcId, MAX_INBOUND_MESSAGE_BYTES, parseJsonRpcMessage } from "./jsonrpc.ts";

/** Reading pauses while this many messages are in flight. */
const MAX_IN_FLIGHT_MESSAGES = 256;
/** Reading pauses above this much unwritten output. It is large because corked output does not indicate a slow reader. */
const MAX_BUFFERED_OUTPUT_BYTES = MAX_INBOUND_MESSAGE_BYTES;
/** Only a line shorter than this is tested for being blank, which avoids decoding every message twice. */
const BLANK_LINE_LIMIT_BYTES = 64;
const NEWLINE = Buffer.from("\n");

export type StdioLine = Buffer | string;

export interface InboundStdioMessage {
  /** The raw line. Absent if it exceeded `MAX_INBOUND_MESSAGE_BYTES`. */
  bytes?: Buffer;
  /** The result of `parseJsonRpcMessage`: the parsed value, or a JsonRpcError. */
  message: unknown;
  cancellation: Cancellation;
}

export class StdioTransport {
  /** Each key resolves when its message has been handled. */
  readonly #inFlightMessages = new Map<Promise<void>, InboundStdioMessage>();

  constructor(readonly output: Writable) {}

  /** Writes `line` and a newline. All lines of one event-loop iteration are flushed in a single write. */
  readonly sendLine = (line: StdioLine): void => {
    const { output } = this;
    if (!output.writableCorked) {
      output.cork();
      setImmediate(() => output.uncork());
    }
    output.write(line);
    output.write(NEWLINE);
  };

  /**
   * Passes each line of `input` to `handleMessage`, which must not reject, and writes the response unless the
   * message was cancelled. Resolves when `input` has ended and every message has been handled.
   */
  async run(
    input: Readable,
    handleMessage: (inboundMessage: InboundStdioMessage) => Promise<StdioLine | undefined>,
  ): Promise<void> {
    const inFlightMessages = this.#inFlightMessages;
    for await (const bytes of readLines(input, MAX_INBOUND_MESSAGE_BYTES)) {
      if (bytes && isBlankLine(bytes)) continue;
      const message = bytes ? parseJsonRpcMessage(bytes) : createMessageTooLargeError();
      if (this.#handleCancelNotification(message)) continue;

      const inboundMessage = { bytes, message, cancellation: new Cancellation() };
      const completion: Promise<void> = handleMessage(inboundMessage).then((responseLine) => {
        inFlightMessages.delete(completion);
        if (responseLine !== undefined && !inboundMessage.cancellation.isCancelled) this.sendLine(responseLine);
      });
      inFlightMessages.set(completion, inboundMessage);

      if (inFlightMessages.size >= MAX_IN_FLIGHT_MESSAGES) await Promise.race(inFlightMessages.keys());
      if (this.output.writableLength > MAX_BUFFERED_OUTPUT_BYTES) await once(this.output, "drain");
    }
    await Promise.all(inFlightMessages.keys());
  }

  /** Cancels every message in flight. Resolves when their calls have ended and have been recorded. */
  async cancelAll(): Promise<void> {
    for (const { cancellation } of this.#inFlightMessages.values()) cancellation.cancel();
    await Promise.all(this.#inFlightMessages.keys());
  }

  /** If `message` is `notifications/cancelled`, cancels the request that it names and returns true. */
  #handleCancelNotification(message: unknown): boolean {
    if (!isObject(message) || message.method !== "notifications/cancelled" || "id" in message) return false;
    const requestId = isObject(message.params) ? getJsonRpcId({ id: message.params.requestId }) : undefined;
    if (requestId === undefined) return true;
    for (const inboundMessage of this.#inFlightMessages.values())
      if (getJsonRpcId(inboundMessage.message) === requestId) inboundMessage.cancellation.cancel();
    return true;
  }
}

function isBlankLine(bytes: Buffer): boolean {
  return bytes.length < BLANK_LINE_LIMIT_BYTES && bytes.toString().trim() === "";
}
