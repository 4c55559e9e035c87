import type { IncomingHttpHeaders } from "node:http";
import { parseRateLimitHeaders } from "../../../proxy/http/rate-limit-headers.ts";
import { consumeWindowSlot, estimateWaitMs, getNextSendTime, type QuotaWindow } from "./quota-window.ts";

interface ReportedWindow extends QuotaWindow {
  limit: number;
  /** The longest time until a reset that has been reported. */
  windowMs: number;
  /** The previous window has ended, and no response has described this one yet. */
  isAssumed?: boolean;
}

/** A longer window is treated as a daily quota: a load is checked against it, and does not wait for it. */
const MAX_PACED_WINDOW_MS = 3_660_000;
const DAILY_QUOTA_TTL_MS = 3_600_000;
const ASSUMED_WINDOW_MS = 1000;
const RESERVE_RATIO = 1 / 10;
const MAX_WINDOWS = 8;

/** The rate limits that an API reports in its response headers. They count the requests of all processes. */
export class ReportedLimits {
  readonly #windowsByName = new Map<string, ReportedWindow>();
  #dailyQuota?: { remainingCount: number; expiresAt: number };

  /** Whether a reported limit is used up, which explains a 429. */
  get isExhausted(): boolean {
    return [...this.#windowsByName.values()].some(({ remainingCount }) => remainingCount <= 0);
  }

  getRemainingDailyCount(now: number): number | undefined {
    return this.#dailyQuota && now < this.#dailyQuota.expiresAt ? this.#dailyQuota.remainingCount : undefined;
  }

  /** Updates the limits from `headers`. They may not count the `inFlightCount` other requests that are unanswered. */
  update(headers: IncomingHttpHeaders, inFlightCount: number, now: number): void {
    const dailyCounts: number[] = [];
    for (const { name, remainingCount, limit, resetMs, windowMs } of parseRateLimitHeaders(headers, now)) {
      const previous = this.#windowsByName.get(name);
      const durationMs = Math.max(windowMs ?? 0, resetMs ?? 0);
      if (durationMs > MAX_PACED_WINDOW_MS) dailyCounts.push(remainingCount);
      if (durationMs > MAX_PACED_WINDOW_MS || (resetMs ?? windowMs) === undefined) continue;
      if (!previous && this.#windowsByName.size === MAX_WINDOWS) continue;
      const knownLimit = limit || Math.max(previous?.limit ?? 0, remainingCount + 1);
      const isSameWindow = previous && !previous.isAssumed && now < previous.endsAt;
      this.#windowsByName.set(name, {
        endsAt: resetMs !== undefined ? now + resetMs : isSameWindow ? previous.endsAt : now + durationMs,
        remainingCount: remainingCount - inFlightCount,
        reserveCount: Math.ceil(knownLimit * RESERVE_RATIO),
        lastSentAt: now,
        limit: knownLimit,
        windowMs: Math.max(durationMs, previous?.windowMs ?? 0),
      });
    }
    if (dailyCounts.length > 0)
      this.#dailyQuota = { remainingCount: Math.min(...dailyCounts), expiresAt: now + DAILY_QUOTA_TTL_MS };
  }

  /** Returns when all limits allow the next request. */
  getNextSendTime(now: number): number {
    let sendTime = 0;
    for (const [name, window] of this.#windowsByName) {
      if (now >= window.endsAt && window.isAssumed) this.#windowsByName.delete(name);
      else if (now >= window.endsAt)
        Object.assign(window, { endsAt: now + ASSUMED_WINDOW_MS, remainingCount: window.limit, isAssumed: true });
      else sendTime = Math.max(sendTime, getNextSendTime(window));
    }
    return sendTime;
  }

  consumeSlot(now: number): void {
    for (const window of this.#windowsByName.values()) consumeWindowSlot(window, now);
  }

  estimateWaitMs(requestCount: number, now: number): number {
    const windows = [...this.#windowsByName.values()];
    return Math.max(0, ...windows.map((window) => estimateWaitMs(window, window, requestCount, now)));
  }
}
