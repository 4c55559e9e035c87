/** Starting a SQL worker costs half a second, so the servers of one test process share a pool by default. */
import { afterAll, beforeAll } from "vitest";
import { resolveSettings } from "../../src/settings/settings.ts";
import { SqlResources } from "../../src/sql/resources.ts";

let sharedResources;
let isSharingEnabled = true;

/** Makes `service` use the shared pool and cache, unless its SQL limits differ from the defaults. */
export function shareSqlWorkers(service) {
  if (!isSharingEnabled) return;
  sharedResources ??= new SqlResources(resolveSettings({})).retain();
  const resources = sharedResources;
  if (!resources.hasLimits(service.settings.limits)) return;
  const { sqlResources } = service;
  const [loadOwn, evictOwnCaller] = [sqlResources.load.bind(sqlResources), sqlResources.evictCaller.bind(sqlResources)];
  // Load jobs end with their server, and keep their checkpoints in its state directory.
  sqlResources.load = async () => ({ ...(await resources.load()), loadJobs: (await loadOwn()).loadJobs });
  sqlResources.evictCaller = (identityKey) => {
    evictOwnCaller(identityKey);
    resources.evictCaller(identityKey);
  };
}

/** Gives each server of the calling test file its own workers, for tests that observe worker processes. */
export function useDedicatedSqlWorkers() {
  beforeAll(async () => {
    isSharingEnabled = false;
    await sharedResources?.release();
    sharedResources = undefined;
  });
  afterAll(() => {
    isSharingEnabled = true;
  });
}
