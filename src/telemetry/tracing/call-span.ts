import type { TraceSpan } from "../../core/trace-span.ts";
import type { CallEvent } from "../call-event.ts";

/** Ends `span` with the outcome of `event`, under OpenTelemetry's names for MCP. An unknown tool's name is caller input, so it is omitted. */
export function endCallSpan(span: TraceSpan, event: CallEvent): void {
  const { method, result } = event;
  const toolName = event.isKnownTool ? event.tool : undefined;
  const attributes = {
    "mcp.method.name": method,
    "gen_ai.tool.name": toolName,
    "vitrine.transport": event.transport,
    "vitrine.profile": event.profile,
    "vitrine.row_count": result?.type === "text" ? result.rowCount : undefined,
  };
  span.end(toolName ? `${method} ${toolName}` : method, attributes, event.error?.code);
}
