import { BACKGROUND_LOAD_METHOD, type CallEvent } from "./call-event.ts";

/** The upper bounds of the duration histogram, in seconds. */
export const DURATION_BUCKETS_SECONDS: readonly number[] = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];

const TRACKED_METHODS = new Set(["tools/call", "tools/list", "resources/read"]);

/**
 * The counters that `/metrics` exposes. They are plain numbers, so that counting is cheap and start-up does not load a
 * metrics library.
 */
export class Metrics {
  /** Call counts by tool, or by method if there is no tool, and then by outcome. Caller input is never a key. */
  readonly callCountsByTool = new Map<string, Map<string, number>>();
  /** Upstream request counts by HTTP status. Status 0 means that no response was received. */
  readonly apiRequestCountByStatus = new Map<number, number>();
  /**
   * One count per entry of `DURATION_BUCKETS_SECONDS`, and a final count for longer calls. Counts are not cumulative.
   */
  readonly durationBucketCounts: number[] = [...DURATION_BUCKETS_SECONDS.map(() => 0), 0];
  totalDurationSeconds = 0;
  totalResultBytes = 0;
  inFlightRequestCount = 0;
  shedRequestCount = 0;

  recordCall({ tool, isKnownTool, method, requests, result }: CallEvent, outcome: string, durationMs: number): void {
    for (const { status = 0 } of requests)
      this.apiRequestCountByStatus.set(status, (this.apiRequestCountByStatus.get(status) ?? 0) + 1);
    if (method === BACKGROUND_LOAD_METHOD) return;
    const toolLabel = isKnownTool && tool ? tool : TRACKED_METHODS.has(method) ? method : "other";
    let countByOutcome = this.callCountsByTool.get(toolLabel);
    if (!countByOutcome) {
      countByOutcome = new Map();
      this.callCountsByTool.set(toolLabel, countByOutcome);
    }
    countByOutcome.set(outcome, (countByOutcome.get(outcome) ?? 0) + 1);
    const seconds = durationMs / 1000;
    let bucketIndex = 0;
    while (seconds > (DURATION_BUCKETS_SECONDS[bucketIndex] ?? seconds)) bucketIndex++;
    this.durationBucketCounts[bucketIndex] = (this.durationBucketCounts[bucketIndex] as number) + 1;
    this.totalDurationSeconds += seconds;
    this.totalResultBytes += result?.bytes.length ?? 0;
  }
}
