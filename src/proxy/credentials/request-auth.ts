import type { RequestAuth } from "../../core/caller.ts";

/** Adds `headers` and `secrets` to `baseAuth`, which holds `upstream.auth.headers` for every authentication method. */
export function extendRequestAuth(
  baseAuth: RequestAuth,
  headers: Record<string, string>,
  secrets: string[],
): RequestAuth {
  return { headers: { ...baseAuth.headers, ...headers }, secrets: [...(baseAuth.secrets ?? []), ...secrets] };
}

export function encodeBasicCredentials(username: string, password: string): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}
