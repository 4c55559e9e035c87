/** Enforces the per-minute call limits and the daily quota of API requests. */

import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { createRestrictionMatcher } from "../../core/text/tool-patterns.ts";
import { type CallContext, getLastStatus, isSuccessfulRequest } from "../../core/tool.ts";
import type { AccessLimits } from "../../settings/sections/access.ts";
import type { LimitExceeded, RateLimitWindow } from "../../storage/sliding-window.ts";
import type { KeyValueStore } from "../../storage/store.ts";
import { InMemoryRateLimitWindows } from "./memory-windows.ts";
import type { UnverifiedTokenGate } from "./unverified-token-gate.ts";

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

// These key prefixes are part of the stored format, as is the unprefixed account that keys `callsPerMinute`.
const DAILY_KEY_PREFIX = "day:";
const ORGANIZATION_KEY_PREFIX = "org:";
const TOOL_KEY_PREFIX = "tool:";

const LIMIT_LABELS = {
  callsPerMinute: "calls a minute for one caller",
  organizationCallsPerMinute: "calls a minute for one organization",
  toolCallsPerMinute: "calls a minute of this tool",
  requestsPerDay: "API requests a day for one caller",
} satisfies Partial<Record<keyof AccessLimits, string>>;

/** A window, with the key under `limits` that configures it. */
interface ConfiguredRateLimit extends RateLimitWindow {
  settingKey: keyof typeof LIMIT_LABELS;
}

/** An entry of `limits.toolCallsPerMinute`. All tools that match `pattern` share a window; without one, each has its own. */
interface ToolRateLimit {
  pattern?: string;
  matchesTool(toolName: string): boolean;
  limit: number;
}

export class RateLimiter {
  readonly #settings: AccessLimits;
  readonly #unverifiedTokenGate: UnverifiedTokenGate;
  readonly #store?: KeyValueStore;
  readonly #inMemoryWindows = new InMemoryRateLimitWindows();
  readonly #toolLimits: ToolRateLimit[];
  /** Maps each call that holds a slot of the unverified-token gate to the daily quota that it has consumed. */
  readonly #unverifiedCalls = new Map<CallContext, number>();

  /**
   * Per-minute limits are counted in `store` only if replicas share it, and otherwise in memory.
   * The daily quota is always counted in `store`, because it must survive a restart.
   */
  constructor(settings: AccessLimits, unverifiedTokenGate: UnverifiedTokenGate, store?: KeyValueStore) {
    this.#settings = settings;
    this.#unverifiedTokenGate = unverifiedTokenGate;
    this.#store = store;
    const { toolCallsPerMinute = {} } = settings;
    this.#toolLimits =
      typeof toolCallsPerMinute === "number"
        ? [{ matchesTool: () => true, limit: toolCallsPerMinute }]
        : Object.entries(toolCallsPerMinute).map(([pattern, limit]) => ({
            pattern,
            matchesTool: createRestrictionMatcher([pattern]),
            limit,
          }));
  }

  /** Counts one tool call or chat request against the per-minute limits of `caller`. Rejects with a 429 at a limit. */
  async consumeCallQuota(caller: Caller, toolName: string): Promise<void> {
    const limits = this.#getCallLimits(caller, toolName);
    const exceededLimit = this.#store?.isShared
      ? await this.#store.consumeQuota(limits)
      : this.#inMemoryWindows.consumeQuota(limits, caller.isTokenVerified);
    assertWithinLimits(limits, exceededLimit);
  }

