/** The composition root: constructs every long-lived object, and closes them. */
import { type AccessControl, createAccessControl } from "../access/access-control.ts";
import { Cancellation } from "../core/cancellation.ts";
import { memoize } from "../core/memoize.ts";
import type { MemoryPool } from "../core/memory-budget.ts";
import type { Settings } from "../settings/settings.ts";
import { SqlResources } from "../sql/resources.ts";
import { createTelemetryRecorder, type TelemetryRecorder } from "../telemetry/recorder.ts";
import type { Tracer } from "../telemetry/tracing/tracer.ts";
import { ProfileRegistry } from "./profiles/profile-registry.ts";

/** The objects that are created at start-up and shared by all transports. */
export interface Service {
  settings: Settings;
  profiles: ProfileRegistry;
  access: AccessControl;
  recorder: TelemetryRecorder;
  /** Set if `telemetry.otlpEndpoint` is. */
  tracer?: Tracer;
  memoryPool: MemoryPool;
  sqlResources: SqlResources;
  /** Cancelled by `close`, to stop background work. */
  shutdown: Cancellation;
  close(): Promise<void>;
}

/**
 * Opens a service for `settings`. After a reload, `previous` is the service that it replaces: the two share the
 * profiles and the SQL resources whose settings did not change.
 */
export async function openService(settings: Settings, previous?: Service): Promise<Service> {
  const { limits } = settings;
  const sqlResources = previous?.sqlResources.hasSettings(settings)
    ? previous.sqlResources
    : new SqlResources(settings);
  sqlResources.retain();
  const profiles = new ProfileRegistry(settings, sqlResources, previous?.profiles);
  let recorder: TelemetryRecorder | undefined;
  let tracer: Tracer | undefined;
  let access: AccessControl | undefined;
  const shutdown = new Cancellation();
  const close = memoize(async () => {
    shutdown.cancel();
    await Promise.all([profiles.close(), sqlResources.release()]);
    await access?.close();
    // The recorder closes last, because closing the others may record events.
    await Promise.all([recorder?.close(), tracer?.close()]);
  });
  try {
    const primaryApi = await profiles.open();
    recorder = createTelemetryRecorder(settings);
    // Reading `recorder.log` loads the logger, so it is not read until there is a message.
    sqlResources.logWarning = (message) => recorder?.log.warn(message);
    if (settings.telemetry.otlpEndpoint) tracer = await openTracer(settings.telemetry.otlpEndpoint, recorder);
    const memoryPool = { reservedBytes: 0, limitMb: limits.inFlightMb };
    access = await createAccessControl({ settings, recorder, getApiClient: () => primaryApi, memoryPool });
    access.grants?.addRevocationListener(({ id }) => sqlResources.evictGrant(id));
    access.grants?.addRevocationListener(async ({ id }) =>
      (await sqlResources.exportStores.openLinkStore()).deleteGrantExports(id),
    );
    profiles.logOpenFailures(recorder);
    return { settings, profiles, access, recorder, tracer, memoryPool, sqlResources, shutdown, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Imports OpenTelemetry. Its packages are optional, and `endpoint` may come from a variable that is set for other programs. */
function openTracer(endpoint: string, { log }: TelemetryRecorder): Promise<Tracer | undefined> {
  return import("../telemetry/tracing/tracer.ts").then(
    ({ createTracer }) => createTracer(endpoint, log),
    (error: unknown) =>
      void log.warn({ err: error }, "Tracing is off, because the optional @opentelemetry packages cannot be loaded"),
  );
}
