import { Console } from "node:console";
import { createRequire } from "node:module";
import type { Logger } from "pino";
import { CallError, getErrorMessage } from "../core/errors.ts";
import type { Settings } from "../settings/settings.ts";
import { AuditLog } from "./audit/writer.ts";
import { type CallEvent, createCallEvent } from "./call-event.ts";
import { Metrics } from "./metrics.ts";

/** Writes each `CallEvent` to the audit log, the metrics and the log. */
export interface TelemetryRecorder {
  /** The logger is loaded on first access, because most runs log nothing. */
  readonly log: Logger;
  metrics: Metrics;
  /** Records `event`. Call it before sending the response: it throws if the audit entry cannot be written. */
  record(event: CallEvent): void;
  /** Returns false after a failed audit write, until a write succeeds again. */
  isReady(): boolean;
  close(): Promise<void>;
}

const AUDIT_RETRY_INTERVAL_MS = 5000;
const MAX_UNWRITTEN_LOG_BYTES = 2 ** 20;

export function createTelemetryRecorder(settings: Settings): TelemetryRecorder {
  const getLogger = createLazyLogger(settings.logLevel);
  const auditLog = new AuditLog(settings);
  const metrics = new Metrics();
  let auditFailedAt: number | undefined;

  /** Writes the audit entry of `event`. If that fails, returns the error that the call must fail with. */
  function tryWriteAuditEntry(event: CallEvent, durationMs: number): CallError | undefined {
    try {
      auditLog.write(event, durationMs);
      auditFailedAt = undefined;
      return undefined;
    } catch (error) {
      if (auditFailedAt === undefined)
        getLogger().error(`The audit log cannot be written, so calls are rejected: ${getErrorMessage(error)}`);
      auditFailedAt = performance.now();
      const message =
        "The call was rejected, because the audit log cannot be written (503). The operator must make audit.path writable.";
      return new CallError("auditLogUnwritable", message, { status: 503 });
    }
  }

  /** Logs an internal error with its cause, and any other call at the debug level. */
  function logCall(event: CallEvent, outcome: string, durationMs: number): void {
    const { transport, requests, error } = event;
    const isInternalError = error?.kind === "internal";
    if (!isInternalError && settings.logLevel !== "debug") return;
    const fields = {
      door: transport,
      tool: event.isKnownTool ? event.tool : undefined,
      requests: requests.length,
      outcome,
      code: error?.code,
      ms: Math.round(durationMs),
      err: isInternalError ? error.cause : undefined,
    };
    getLogger()[isInternalError ? "error" : "debug"](fields, event.method.slice(0, 100));
  }

  return {
    get log() {
      return getLogger();
    },
    metrics,
    record(event) {
      const durationMs = performance.now() - event.startedAt;
      const auditError = tryWriteAuditEntry(event, durationMs);
      const outcome = (auditError ?? event.error)?.kind ?? "ok";
      metrics.recordCall(event, outcome, durationMs);
      logCall(event, outcome, durationMs);
      if (auditError) throw auditError;
    },
    isReady() {
      // A server that is not ready receives no calls, so the readiness check itself must retry the audit log.
      if (auditFailedAt !== undefined && performance.now() - auditFailedAt > AUDIT_RETRY_INTERVAL_MS)
        tryWriteAuditEntry(createCallEvent({ transport: "http" }, "GET /ready"), 0);
      return auditFailedAt === undefined;
    },
    close: async () => auditLog.close(),
  };
}

/** Returns a getter for a logger that writes to stderr, because the stdio transport uses stdout for the protocol. */
function createLazyLogger(level: Settings["logLevel"]): () => Logger {
  let logger: Logger | undefined;
  return () => {
    try {
      if (!logger) {
        const { pino, destination } = createRequire(import.meta.url)("pino") as typeof import("pino");
        // Without a listener, a write error would throw, so a log file on a full disk would end the process.
        const stream = destination({ fd: 2, sync: true, maxLength: MAX_UNWRITTEN_LOG_BYTES }).on("error", () => {});
        logger = pino({ level, base: undefined }, stream);
      }
      return logger;
    } catch {
      // Loading pino fails if the error to log is that file descriptors are exhausted. `Console` has the same four
      // logging methods.
      return new Console(process.stderr) as unknown as Logger;
    }
  };
}
