import { getErrorMessage, SetupError } from "../../core/errors.ts";
import { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { isSuccessfulRequest } from "../../core/tool.ts";
import { MIB } from "../../core/units.ts";
import type { Settings } from "../../settings/settings.ts";
import type { CallEvent } from "../call-event.ts";
import { formatAuditEntry } from "./entry.ts";
import { RotatingFile } from "./rotating-file.ts";

const DAY_MS = 86_400_000;
/** The number of days in which an exhausted quota is fully restored. */
const QUOTA_REFILL_DAYS = 10;

export function getOverflowPath(path: string): string {
  return `${path}.overflow`;
}

/**
 * Writes audit entries to `audit.path`.
 *
 * No rate limit bounds rejected requests, so anyone could generate enough entries to rotate the record of real reads
 * out of the log. Such entries therefore have a quota of `audit.maxMb`, of which a tenth is restored each day. Beyond
 * the quota, they go to an overflow file that is rotated separately.
 */
export class AuditLog {
  readonly #file: RotatingFile;
  readonly #overflowFile: RotatingFile;
  readonly #secretMatcher: SecretFieldMatcher;
  #lastRefillDay = 0;
  #remainingQuotaBytes: number;

  constructor({ audit: { path, maxMb, keep }, tools, profiles }: Settings) {
    this.#file = new RotatingFile(path, maxMb * MIB, keep);
    this.#overflowFile = new RotatingFile(getOverflowPath(path), maxMb * MIB, 1);
    this.#remainingQuotaBytes = maxMb * MIB;
    this.#secretMatcher = new SecretFieldMatcher(
      [tools, ...profiles.map(({ settings }) => settings.tools)].flatMap(({ mask }) => mask),
      tools.unmask,
    );
    try {
      this.#file.open();
    } catch (error) {
      throw new SetupError(
        "unwritableFile",
        `audit.path: cannot write the audit log: ${getErrorMessage(error)}. Set audit.path or VITRINE_STATE_DIR.`,
        { cause: error },
      );
    }
  }

  write(event: CallEvent, durationMs: number): void {
    const now = Date.now();
    const line = formatAuditEntry(event, durationMs, new Date(now).toISOString(), this.#secretMatcher);
    const isOverQuota = isUnthrottledEvent(event) && !this.#tryConsumeQuota(line, now);
    (isOverQuota ? this.#overflowFile : this.#file).append(line, now);
  }

  close(): void {
    this.#file.close();
    this.#overflowFile.close();
  }

  #tryConsumeQuota(line: string, now: number): boolean {
    const day = Math.floor(now / DAY_MS);
    const { maxBytes, canRotate } = this.#file;
    if (day > this.#lastRefillDay) {
      this.#remainingQuotaBytes = Math.min(
        maxBytes,
        this.#remainingQuotaBytes + ((day - this.#lastRefillDay) * maxBytes) / QUOTA_REFILL_DAYS,
      );
      this.#lastRefillDay = day;
    }
    // A pipe or a device is never rotated, so it needs no quota.
    if (this.#remainingQuotaBytes <= 0) return !canRotate;
    this.#remainingQuotaBytes -= Buffer.byteLength(line);
    return true;
  }
}

/** Returns whether a client can cause such events without being stopped by a rate limit. */
function isUnthrottledEvent({ caller, requests, result, transport, error }: CallEvent): boolean {
  if (transport === "oauth") return error !== undefined;
  return caller?.isTokenVerified ? requests.length === 0 && !result : !requests.some(isSuccessfulRequest);
}
