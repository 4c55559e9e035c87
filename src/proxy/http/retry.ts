import type { ResponseHead } from "../../core/background-load.ts";
import type { HttpResponse } from "./send.ts";

const BASE_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
/** A longer `Retry-After` is reported to the caller instead of awaited, however late the deadline is. */
const MAX_RETRY_AFTER_SECONDS = 60;
/** With the backoff above, the last of these attempts starts after 1.5 to 3 s. */
const MAX_ATTEMPTS_WHILE_DOWN = 5;
/** A retry needs time for its response, or a timeout would replace the more useful error of the previous attempt. */
const MIN_ATTEMPT_DURATION_MS = 250;
/** A load waits out a `Retry-After` of up to this length. A longer one fails it, with the time to try again. */
export const MAX_LOAD_WAIT_MS: number = 15 * 60_000;
const MAX_LOAD_BACKOFF_MS = 30_000;
/** Without `Retry-After`, the last of these attempts starts after 3 to 6 minutes. */
const MAX_LOAD_ATTEMPTS = 15;
const RETRYABLE_STATUSES = new Set([429, 502, 503]);
const RETRYABLE_ERROR_CODES = new Set([
  "ECONNREFUSED",
  "EAI_AGAIN",
  "UND_ERR_SOCKET",
  "ECONNRESET",
  "EPIPE",
  "UND_ERR_RES_CONTENT_LENGTH_MISMATCH",
]);

export interface HttpRetryState {
  /** The number of attempts so far, including the one that just failed. */
  attemptCount: number;
  /** The time until the deadline of the request or of the call, whichever is earlier. */
  remainingMs: number;
  /** Whether an earlier request of the same call succeeded, so that giving up would discard its rows. */
  hasProgress: boolean;
  /** Whether the API has ever responded to this process, so that a refused connection suggests a restart. */
  hasApiResponded?: boolean;
}

/**
 * Returns the delay before retrying after `outcome`: `Retry-After` plus exponential backoff with jitter. Returns
 * `undefined` if `outcome` is not retryable, or if the delay does not fit in `remainingMs`.
 *
 * Retries continue until the deadline only if the API is likely to recover: it sent a 429 or a `Retry-After`, it is
 * restarting, or the call `hasProgress`. Otherwise the URL may be wrong or the API down, and the caller gets the error
 * after a few seconds.
 */
export function getHttpRetryDelayMs(
  outcome: HttpResponse | Error,
  { attemptCount, remainingMs, hasProgress, hasApiResponded }: HttpRetryState,
): number | undefined {
  const isError = outcome instanceof Error;
  if (!(isError ? isRetryableError(outcome) : RETRYABLE_STATUSES.has(outcome.status))) return undefined;
  const retryAfterSeconds = isError ? undefined : parseRetryAfterSeconds(outcome);
  if ((retryAfterSeconds ?? 0) > MAX_RETRY_AFTER_SECONDS) return undefined;
  const isTemporary = isError
    ? hasApiResponded && (outcome as NodeJS.ErrnoException).code === "ECONNREFUSED"
    : outcome.status === 429 || retryAfterSeconds !== undefined;
  const isRecoveryLikely = hasProgress || isTemporary;
  if (!isRecoveryLikely && attemptCount >= MAX_ATTEMPTS_WHILE_DOWN) return undefined;
  const backoffMs = Math.min(MAX_BACKOFF_MS, BASE_BACKOFF_MS * 2 ** (attemptCount - 1)) * (1 + Math.random());
  const delayMs = (retryAfterSeconds ?? 0) * 1000 + backoffMs;
  return delayMs + MIN_ATTEMPT_DURATION_MS < remainingMs ? delayMs : undefined;
}

/**
 * Returns the delay before a load retries after a 429, or after a 503 with `Retry-After`. Unlike a call, a load waits
 * beyond `upstream.timeoutMs`. Returns `undefined` for any other `response`, or if the load must give up.
 */
export function getLoadRetryDelayMs(
  response: ResponseHead,
  { attemptCount, remainingMs }: Pick<HttpRetryState, "attemptCount" | "remainingMs">,
): number | undefined {
  const retryAfterMs = (parseRetryAfterSeconds(response) ?? 0) * 1000;
  const isRateLimited = response.status === 429;
  if (!isRateLimited && (response.status !== 503 || retryAfterMs === 0)) return undefined;
  const backoffMs = Math.min(MAX_LOAD_BACKOFF_MS, BASE_BACKOFF_MS * 2 ** (attemptCount - 1)) * (1 + Math.random());
  const waitMs = retryAfterMs || backoffMs;
  if (attemptCount >= MAX_LOAD_ATTEMPTS || waitMs > MAX_LOAD_WAIT_MS) return undefined;
  if (waitMs + MIN_ATTEMPT_DURATION_MS >= remainingMs) return undefined;
  // The pacer applies the `Retry-After` of a 429, to all requests of all loads.
  return isRateLimited && retryAfterMs > 0 ? 0 : waitMs;
}

/** If a `Connection: close` response ends between chunks, undici reports a parser error instead of a socket error. */
function isRetryableError({ code, name, message }: NodeJS.ErrnoException): boolean {
  return RETRYABLE_ERROR_CODES.has(String(code)) || (name === "HTTPParserError" && message.includes("EOF"));
}

/** Parses the `Retry-After` header, which is either a number of seconds or an HTTP date. */
export function parseRetryAfterSeconds({ headers }: ResponseHead): number | undefined {
  const retryAfter = String(headers["retry-after"]).trim();
  // A date is relative to the API's clock, which may differ from the local clock.
  const serverTime = Date.parse(headers.date ?? "") || Date.now();
  const seconds = /^\d+(\.\d+)?$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - serverTime) / 1000;
  return Number.isFinite(seconds) ? Math.max(0, Math.ceil(seconds)) : undefined;
}
