import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import { createCancellationError } from "../../core/cancellation.ts";
import { SingleFlight } from "../../core/single-flight.ts";

export interface CachedSession {
  auth: RequestAuth;
  /** The `Date.now()` from which the session is replaced without waiting for a 401. */
  refreshAt?: number;
}

/** A credential that is obtained with `login` and then cached. Concurrent requests share one login. */
export class SessionCredential implements ApiCredential {
  readonly #loginFlight = new SingleFlight<RequestAuth>();
  #cachedSession?: CachedSession;
  #isClosed = false;

  constructor(
    readonly login: () => Promise<CachedSession>,
    readonly logout?: (auth: RequestAuth) => Promise<unknown>,
  ) {}

  getRequestAuth(): RequestAuth | Promise<RequestAuth> {
    if (this.#isClosed) throw createCancellationError();
    if (this.#cachedSession && Date.now() < (this.#cachedSession.refreshAt ?? Number.POSITIVE_INFINITY))
      return this.#cachedSession.auth;
    return this.#loginFlight.run(async () => {
      this.#cachedSession = await this.login();
      return this.#cachedSession.auth;
    });
  }

  /**
   * Discards the cached session only if it is `rejectedAuth`. A late 401 for an earlier session must not discard it.
   */
  async renew(rejectedAuth: RequestAuth): Promise<boolean> {
    if (this.#cachedSession?.auth === rejectedAuth) this.#cachedSession = undefined;
    return true;
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.#loginFlight.getPending()?.catch(() => {});
    // A failed logout is ignored, because the server expires idle sessions.
    if (this.#cachedSession) await this.logout?.(this.#cachedSession.auth).catch(() => {});
  }
}
