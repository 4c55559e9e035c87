/** The API credential that is stored for one OAuth grant, and its renewal. */
import { setTimeout as sleep } from "node:timers/promises";
import type { ApiCredential, RequestAuth } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { SingleFlight } from "../../core/single-flight.ts";
import { RECORD_KIND } from "../../storage/record-kinds.ts";
import { createUnauthenticatedError } from "../authentication/principal.ts";
import type { OAuthContext } from "./context.ts";
import type { UpstreamGrant } from "./types.ts";
import { requestUpstreamTokens, TOKEN_REQUEST_TIMEOUT_MS, type UpstreamTokens } from "./upstream-tokens.ts";

/** How long a process may miss a revocation by another process. */
export const GRANT_CHECK_INTERVAL_MS = 1000;
const REFRESH_LOCK_TTL_MS = TOKEN_REQUEST_TIMEOUT_MS + 15_000;
/** Longer than the lock's TTL, so that a waiter can take over the lock of a replica that crashed. */
const LOCK_WAIT_TIMEOUT_MS = REFRESH_LOCK_TTL_MS + 1000;
const LOCK_POLL_INTERVAL_MS = 40;
const MAX_STORE_WRITE_ATTEMPTS = 4;
const STORE_RETRY_DELAY_MS = 1000;

export function createInvalidTokenError(): CallError {
  return createUnauthenticatedError(
    "grantEnded",
    "The token has expired or been revoked, or was not issued by this server (401). Connect again.",
  );
}

/**
 * Supplies and renews the API token of one grant. A refresh token is single-use, so only one renewal runs at a time:
 * concurrent calls in a process share it, and replicas take a lock in the store.
 */
export class UpstreamGrantCredential implements ApiCredential {
  readonly #context: OAuthContext;
  readonly #grantId: string;
  readonly #renewalFlight = new SingleFlight<void>();
  readonly #checkFlight = new SingleFlight<boolean>();
  readonly #isGrantStored: () => Promise<boolean>;
  #upstreamGrant: UpstreamGrant;
  /** The `performance.now()` at the start of the last check that found the grant. */
  #grantCheckedAt = Number.NEGATIVE_INFINITY;

  constructor(context: OAuthContext, grantId: string, upstreamGrant: UpstreamGrant) {
    this.#context = context;
    this.#grantId = grantId;
    this.#upstreamGrant = upstreamGrant;
    this.#isGrantStored = context.encryptedStore.createExistenceCheck(RECORD_KIND.grant, grantId);
  }

  /** Reads from the store whether the grant still exists. */
  async checkGrant(): Promise<boolean> {
    const startedAt = performance.now();
    const isActive = await this.#isGrantStored();
    this.#grantCheckedAt = isActive ? startedAt : Number.NEGATIVE_INFINITY;
    return isActive;
  }

