import type {
  BackgroundScope,
  RequestBudget,
  RequestPacer,
  ResponseCheckpoint,
  UpstreamRequestRecord,
} from "./background-load.ts";
import type { Caller } from "./caller.ts";
import type { Cancellation } from "./cancellation.ts";
import type { ExportFileInfo, ExportTarget, RowSink } from "./export.ts";
import type { JsonObject } from "./json/lossless.ts";
import type { JsonSchema } from "./json/schema.ts";
import type { TraceSpan } from "./trace-span.ts";

/** A tool as clients see it in a tool list. */
export interface ToolDefinition {
  /** The dotted name, such as `invoices.list`. */
  name: string;
  description: string;
  inputSchema: JsonSchema;
  /**
   * Replaces the permission check for a tool, such as `sql.query`, that reads data only through other tools. Those
   * tools are authorized individually.
   */
  isVisibleTo?(caller: Caller): boolean;
}

/** A tool that can be executed. */
export interface Tool extends ToolDefinition {
  /** Validates `args`, and returns the function that executes the call. Throws a `CallError` if they are invalid. */
  prepareCall(args: JsonObject, caller: Caller): (call: CallContext) => Promise<ToolResult>;
}

/** The state of one tool call. It is passed explicitly, and never stored where another call could reach it. */
export interface CallContext {
  caller: Caller;
  cancellation: Cancellation;
  /** The `performance.now()` time from which `sql.waitSeconds` is measured. */
  startedAt?: number;
  /** The `performance.now()` time by which all upstream requests must have finished. */
  deadline: number;
  /** The upstream requests sent so far, for the audit log and for `limits.requestsPerCall`. */
  requests: UpstreamRequestRecord[];
  /** Counts buffered responses against `limits.inFlightMb`. Any remaining bytes are released when the call ends. */
  memory: { reserve(bytes: number): void; release(bytes: number): void };
  /** Counts one upstream request against the caller's `limits.requestsPerDay`. Throws if that quota is exhausted. */
  consumeRequestQuota?(): void | Promise<void>;
  reportProgress?: ProgressCallback;
  traceparent?: string;
  /** The span of this call, if it is traced. */
  span?: TraceSpan;
  /** A query waits until its tables are loaded, and does not answer "loading" after `sql.waitSeconds`. */
  shouldAwaitLoads?: boolean;
  /** Returns the URL under which the caller reaches this server. It is absent on stdio and the command line. */
  getBaseUrl?(): string;
  /** Makes a query write its rows there, whichever SQL tool runs it. */
  exportTarget?: ExportTarget;
  /** Set by an export, for its query. */
  rowSink?: RowSink;
  /** The client saves files, so a text document is returned whole as a file, and each file has a `fileName`. */
  savesFiles?: boolean;
  /** Returns what a load needs to outlive this call. If it is absent, a load ends with the call. */
  openBackgroundScope?(): BackgroundScope;
  /** Adds `file` to the audit entry of the call. */
  recordFile?(file: FileReadRecord): void;
  /** Set for a load, as are `pacer`, `checkpoint` and `onRequest`. */
  requestBudget?: RequestBudget;
  pacer?: RequestPacer;
  checkpoint?: ResponseCheckpoint;
  /** Called after `record` was appended to `requests`. */
  onRequest?(record: UpstreamRequestRecord): void;
}

/** A file in `sql.files` that a call has read. `modifiedAt` is an ISO 8601 timestamp. */
export interface FileReadRecord {
  name: string;
  modifiedAt: string;
}

/** Returns how many more requests `call` may send. `requestsPerCall` applies unless it has its own budget. */
export function getRemainingRequestCount({ requests, requestBudget }: CallContext, requestsPerCall: number): number {
  return (requestBudget ? requestBudget.limit - requestBudget.spentCount : requestsPerCall) - requests.length;
}

/** Receives the progress of a call. `stage` is `"computing"` once an SQL query has finished fetching. */
export type ProgressCallback = (
  completedCount: number,
  totalCount: number | undefined,
  message: string,
  stage?: "computing",
) => void;

export type { UpstreamRequestRecord };

/** The file that a result describes. `uri` can be a credential, and must not be recorded. */
export type ExportedFile = ExportFileInfo & { id?: string; uri?: string };

export type ToolResult =
  /** `bytes` is UTF-8. It is JSON unless `mediaType` is set. */
  | { type: "text"; bytes: Buffer; mediaType?: string; rowCount?: number; exportedFile?: ExportedFile }
  | { type: "file"; bytes: Buffer; mediaType: string; uri: string; fileName?: string };

/** A text result whose `bytes` are concatenated only if they are read, because a large copy is costly to collect. */
export class ChunkedTextResult {
  readonly type = "text";

  constructor(
    readonly chunks: readonly Buffer[],
    readonly rowCount?: number,
  ) {}

  get bytes(): Buffer {
    return Buffer.concat(this.chunks);
  }
}

/** Returns the parts of `result.bytes`, without copying them. */
export function getResultChunks(result: ToolResult): readonly Buffer[] {
  return result instanceof ChunkedTextResult ? result.chunks : [result.bytes];
}

export function createTextResult(text: string, rowCount?: number): ToolResult {
  return { type: "text", bytes: Buffer.from(text), rowCount };
}

export function isSuccessfulRequest({ status = 0, isProbe }: UpstreamRequestRecord): boolean {
  return status >= 200 && status < 300 && !isProbe;
}

/** Returns the status of the last of `requests` that is not a probe. */
export function getLastStatus(requests: UpstreamRequestRecord[]): number | undefined {
  return requests.findLast(({ isProbe }) => !isProbe)?.status;
}
