/** Login and logout are the only POST requests sent to an API or its token endpoint. No tool argument reaches them. */
import { limitBytes } from "../../core/byte-limit.ts";
import { CallError } from "../../core/errors.ts";
import { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import type { UpstreamSettings } from "../../settings/sections/upstream.ts";
import { createHttpConnector } from "../http/connection.ts";
import { createUpstreamTimeoutError, type HttpResponse, ResponseTooLargeError, USER_AGENT } from "../http/send.ts";
import { redactBuffer } from "../redact.ts";
import { formatErrorDetail } from "../response/error-detail.ts";
import { createConnectionError } from "../response/upstream-errors.ts";

const MAX_LOGIN_RESPONSE_BYTES = 256 * 1024;
const MAX_LOGIN_ERROR_DETAIL_LENGTH = 600;

/** The statuses of a login response that mean the credential is wrong. */
export const CREDENTIAL_REJECTION_STATUSES: readonly number[] = [400, 401, 403];

/** Sends one POST to `url`, with no redirect and no retry. The body of the response is truncated at 256 KiB. */
export async function postLoginRequest(
  settings: UpstreamSettings,
  url: URL,
  headers: Record<string, string>,
  body?: string,
): Promise<HttpResponse> {
  const connection = await createHttpConnector(settings)(url);
  const timeoutTimer = setTimeout(() => void connection.destroy(createUpstreamTimeoutError()), settings.timeoutMs);
  try {
    const response = await connection.request({
      method: "POST",
      origin: url.origin,
      path: url.pathname + url.search,
      headers: { "user-agent": USER_AGENT, accept: "application/json", ...headers },
      body,
    });
    const status = response.statusCode;
    return { status, headers: response.headers, body: await readLoginResponseBody(response.body, status) };
  } catch (error) {
    throw error instanceof CallError ? error : createConnectionError(error as Error, url.host);
  } finally {
    clearTimeout(timeoutTimer);
    await connection.destroy();
  }
}

/**
 * Never throws for an error `status`: the lockout guard must see a rejection even if `body` is oversized or aborted.
 */
async function readLoginResponseBody(body: AsyncIterable<Buffer>, status: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of limitBytes(body, MAX_LOGIN_RESPONSE_BYTES, () => new ResponseTooLargeError()))
      chunks.push(chunk);
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof ResponseTooLargeError) return Buffer.concat(chunks);
    if (status >= 400) return Buffer.alloc(0);
    throw error;
  }
}

/** Returns the server's error text from a failed login `response`, with `secrets` masked. */
export function extractLoginErrorDetail(response: HttpResponse, secrets: string[]): string {
  // Without headers the body is decoded as UTF-8, so that an unknown charset cannot hide the text.
  const redactedResponse = { ...response, headers: {}, body: redactBuffer(response.body, secrets, "error") };
  return formatErrorDetail(redactedResponse, new SecretFieldMatcher(), MAX_LOGIN_ERROR_DETAIL_LENGTH);
}

/** Formats a failed login as one sentence. `detail` comes from `extractLoginErrorDetail`. */
export function formatLoginFailure(url: URL, status: number, detail: string): string {
  return `Signing in at ${url.origin}${url.pathname} failed with ${status}${detail && `: ${detail}`}.`;
}

/** Creates the error for a login that failed for a reason other than a wrong credential. */
export function createLoginError(message: string, status: number): CallError {
  const isRetryable = status === 429 || status >= 500;
  const hint = isRetryable ? "Try again later." : "Check that URL.";
  return new CallError("loginFailed", `${message} ${hint}`, { status: isRetryable ? status : 502 });
}
