import { type CallErrorCode, type ErrorKind, KIND_BY_CODE, type SetupErrorCode } from "./error-codes.ts";

export interface CallErrorData {
  status?: number;
  retryAfterSeconds?: number;
  /** For a rejected query, a complete query that passes the guard. */
  correctedSql?: string;
}

/**
 * The failure of one call. `message` states both the cause and the remedy, because some MCP clients show the model
 * nothing else.
 */
export class CallError extends Error {
  readonly kind: ErrorKind;

  constructor(
    readonly code: CallErrorCode,
    message: string,
    readonly data: CallErrorData = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.kind = KIND_BY_CODE[code];
  }

  /** Returns an error with the same `code`, `data` and `cause`, and the given `message`. */
  withMessage(message: string): CallError {
    return new CallError(this.code, message, this.data, { cause: this.cause });
  }
}

/** Invalid command-line usage, settings or spec. It aborts start-up with exit code 2. */
export class SetupError extends Error {
  constructor(
    readonly code: SetupErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** Creates a 502 error for an unusable upstream response. `reason` completes the message. */
export function createBadResponseError(code: CallErrorCode, reason: string): CallError {
  return new CallError(code, `The API's response cannot be used (502): ${reason}`, { status: 502 });
}

/**
 * Returns `error` if it is a `CallError`, and otherwise wraps it as an internal error. The text of an unexpected error
 * may contain secrets, so it is kept only as `cause`, for the log.
 */
export function toCallError(error: unknown): CallError {
  if (error instanceof CallError) return error;
  const message = "The call failed with an internal error (500). Vitrine's log has the cause.";
  return new CallError("internalError", message, { status: 500 }, { cause: error });
}

/** An error whose message starts with the profile that it is about. */
class ProfileCallError extends CallError {}

/** Returns `error` with `profileName` before its message, unless that already starts with a profile. */
export function prefixErrorWithProfile(error: CallError, profileName: string): CallError {
  if (error instanceof ProfileCallError) return error;
  const { code, message, data, cause } = error;
  return new ProfileCallError(code, `Profile "${profileName}": ${message}`, data, { cause });
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
