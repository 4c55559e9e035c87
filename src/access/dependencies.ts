import type { MemoryPool } from "../core/memory-budget.ts";
import type { ApiClient } from "../proxy/api-client.ts";
import type { Settings } from "../settings/settings.ts";
import type { TelemetryRecorder } from "../telemetry/recorder.ts";

/** The dependencies that the service passes to access control. */
export interface AccessDependencies {
  settings: Settings;
  recorder: TelemetryRecorder;
  /** Returns the client of the API that callers sign in to, which also serves `identity.path`. */
  getApiClient(): ApiClient;
  memoryPool: MemoryPool;
}
