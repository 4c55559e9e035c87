import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { ProgressCallback } from "../../core/tool.ts";

const MIN_NOTIFICATION_INTERVAL_MS = 100;

interface McpProgressNotifier {
  reportProgress: ProgressCallback;
  /** Drops all later reports. Work that several calls share can still report after this call's response. */
  stop(): void;
}

/**
 * Converts progress reports to `notifications/progress` messages for `progressToken`. MCP requires that they
 * increase, are rate-limited and stop with the response, so a report that would break one of these rules is dropped.
 */
export function createMcpProgressNotifier(
  sendNotification: (notification: string) => void,
  progressToken: unknown,
): McpProgressNotifier {
  let lastProgress = -1;
  let nextAllowedAt = 0;
  return {
    reportProgress(progress, total, message) {
      if (progress <= lastProgress || performance.now() < nextAllowedAt) return;
      lastProgress = progress;
      nextAllowedAt = performance.now() + MIN_NOTIFICATION_INTERVAL_MS;
      const params = { progressToken, progress, total, message };
      sendNotification(stringifyLosslessJson({ jsonrpc: "2.0", method: "notifications/progress", params }));
    },
    stop() {
      nextAllowedAt = Number.POSITIVE_INFINITY;
    },
  };
}
