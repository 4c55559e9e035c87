/** Converts API failures to errors that a model can act on: the status, the API's explanation, and a hint. */
import { STATUS_CODES } from "node:http";
import type { CallErrorCode } from "../../core/error-codes.ts";
import { CallError, type CallErrorData } from "../../core/errors.ts";
import type { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { parseRetryAfterSeconds } from "../http/retry.ts";
import type { HttpResponse } from "../http/send.ts";
import { formatErrorDetail } from "./error-detail.ts";

/** Which credential a request was sent with. `verified` is one that was just issued, or just accepted elsewhere. */
export type CredentialSource = "caller" | "stored" | "verified" | "none";

const HINTS_BY_STATUS: Record<number, string> = {
  400: "Check the arguments against the tool's schema.",
  403: "This credential is not permitted to read that resource. Retrying will not help.",
  404: "Check the id; a list tool shows which exist.",
  422: "Check the arguments against the tool's schema.",
};

const UNAUTHORIZED_HINTS_BY_SOURCE: Record<CredentialSource, string> = {
  caller:
    "Sign in again, or send a valid token. If other tools work, the token lacks a scope or permission for this one.",
  stored:
    "The API rejected the server's stored credential (upstream.auth), not yours: the operator must replace it. If other tools work, it lacks a scope or permission for this one.",
  verified:
    "The credential was just issued or accepted, so renewing it will not help. Check that its scopes, its user's permissions and the account's plan include this operation.",
  none: "No credential was sent: set VITRINE_API_KEY or upstream.auth.",
};

/** The error for an API response with a failure status. */
export class UpstreamStatusError extends CallError {
  /**
   * @param explanation The API's own error text, including the parameters that it names, without the status line and
   * the hint that `message` adds. It is not part of `data`, because `data` is sent to clients.
   */
  constructor(
    code: CallErrorCode,
    message: string,
    data: CallErrorData,
    readonly explanation: string,
  ) {
    super(code, message, data);
  }
}

/** Creates the error for a `response` with a failure status. Credentials in its body must already be redacted. */
export function createUpstreamStatusError(
  response: HttpResponse,
  secretNames: SecretFieldMatcher,
  credentialSource: CredentialSource,
): UpstreamStatusError {
  const { status } = response;
  const retryAfterSeconds = parseRetryAfterSeconds(response);
  const summary = `The API responded with ${status} ${STATUS_CODES[status] ?? ""}`.trim();
  const detail = formatErrorDetail(response, secretNames);
  const hint = getStatusHint(status, credentialSource, retryAfterSeconds);
  const message = `${summary}${detail && `: ${detail}`}. ${hint}`.trim();
  const code = status === 401 && credentialSource === "caller" ? "upstreamRejectedCaller" : "upstreamError";
  return new UpstreamStatusError(code, message, { status, retryAfterSeconds }, detail);
}

function getStatusHint(status: number, credentialSource: CredentialSource, retryAfterSeconds?: number): string {
  if (status === 401) return UNAUTHORIZED_HINTS_BY_SOURCE[credentialSource];
  if (status === 429 || status >= 500) return `Try again ${retryAfterSeconds ? `in ${retryAfterSeconds} s` : "later"}.`;
  return HINTS_BY_STATUS[status] ?? "";
}

/** Converts a network `error` for `host` to a `CallError`. The message includes only the code or name of `error`. */
export function createConnectionError(error: Error, host: string): CallError {
  const code = String((error as NodeJS.ErrnoException).code ?? error.name);
  if (code === "UND_ERR_CONNECT_TIMEOUT") {
    const message = `The API at ${host} did not accept a connection in time (504). Try again later.`;
    return new CallError("upstreamTimeout", message, { status: 504 });
  }
  const hint = /CERT|SIGNATURE|SSL|TLS/.test(code)
    ? "Its certificate is not trusted. For a private CA, set upstream.tls.ca."
    : "Try again. If the error persists, check upstream.url.";
  const message = `The API at ${host} could not be reached, or its response was incomplete (502): ${code}. ${hint}`;
  return new CallError("upstreamUnreachable", message, { status: 502 }, { cause: error });
}
