import type { CallContext } from "../../core/tool.ts";
import type { Settings } from "../../settings/settings.ts";

/** Enough for the million rows of `limits.sqlRows` at ten a page, with verification. */
const DEFAULT_LOAD_REQUEST_LIMIT = 110_000;
const DEFAULT_LOAD_TIMEOUT_MS = 24 * 60 * 60_000;

/**
 * Sets the request budget and the deadline of the job `context`, which `waiter` has started. A limit that the operator
 * set in `settings` applies as to `waiter` itself. The defaults for a call are too low for a load.
 */
export function applyLoadLimits(context: CallContext, waiter: CallContext, { configuredLimits }: Settings): void {
  context.requestBudget = {
    limit: configuredLimits.requestsPerCall ?? DEFAULT_LOAD_REQUEST_LIMIT,
    spentCount: (waiter.requestBudget?.spentCount ?? 0) + waiter.requests.length,
  };
  if (configuredLimits.loadTimeoutMs === undefined) context.deadline = performance.now() + DEFAULT_LOAD_TIMEOUT_MS;
}