  async getRequestAuth(): Promise<RequestAuth> {
    // Authentication has just checked the grant, unless this request belongs to a long call or a background load.
    const isCheckStale = performance.now() - this.#grantCheckedAt >= GRANT_CHECK_INTERVAL_MS;
    if (isCheckStale && !(await this.#checkFlight.run(() => this.checkGrant()))) throw createInvalidTokenError();
    if (this.#upstreamGrant.refreshToken && isTokenStale(this.#upstreamGrant))
      await this.#renewalFlight.run(() => this.#replaceToken());
    return { token: this.#upstreamGrant.token };
  }

  async renew(rejectedAuth: RequestAuth): Promise<boolean> {
    if (rejectedAuth.token === this.#upstreamGrant.token) {
      await this.#renewalFlight.run(() =>
        this.#upstreamGrant.refreshToken ? this.#replaceToken() : this.#revokeGrantIfRejected(),
      );
    }
    return rejectedAuth.token !== this.#upstreamGrant.token;
  }

  /** Replaces the current token: with one that another replica has stored, or else by a refresh under the lock. */
  async #replaceToken(): Promise<void> {
    const { encryptedStore } = this.#context;
    const previousGrant = this.#upstreamGrant;
    const deadline = Date.now() + LOCK_WAIT_TIMEOUT_MS;
    while (!(await this.#reloadGrant(previousGrant))) {
      if (await encryptedStore.writeIfAbsent(RECORD_KIND.refreshLock, this.#grantId, true, REFRESH_LOCK_TTL_MS)) {
        try {
          // Another replica may have completed a refresh between the last read and the lock.
          if (!(await this.#reloadGrant(previousGrant))) await this.#refreshTokens();
          return;
        } finally {
          // If the store is unavailable, the lock expires by its TTL.
          await encryptedStore.delete(RECORD_KIND.refreshLock, this.#grantId).catch(() => {});
        }
      }
      if (Date.now() > deadline) {
        const message = `The API's token was not renewed within ${LOCK_WAIT_TIMEOUT_MS / 1000} s (504). Try again.`;
        throw new CallError("tokenRefreshTimeout", message, { status: 504 });
      }
      await sleep(LOCK_POLL_INTERVAL_MS);
    }
  }

  /** Reloads the grant from the store. Returns whether it has been renewed since `previousGrant` and is not stale. */
  async #reloadGrant(previousGrant: UpstreamGrant): Promise<boolean> {
    const storedGrant = await this.#context.encryptedStore.read<UpstreamGrant>(
      RECORD_KIND.upstreamGrant,
      this.#grantId,
    );
    if (!storedGrant) throw createInvalidTokenError();
    this.#upstreamGrant = storedGrant;
    const isRenewed = storedGrant.token !== previousGrant.token || storedGrant.staleAt !== previousGrant.staleAt;
    return isRenewed && !isTokenStale(storedGrant);
  }

  async #refreshTokens(): Promise<void> {
    const { encryptedStore, grants } = this.#context;
    const { settings } = this.#context.dependencies;
    const parameters = { grant_type: "refresh_token", refresh_token: this.#upstreamGrant.refreshToken as string };
    let tokens: UpstreamTokens;
    try {
      if (!settings.auth.signIn) throw createInvalidTokenError();
      tokens = await requestUpstreamTokens(settings.auth.signIn, settings, parameters);
    } catch (error) {
      if (error instanceof CallError && error.kind === "signIn") await grants.revokeBySecretId(this.#grantId, "api");
      throw error;
    }
    const renewedGrant = { ...this.#upstreamGrant, ...tokens };
    await this.#saveGrant(renewedGrant);
    this.#upstreamGrant = renewedGrant;
    if (await encryptedStore.read(RECORD_KIND.grant, this.#grantId)) return;
    // The grant was revoked during the refresh, and `#saveGrant` has recreated its credential.
    await encryptedStore.delete(RECORD_KIND.upstreamGrant, this.#grantId);
    throw createInvalidTokenError();
  }

  /** Stores `upstreamGrant` with retries. The old refresh token is already consumed, so the new one must not be lost. */
  async #saveGrant(upstreamGrant: UpstreamGrant): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        const ttlMs = upstreamGrant.until - Date.now();
        return await this.#context.encryptedStore.write(RECORD_KIND.upstreamGrant, this.#grantId, upstreamGrant, ttlMs);
      } catch (error) {
        if (attempt === MAX_STORE_WRITE_ATTEMPTS) throw error;
        await sleep(STORE_RETRY_DELAY_MS);
      }
    }
  }

  /**
   * Verifies a credential that cannot be refreshed, and revokes the grant if the API rejects it again. While the grant
   * exists, a client handles a 401 by refreshing, and never asks the user for a new key. The second request is needed
   * because some APIs respond with 401 for a single operation.
   */
  async #revokeGrantIfRejected(): Promise<void> {
    const { token, tenant, account } = this.#upstreamGrant;
    try {
      await this.#context.verifyCredential(token, tenant, account);
    } catch (error) {
      if (error instanceof CallError && error.kind === "signIn")
        await this.#context.grants.revokeBySecretId(this.#grantId, "api");
    }
  }
}

function isTokenStale({ staleAt }: UpstreamTokens): boolean {
  return Date.now() >= (staleAt ?? Number.POSITIVE_INFINITY);
}
