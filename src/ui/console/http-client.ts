/** Sends requests to the server that served the page. */
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { PageConfig } from "./page-config.ts";

export const PAGE_CONFIG: PageConfig = JSON.parse(document.getElementById("page-config")?.textContent ?? "");

/** Includes the path prefix of a reverse proxy, or of the app that Vitrine is mounted in. */
export const SERVER_BASE_URL: string = location.origin + location.pathname.replace(/\/console\/?$/, "");

/** The credentials that the page sends with each request. The token is kept only in memory. */
export interface ConsoleCredentials {
  /** Empty if the page sends no token. */
  token: string;
  /** The headers that the server forwards to the API, such as `instance`. */
  tenantHeaders: Record<string, string>;
}

export class ConsoleRequestError extends Error {
  constructor(
    message: string,
    /** Set only if the server responded with an HTTP error status. */
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Called after each response that shows whether the server accepts `credentials`. */
type AuthenticationListener = (credentials: ConsoleCredentials, isRejected: boolean) => void;

let authenticationListener: AuthenticationListener | undefined;

export function setAuthenticationListener(listener: AuthenticationListener): void {
  authenticationListener = listener;
}

/**
 * Posts the JSON text `body` to `path`, or sends a GET if there is no `body`. Throws a `ConsoleRequestError` on a
 * network error or an error status.
 */
export async function requestServer(
  credentials: ConsoleCredentials,
  path: string,
  body?: string,
  signal?: AbortSignal,
): Promise<Response> {
  const { token } = credentials;
  const headers = new Headers({
    ...credentials.tenantHeaders,
    ...(token && { authorization: `Bearer ${token}` }),
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  });
  const response = await fetch(SERVER_BASE_URL + path, { method: body ? "POST" : "GET", headers, body, signal }).catch(
    () => {
      throw new ConsoleRequestError("The server cannot be reached. Check that it is running, and try again.");
    },
  );
  // The token may have been replaced while the request was in flight. A GET route may succeed without sending the
  // token to the API, so it does not show that the token is accepted.
  if (token === credentials.token && ((response.ok && body) || response.status === 401))
    authenticationListener?.(credentials, !response.ok);
  if (response.ok) return response;
  const { error, result } = await response.json().catch(() => ({}));
  const message = error?.message ?? result?.content?.[0]?.text;
  throw new ConsoleRequestError(message ?? `The server responded with status ${response.status}.`, response.status);
}

/** Yields the JSON body of `response`, or the JSON object in each event if it is a server-sent event stream. */
export async function* readResponseMessages<Message>(response: Response): AsyncGenerator<Message> {
  if (!response.body || !response.headers.get("content-type")?.includes("event-stream"))
    return yield await response.json();
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  // Safari 17 cannot iterate over a stream with `for await`.
  const eventReader = events.getReader();
  while (true) {
    const { done, value: event } = await eventReader.read().catch(() => {
      throw new ConsoleRequestError(
        "The connection to the server was lost, so this response is incomplete. Try again.",
      );
    });
    if (done) return;
    // Skips data that is not an object, such as the "[DONE]" that ends a chat stream.
    if (event.data.startsWith("{")) yield JSON.parse(event.data);
  }
}
