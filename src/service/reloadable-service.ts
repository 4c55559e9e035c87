import { statSync } from "node:fs";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { findSettingsFile, loadSettings, type SettingsFlags } from "../settings/load.ts";
import type { Settings } from "../settings/settings.ts";
import { getDefaultStateDir } from "../settings/state-files.ts";
import { getPinsFilePath } from "../settings/tls-pins.ts";
import { openService, type Service } from "./service.ts";

const POLL_INTERVAL_MS = 500;
const PINS_FILE_PATH = getPinsFilePath(getDefaultStateDir());

interface ServiceInstance {
  service: Service;
  /** The number of in-flight tasks, plus 1 while this is the current instance. */
  referenceCount: number;
}

/**
 * A service that reloads when the settings file, `sql.instructions` or the certificate pins change. If the new settings
 * are invalid, the previous service stays in use.
 */
export class ReloadableService {
  /** Called when the tool list may have changed. */
  onChange?: () => void;
  readonly #pollTimer = setInterval(() => this.#poll(), POLL_INTERVAL_MS).unref();
  #currentInstance: ServiceInstance;
  #fileFingerprint: string;
  /** The `sql.instructions` files of the settings that were read last. */
  #instructionsPaths: string[];
  #readinessKey: string;
  #pendingReload?: Promise<void>;
  #hasCheckedThisTick = false;

  private constructor(
    readonly flags: SettingsFlags,
    fileFingerprint: string,
    service: Service,
  ) {
    this.#currentInstance = { service, referenceCount: 1 };
    this.#fileFingerprint = fileFingerprint;
    this.#instructionsPaths = getInstructionsPaths(service.settings);
    this.#readinessKey = getReadinessKey(service);
  }

  static async open(initialFlags: SettingsFlags): Promise<ReloadableService> {
    const flags = { ...initialFlags, config: findSettingsFile(initialFlags) };
    const settingsFingerprint = getWatchedFilesFingerprint(flags, []);
    const settings = await loadSettings(flags);
    const fileFingerprint = [settingsFingerprint, ...getInstructionsPaths(settings).map(getFileFingerprint)].join();
    return new ReloadableService(flags, fileFingerprint, await openService(settings));
  }

  /**
   * Runs `task` with the current service. A task that starts after a file was saved gets the new settings, and an
   * in-flight task keeps the service that it started with.
   */
  async withService<Result>(task: (service: Service) => Promise<Result>): Promise<Result> {
    // Check the files at most once per event loop iteration.
    if (!this.#hasCheckedThisTick) {
      this.#hasCheckedThisTick = true;
      setImmediate(() => (this.#hasCheckedThisTick = false));
      this.#checkForChanges();
    }
    if (this.#pendingReload) await this.#pendingReload;
    const instance = this.#currentInstance;
    instance.referenceCount++;
    try {
      return await task(instance.service);
    } finally {
      void releaseInstance(instance);
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#pollTimer);
    await this.#pendingReload;
    await this.#currentInstance.service.close();
  }

  #poll(): void {
    this.#checkForChanges();
    const readinessKey = getReadinessKey(this.#currentInstance.service);
    if (readinessKey !== this.#readinessKey) this.onChange?.();
    this.#readinessKey = readinessKey;
  }

  #checkForChanges(): void {
    if (
      this.#pendingReload ||
      getWatchedFilesFingerprint(this.flags, this.#instructionsPaths) === this.#fileFingerprint
    )
      return;
    this.#pendingReload = this.#reload().finally(() => {
      this.#pendingReload = undefined;
    });
  }

  /** Replaces the current instance, and repeats if the files changed again during the reload. */
  async #reload(): Promise<void> {
    let fileFingerprint = getWatchedFilesFingerprint(this.flags, this.#instructionsPaths);
    while (fileFingerprint !== this.#fileFingerprint) {
      this.#fileFingerprint = fileFingerprint;
      await this.#replaceInstance();
      fileFingerprint = getWatchedFilesFingerprint(this.flags, this.#instructionsPaths);
    }
  }

  async #replaceInstance(): Promise<void> {
    const previousInstance = this.#currentInstance;
    try {
      const settings = await loadSettings(this.flags);
      this.#instructionsPaths = getInstructionsPaths(settings);
      const service = await openReplacementService(previousInstance.service, settings);
      this.#currentInstance = { service, referenceCount: 1 };
      this.#readinessKey = getReadinessKey(service);
      service.recorder.log.info("The settings were reloaded.");
      void releaseInstance(previousInstance);
      this.onChange?.();
    } catch (error) {
      previousInstance.service.recorder.log.error(
        `The settings were not reloaded, so the previous settings still apply. ${getErrorMessage(error)}`,
      );
    }
  }
}

/** Opens a service with `settings`. Throws if a profile that is open in `previous` now fails to open. */
async function openReplacementService(previous: Service, settings: Settings): Promise<Service> {
  const service = await openService(settings, previous);
  const wasOpen = (name: string): boolean =>
    previous.profiles.all.some((profile) => profile.name === name && profile.api);
  const failedProfile = service.profiles.all.find(({ name, openError }) => openError && wasOpen(name));
  if (!failedProfile) return service;
  await service.close();
  const { name, openError } = failedProfile;
  throw new SetupError("invalidProfile", `profiles.${name}: ${getErrorMessage(openError)}`, { cause: openError });
}

async function releaseInstance(instance: ServiceInstance): Promise<void> {
  if (--instance.referenceCount > 0) return;
  const { service } = instance;
  await service
    .close()
    .catch((error: unknown) => service.recorder.log.warn({ err: error }, "Closing the previous service failed"));
}

/** Encodes which profiles are open. A slow or unreachable profile may open later, which changes the tool list. */
function getReadinessKey({ profiles }: Service): string {
  return profiles.all.map(({ api }) => api !== undefined).join();
}

/**
 * Combines the inode, size and change time of the watched files. They are polled because editors save in several ways,
 * and a file watcher misses some of them.
 */
function getWatchedFilesFingerprint({ config }: SettingsFlags, instructionsPaths: string[]): string {
  return [config, PINS_FILE_PATH, ...instructionsPaths].map(getFileFingerprint).join();
}

function getInstructionsPaths(settings: Settings): string[] {
  const allSettings = [settings, ...settings.profiles.map((profile) => profile.settings)];
  return [...new Set(allSettings.flatMap(({ instructionsPath }) => instructionsPath ?? []))];
}

function getFileFingerprint(path: string | undefined): string {
  try {
    const stats = path === undefined ? undefined : statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() ? `${stats.ino}:${stats.size}:${stats.ctimeMs}` : "";
  } catch {
    return "unreadable";
  }
}
