import type { Caller } from "../core/caller.ts";
import type { CallError } from "../core/errors.ts";
import type { FileReadRecord, ToolResult, UpstreamRequestRecord } from "../core/tool.ts";

/**
 * The entry point of a call, stored in the audit log as `door`. `local` is stdio or the CLI before a call has started.
 */
export type Transport = "http" | "stdio" | "chat" | "cli" | "local" | "oauth";

/** The `method` of an event for requests that a load sent while no call was waiting for it. */
export const BACKGROUND_LOAD_METHOD = "background/load";

/** The record of one call or one rejected request. It feeds the audit log, the metrics and the log. */
export interface CallEvent {
  transport: Transport;
  /** `tools/call`, `tools/list`, `resources/read`, or the name of another operation. */
  method: string;
  /** Absent if the caller could not be identified. */
  caller?: Caller;
  profile?: string;
  /** The profiles that a SQL tool has used so far. */
  usedProfiles?: readonly string[];
  tool?: string;
  /** True once `tool` has been resolved. Until then, `tool` is untrusted caller input. */
  isKnownTool?: boolean;
  arguments?: unknown;
  requests: readonly UpstreamRequestRecord[];
  /** The background loads that the call started or joined. For a `BACKGROUND_LOAD_METHOD` event, that load. */
  loadIds?: string[];
  files?: FileReadRecord[];
  /** The export that a download link refers to. */
  exportId?: string;
  result?: ToolResult;
  error?: CallError;
  /** The `performance.now()` time at which the call started. */
  startedAt: number;
}

/** Creates an event that starts now and has made no upstream request. `details` overrides either. */
export function createCallEvent(
  { transport, caller }: Pick<CallEvent, "transport" | "caller">,
  method: string,
  details?: Partial<CallEvent>,
): CallEvent {
  return { transport, caller, method, requests: [], startedAt: performance.now(), ...details };
}

/** Adds `file` to `event`, unless that has the same version of it. */
export function addFileToEvent(event: CallEvent, file: FileReadRecord): void {
  event.files ??= [];
  if (!event.files.some(({ name, modifiedAt }) => name === file.name && modifiedAt === file.modifiedAt))
    event.files.push(file);
}
