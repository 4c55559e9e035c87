import { BACKGROUND_LOAD_METHOD } from "../call-event.ts";
import type { AuditEntry } from "./entry.ts";

interface AuditCounts {
  calls: number;
  requests: number;
  rows: number;
  bytes: number;
}

export interface AuditSummary extends AuditCounts {
  from: string | null;
  to: string | null;
  /** `callers`, `tools` and `outcomes` are sorted by call count, in descending order. */
  callers: AuditSummaryGroup[];
  tools: AuditSummaryGroup[];
  outcomes: AuditSummaryGroup[];
}

export interface AuditSummaryGroup extends AuditCounts {
  name: string;
}

/** Bounds memory use, because callers can put arbitrary names in the log. Further names are grouped as `(others)`. */
const MAX_GROUPS = 50_000;

export async function summarizeAuditLog(lines: AsyncIterable<{ entry: AuditEntry }>): Promise<AuditSummary> {
  const total: Omit<AuditSummary, "callers" | "tools" | "outcomes"> = {
    from: null,
    to: null,
    calls: 0,
    requests: 0,
    rows: 0,
    bytes: 0,
  };
  const callers = new Map<string, AuditSummaryGroup>();
  const tools = new Map<string, AuditSummaryGroup>();
  const outcomes = new Map<string, AuditSummaryGroup>();
  for await (const { entry } of lines) {
    if (total.from === null || entry.time < total.from) total.from = entry.time;
    if (total.to === null || entry.time > total.to) total.to = entry.time;
    const caller = `${entry.caller ?? "(nobody)"}${entry.organization === undefined ? "" : ` at ${entry.organization}`}`;
    for (const counts of [
      total,
      getOrCreateGroup(callers, caller),
      getOrCreateGroup(tools, entry.tool ?? entry.method),
      getOrCreateGroup(outcomes, entry.outcome),
    ]) {
      if (entry.method !== BACKGROUND_LOAD_METHOD) counts.calls++;
      counts.requests += entry.requests.length;
      counts.rows += entry.rows ?? 0;
      counts.bytes += entry.bytes ?? 0;
    }
  }
  const sortGroups = (groups: Map<string, AuditSummaryGroup>): AuditSummaryGroup[] =>
    [...groups.values()].sort((left, right) => right.calls - left.calls);
  return { ...total, callers: sortGroups(callers), tools: sortGroups(tools), outcomes: sortGroups(outcomes) };
}

function getOrCreateGroup(groups: Map<string, AuditSummaryGroup>, requestedName: string): AuditSummaryGroup {
  const name = groups.size < MAX_GROUPS || groups.has(requestedName) ? requestedName : "(others)";
  const group = groups.get(name) ?? { name, calls: 0, requests: 0, rows: 0, bytes: 0 };
  groups.set(name, group);
  return group;
}
