import { setTimeout as sleep } from "node:timers/promises";
import type { BlobId, CallerBlobs } from "../../../storage/blobs/caller-blobs.ts";
import type { LoadSchedule } from "./schedule.ts";

export type ScheduleBlobs = Pick<CallerBlobs, "readJson" | "writeJson" | "tryLock">;

interface StoredSchedule {
  schedule: LoadSchedule;
  /** Increases with each change, so that a failed write cannot revert this process to an older schedule. */
  revision: number;
}

/** The key contains the version of the stored format. */
const SCHEDULE_BLOB_ID: BlobId = { kind: "schedule", key: "1" };
const LOCK_RETRY_MS = 10;
const MAX_LOCK_ATTEMPTS = 20;

/** A `LoadSchedule` that processes share through the blob store. If the store fails, each follows its own copy. */
export class SharedSchedule {
  #stored: StoredSchedule = { schedule: { pausedUntil: 0 }, revision: 0 };

  constructor(readonly blobs: Promise<ScheduleBlobs>) {}

  /** The schedule as of the last `refresh` or `update`. */
  get current(): LoadSchedule {
    return this.#stored.schedule;
  }

  async refresh(): Promise<void> {
    const stored = await (await this.blobs).readJson<StoredSchedule>(SCHEDULE_BLOB_ID);
    if (stored && stored.revision >= this.#stored.revision) this.#stored = stored;
  }

  /** Applies `change` to the latest schedule under a lock, and stores the result. Calls must not overlap. */
  async update<Result>(change: (schedule: LoadSchedule) => Result): Promise<Result> {
    const blobs = await this.blobs;
    let releaseLock = await blobs.tryLock(SCHEDULE_BLOB_ID);
    // The holder may have been killed. Without the lock, an update can be lost, which at worst causes a 429.
    for (let attemptCount = 1; !releaseLock && attemptCount < MAX_LOCK_ATTEMPTS; attemptCount++) {
      await sleep(LOCK_RETRY_MS);
      releaseLock = await blobs.tryLock(SCHEDULE_BLOB_ID);
    }
    try {
      await this.refresh();
      const previousJson = JSON.stringify(this.current);
      const result = change(this.current);
      if (JSON.stringify(this.current) !== previousJson) {
        this.#stored.revision++;
        await blobs.writeJson(SCHEDULE_BLOB_ID, this.#stored);
      }
      return result;
    } finally {
      await releaseLock?.();
    }
  }
}
