import type { BackgroundScope } from "../core/background-load.ts";
import { BACKGROUND_LOAD_METHOD, type CallEvent } from "../telemetry/call-event.ts";
import type { Service } from "./service.ts";

/** Creates the scope of the work that the call of `event` leaves running. That work is audited under the same call. */
export function createBackgroundScope({ memoryPool, shutdown, recorder }: Service, event: CallEvent): BackgroundScope {
  return {
    memoryPool,
    shutdown,
    recordLoadId(loadId) {
      event.loadIds = [...(event.loadIds ?? []), loadId];
    },
    recordRequests(loadId, requests, error) {
      const method = BACKGROUND_LOAD_METHOD;
      recorder.record({ ...event, method, loadIds: [loadId], requests, result: undefined, error });
    },
  };
}
