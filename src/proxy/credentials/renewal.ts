import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import type { HttpResponse } from "../http/send.ts";

/**
 * Calls `sendRequest` with the current auth of `credential`. If the response is a 401 and `credential` can be renewed,
 * passes that response to `onDiscard` and calls `sendRequest` once more with the new auth.
 * Resolves to the last response, the auth that was sent for it, and whether that auth had just been renewed.
 */
export async function sendWithAuthRenewal(
  credential: ApiCredential | undefined,
  sendRequest: (auth: RequestAuth) => Promise<HttpResponse>,
  onDiscard?: (response: HttpResponse) => void,
): Promise<{ response: HttpResponse; auth: RequestAuth; isRenewed: boolean }> {
  const authOrPromise = credential?.getRequestAuth() ?? {};
  // Most credentials are available synchronously, and this runs for every API request.
  const auth = authOrPromise instanceof Promise ? await authOrPromise : authOrPromise;
  const response = await sendRequest(auth);
  if (response.status !== 401 || !credential || !(await credential.renew?.(auth)))
    return { response, auth, isRenewed: false };

  onDiscard?.(response);
  const renewedAuth = await credential.getRequestAuth();
  return { response: await sendRequest(renewedAuth), auth: renewedAuth, isRenewed: true };
}
