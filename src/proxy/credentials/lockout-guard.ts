import { hash } from "node:crypto";
import { CallError } from "../../core/errors.ts";

interface LockoutState {
  /** Set once the server has rejected the credential. */
  rejectionReason?: string;
  rejectedOperations: Set<string>;
  /** Resolves when the most recently queued attempt has settled. */
  lastAttempt: Promise<unknown>;
}

/** Process-wide, so that neither a settings reload nor a second profile retries a rejected password. */
const lockoutStatesById = new Map<string, LockoutState>();

/** Stops sending a credential after a server has rejected it, so that repeated failures do not lock the account. */
export interface LockoutGuard {
  /** The operations that have responded with 401 since the credential was last accepted. */
  readonly rejectedOperations: Set<string>;
  /** Runs `attemptLogin` after all earlier attempts have settled. Rejects instead if a rejection has been recorded. */
  runAttempt<Result>(attemptLogin: () => Promise<Result>): Promise<Result>;
  /** Blocks further attempts, and returns the error to throw. `reason` is a full sentence that contains no secret. */
  recordRejection(reason: string): CallError;
}

/**
 * `settingName` is the key under `upstream.auth` that holds the credential. Guards with equal `settingName` and
 * `accountIdentity` share their state.
 */
export function createLockoutGuard(settingName: string, ...accountIdentity: unknown[]): LockoutGuard {
  const id = hash("sha256", JSON.stringify([settingName, accountIdentity]));
  const state = lockoutStatesById.get(id) ?? { rejectedOperations: new Set<string>(), lastAttempt: Promise.resolve() };
  lockoutStatesById.set(id, state);
  const createRejectionError = (): CallError => {
    const message = `${state.rejectionReason} This is the server's stored credential, not yours. To avoid an account lockout, it will not be tried again until upstream.auth.${settingName} is corrected or Vitrine restarts.`;
    return new CallError("storedCredentialRejected", message, { status: 401 });
  };
  return {
    rejectedOperations: state.rejectedOperations,
    runAttempt(attemptLogin) {
      const attempt = state.lastAttempt.then(() =>
        state.rejectionReason === undefined ? attemptLogin() : Promise.reject(createRejectionError()),
      );
      const ignoreOutcome = (): void => {};
      state.lastAttempt = attempt.then(ignoreOutcome, ignoreOutcome);
      return attempt;
    },
    recordRejection(reason) {
      state.rejectionReason = reason;
      return createRejectionError();
    },
  };
}