  /**
   * Admits `call`: attaches the daily quota to it, counts it against the per-minute limits, and waits for a gate slot
   * if its token is unverified. Call `release` after the returned promise has settled, whether or not it rejected.
   */
  async acquire(call: CallContext, toolName: string): Promise<void> {
    if (this.#settings.requestsPerDay) call.consumeRequestQuota = () => this.#consumeDailyQuota(call);
    await this.consumeCallQuota(call.caller, toolName);
    if (call.caller.isTokenVerified) return;
    await this.#unverifiedTokenGate.acquire();
    this.#unverifiedCalls.set(call, 0);
  }

  /**
   * Frees the gate slot of `call`, if it holds one, and marks its token as verified or unverified according to the
   * API's responses. It is safe to call when `acquire` rejected or was never called.
   */
  release(call: CallContext): void {
    const { caller, requests } = call;
    const account = caller.accounts[0] as string;
    if (caller.isTokenVerified) {
      if (getLastStatus(requests) === 401) this.#unverifiedTokenGate.markUnverified(account);
      return;
    }
    const consumedCount = this.#unverifiedCalls.get(call);
    if (consumedCount === undefined) return;
    this.#unverifiedCalls.delete(call);
    this.#unverifiedTokenGate.release();
    if (requests.some(isSuccessfulRequest)) this.#unverifiedTokenGate.markVerified(account);
    else if (consumedCount > 0) {
      // Without a refund, each invalid token would stay in the store for a day. If the refund fails, its window expires.
      this.#store?.refundQuota(this.#getDailyLimits(caller), consumedCount).catch(() => {});
    }
  }

  /**
   * Runs `lookup`, which requests the identity of `principal` from the API. Lookups have their own `callsPerMinute`
   * window, since each costs an API request and a caller can cause one by changing a tenant header.
   */
  async runIdentityLookup<Result>(
    principal: Pick<Caller, "accounts" | "isTokenVerified">,
    lookup: () => Promise<Result>,
  ): Promise<Result> {
    const account = principal.accounts[0] as string;
    const limits = [this.#createMinuteLimit("callsPerMinute", `identity:${account}`)];
    assertWithinLimits(limits, this.#inMemoryWindows.consumeQuota(limits, principal.isTokenVerified));
    if (principal.isTokenVerified) return lookup();
    await this.#unverifiedTokenGate.acquire();
    try {
      const result = await lookup();
      this.#unverifiedTokenGate.markVerified(account);
      return result;
    } finally {
      this.#unverifiedTokenGate.release();
    }
  }

  /**
   * Counts an event that has no caller, such as a client registration, under `key` in this process.
   * Returns the exceeded limit if there have already been `maxPerMinute` of them.
   */
  throttleEvent(key: string, maxPerMinute: number): LimitExceeded | undefined {
    return this.#inMemoryWindows.consumeQuota([{ key, limit: maxPerMinute, durationMs: MINUTE_MS }], true);
  }

  async #consumeDailyQuota(call: CallContext): Promise<void> {
    const limits = this.#getDailyLimits(call.caller);
    assertWithinLimits(limits, await this.#store?.consumeQuota(limits));
    const consumedCount = this.#unverifiedCalls.get(call);
    if (consumedCount !== undefined) this.#unverifiedCalls.set(call, consumedCount + 1);
  }

  #getCallLimits({ accounts, organization }: Caller, toolName: string): ConfiguredRateLimit[] {
    const limits = accounts.map((account) => this.#createMinuteLimit("callsPerMinute", account));
    if (organization !== undefined)
      limits.push(this.#createMinuteLimit("organizationCallsPerMinute", ORGANIZATION_KEY_PREFIX + organization));
    for (const { pattern = toolName, matchesTool, limit } of this.#toolLimits) {
      if (!matchesTool(toolName)) continue;
      for (const account of accounts) {
        const key = `${TOOL_KEY_PREFIX}${account}:${pattern}`;
        limits.push({ settingKey: "toolCallsPerMinute", key, limit, durationMs: MINUTE_MS });
      }
    }
    return limits;
  }

  #createMinuteLimit(settingKey: "callsPerMinute" | "organizationCallsPerMinute", key: string): ConfiguredRateLimit {
    return { settingKey, key, limit: this.#settings[settingKey], durationMs: MINUTE_MS };
  }

  #getDailyLimits({ accounts }: Caller): ConfiguredRateLimit[] {
    const limit = this.#settings.requestsPerDay as number;
    return accounts.map((account) => ({
      settingKey: "requestsPerDay",
      key: DAILY_KEY_PREFIX + account,
      limit,
      durationMs: DAY_MS,
    }));
  }
}

function assertWithinLimits(limits: ConfiguredRateLimit[], exceededLimit: LimitExceeded | undefined): void {
  if (!exceededLimit) return;
  const { settingKey, limit } = limits[exceededLimit.windowIndex] as ConfiguredRateLimit;
  const retryAfterSeconds = Math.max(1, Math.ceil(exceededLimit.retryAfterMs / 1000));
  const message = `The limit of ${limit} ${LIMIT_LABELS[settingKey]} is reached (limits.${settingKey}, 429). Try again in ${retryAfterSeconds} s.`;
  throw new CallError("rateLimited", message, { status: 429, retryAfterSeconds });
}
