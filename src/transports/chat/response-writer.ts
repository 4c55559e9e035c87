/** The two response formats of `POST /api/chat`: server-sent events, or one JSON object for `"stream": false`. */
import type { ServerResponse } from "node:http";
import { UI_MESSAGE_STREAM_HEADERS } from "ai";
import type { CallError } from "../../core/errors.ts";
import { sendJson } from "../../core/http-body.ts";
import type { ChatChunkEmitter } from "./types.ts";

/** Proxies close a connection that is idle for about a minute, which can happen while a model is reasoning. */
const HEARTBEAT_INTERVAL_MS = 15_000;
/** An empty comment line, which clients ignore. */
const SSE_HEARTBEAT = ":";

export interface ChatResponseWriter {
  emit: ChatChunkEmitter;
  /** Ends the response. If no header has been sent yet, throws `error` so that the router sends it with its status. */
  end(error?: CallError): void;
}

/** One item of `toolCalls` in the JSON response. */
interface ChatToolCallReport {
  name: string;
  arguments: unknown;
  /** The result's JSON as a string, so that the client's JSON parser cannot round its numbers. */
  result?: string;
  error?: string;
}

/** Starts an AI SDK UI message stream on `response`, and returns a writer that sends each chunk immediately. */
export function createStreamingChatWriter(response: ServerResponse): ChatResponseWriter {
  const writeEvent = (line: string): void => {
    if (!response.writableEnded) response.write(`${line}\n\n`);
  };
  const emit: ChatChunkEmitter = (chunk) => writeEvent(`data: ${JSON.stringify(chunk)}`);
  const heartbeatTimer = setInterval(writeEvent, HEARTBEAT_INTERVAL_MS, SSE_HEARTBEAT);
  response.writeHead(200, { ...UI_MESSAGE_STREAM_HEADERS, "cache-control": "no-store, no-transform" });
  return {
    emit,
    end(error) {
      clearInterval(heartbeatTimer);
      if (error) emit({ type: "error", errorText: error.message });
      response.end("data: [DONE]\n\n");
    },
  };
}

/** Returns a writer that collects the chunks, and sends them to `response` as `{text, toolCalls}` at the end. */
export function createBufferedChatWriter(response: ServerResponse): ChatResponseWriter {
  let text = "";
  const reportsByCallId = new Map<string, ChatToolCallReport>();
  const updateReport = (toolCallId: string, fields: Partial<ChatToolCallReport>): void => {
    const report = reportsByCallId.get(toolCallId);
    if (report) Object.assign(report, fields);
  };
  return {
    emit(chunk) {
      if (chunk.type === "text-start" && text) text += "\n\n";
      if (chunk.type === "text-delta") text += chunk.delta;
      if (chunk.type === "tool-input-available")
        reportsByCallId.set(chunk.toolCallId, { name: chunk.toolName, arguments: chunk.input });
      if (chunk.type === "tool-output-available") updateReport(chunk.toolCallId, { result: String(chunk.output) });
      if (chunk.type === "tool-output-error") updateReport(chunk.toolCallId, { error: chunk.errorText });
    },
    end(error) {
      if (error) throw error;
      sendJson(response, 200, JSON.stringify({ text, toolCalls: [...reportsByCallId.values()] }));
    },
  };
}
