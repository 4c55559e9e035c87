import { hash } from "node:crypto";
import type { Caller } from "../../core/caller.ts";
import { CallError, getErrorMessage, SetupError } from "../../core/errors.ts";
import { SingleFlight } from "../../core/single-flight.ts";
import type { ProfileSettings, Settings } from "../../settings/settings.ts";
import type { SqlResources } from "../../sql/resources.ts";
import { type ApiInstance, openApiInstance } from "../api-instance.ts";

const OPEN_RETRY_DELAY_MS = 1000;

/** One API or company. Each profile opens, or fails to open, independently of the others. */
export class Profile {
  readonly name: string;
  /** Replaces the opening `{` of list and SQL results, to add their `profile` field. */
  readonly resultPrefix: Buffer;
  api?: ApiInstance;
  /** The error of the most recent failed attempt to open the profile. */
  openError?: Error;
  readonly #identity: string;
  readonly #sqlResources: SqlResources;
  readonly #opening = new SingleFlight<ApiInstance>();
  #failedAt = Number.NEGATIVE_INFINITY;
  #referenceCount = 0;

  /**
   * `isDefault` marks the implicit profile of settings without `profiles`. It serves every caller, and results do not
   * name it.
   */
  constructor(
    readonly config: ProfileSettings,
    sqlResources: SqlResources,
    readonly isDefault: boolean,
  ) {
    this.#sqlResources = sqlResources;
    this.name = config.name;
    this.resultPrefix = Buffer.from(`{"profile":${JSON.stringify(config.name)},`);
    // Cache keys include the login, because two companies may share a URL, and a reload may assign a profile name to
    // another company.
    const { basic, clientCredentials, serviceLayer } = config.settings.upstream.auth ?? {};
    const loginIdentity = [
      basic?.username,
      clientCredentials?.clientId,
      serviceLayer?.companyDB,
      serviceLayer?.username,
    ];
    this.#identity = JSON.stringify([config.name, loginIdentity]);
  }

  /**
   * Opens the profile unless it is open. Within `OPEN_RETRY_DELAY_MS` of a failure, it rejects with that same error.
   */
  open(): Promise<ApiInstance> {
    if (this.api) return Promise.resolve(this.api);
    if (performance.now() - this.#failedAt < OPEN_RETRY_DELAY_MS) return Promise.reject(this.openError);
    return this.#opening.run(() => this.#attemptOpen());
  }

  /**
   * Returns whether `caller` may use this profile. A remote caller needs one of its `roles`. If the profile has no
   * stored credential, the caller's own token must also belong to the profile's origin.
   */
  isAccessibleTo(caller: Caller): boolean {
    if (this.isDefault || caller.isLocal) return true;
    const { roles, isPrimaryOrigin, settings } = this.config;
    const hasUsableCredential = settings.upstream.auth !== undefined || isPrimaryOrigin || !caller.credential;
    return hasUsableCredential && roles.some((role) => caller.roles?.includes(role));
  }

  /**
   * Returns `caller` with a profile-specific `identityKey`, and only the headers that this profile forwards. The
   * caller's own credential is kept only for the primary origin, which it was issued for.
   */
  scopeCaller(caller: Caller): Caller {
    const { auth, forwardHeaders } = this.config.settings.upstream;
    return {
      ...caller,
      identityKey: hash("sha256", caller.identityKey + this.#identity, "base64url"),
      credential: this.config.isPrimaryOrigin && !auth ? caller.credential : undefined,
      tenantHeaders: Object.fromEntries(
        Object.entries(caller.tenantHeaders).filter(([name]) => forwardHeaders.includes(name)),
      ),
    };
  }

  /**
   * Explains why the profile is not open. Only a local caller sees `openError`, which may name the operator's files and
   * environment variables.
   */
  getUnavailableReason(caller: Caller): string {
    if (!this.openError) return "The profile is still opening. Retry shortly.";
    return caller.isLocal ? getErrorMessage(this.openError) : 'The operator can see the cause with "vitrine check".';
  }

  createUnavailableError(caller: Caller): CallError {
    const message = `The profile "${this.name}" cannot be opened (502). ${this.getUnavailableReason(caller)}`;
    return new CallError("profileUnavailable", message, { status: 502 }, { cause: this.openError });
  }

  /**
   * Adds a reference. After a reload, the old and new services share each unchanged profile, with its session and
   * cached tables.
   */
  retain(): this {
    this.#referenceCount++;
    return this;
  }

  async release(): Promise<void> {
    if (--this.#referenceCount === 0) await this.api?.close();
  }

  async #attemptOpen(): Promise<ApiInstance> {
    const { settings, loadError } = this.config;
    try {
      if (loadError !== undefined) throw new SetupError("invalidProfile", loadError);
      // The `profile` field that is added to results counts against `limits.resultChars`.
      const profileFieldLength = this.isDefault ? 0 : this.resultPrefix.toString().length - "{".length;
      const resultChars = settings.limits.resultChars - profileFieldLength;
      const api = await openApiInstance(
        { ...settings, limits: { ...settings.limits, resultChars } },
        this.#sqlResources,
      );
      // The last reference may have been released while the profile was opening.
      if (this.#referenceCount === 0) await api.close();
      this.api = api;
      this.openError = undefined;
      return api;
    } catch (error) {
      this.openError = error as Error;
      this.#failedAt = performance.now();
      throw error;
    }
  }
}

export function createDefaultProfileSettings(settings: Settings): ProfileSettings {
  return { name: "default", roles: [], isPrimaryOrigin: true, settings };
}
