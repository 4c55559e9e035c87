import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import { MIB } from "../../../core/units.ts";
import type { HttpResponse } from "../../../proxy/http/send.ts";
import type { BlobId, CallerBlobs } from "../../../storage/blobs/caller-blobs.ts";
import { decodeSegment, decodeSegmentIndex, encodeSegment, type RecordedResponse } from "./segment.ts";

interface LogManifest {
  id: string;
  /** `startedAt` and `savedAt` are `Date.now()` values. */
  startedAt: number;
  savedAt: number;
  /** The time between `startedAt` and `savedAt` during which no load was running. */
  idleMs: number;
  segmentCount: number;
}

/** Part of the stored format, as are `LogManifest` and the segments. */
const FORMAT_VERSION = 2;
const BLOB_KIND = "checkpoint";
const TARGET_SEGMENT_BYTES = 4 * MIB;
const SAVE_INTERVAL_MS = 1000;
/** A load that receives over a segment's bytes a second is saved less often, so that a short one pays nothing. */
const FAST_LOAD_SAVE_INTERVAL_MS = 10_000;

/** The bytes that all logs of this process hold in memory. */
let totalUnsavedBytes = 0;

/** An append-only log of API responses in the blob store. Responses are saved in batches. */
export class ResponseLog {
  readonly #blobs: CallerBlobs;
  readonly #key: string;
  readonly #maxUnsavedBytes: number;
  /** The responses that an earlier load saved, in order of arrival. */
  readonly #segmentIndexesByRequestKey = new Map<string, number>();
  readonly #decodedSegments = new LRUCache<number, Promise<Map<string, HttpResponse> | undefined>>({ max: 3 });
  #manifest: LogManifest = { id: randomUUID(), startedAt: Date.now(), savedAt: 0, idleMs: 0, segmentCount: 0 };
  #unsavedResponses: RecordedResponse[] = [];
  #unsavedBytes = 0;
  #saveTimer?: NodeJS.Timeout;
  #pendingSave: Promise<void> = Promise.resolve();

  /** Creates an empty log under `key`. It saves at once while all logs together hold over `maxUnsavedBytes`. */
  constructor(blobs: CallerBlobs, key: string, maxUnsavedBytes: number) {
    this.#blobs = blobs;
    this.#key = `${FORMAT_VERSION}\n${key}`;
    this.#maxUnsavedBytes = maxUnsavedBytes;
  }

  get manifest(): Readonly<LogManifest> {
    return this.#manifest;
  }

  /**
   * Continues the log that is stored under this key, if there is one, and counts the time since its last save as idle.
   * Returns the keys of its requests.
   */
  async restore(): Promise<string[]> {
    const stored = await this.#blobs.readJson<LogManifest>(this.#getBlobId());
    const now = Date.now();
    if (stored) this.#manifest = { ...stored, savedAt: now, idleMs: stored.idleMs + Math.abs(now - stored.savedAt) };
    for (let segmentIndex = 0; segmentIndex < this.#manifest.segmentCount; segmentIndex++) {
      const segment = await this.#blobs.read(this.#getBlobId(segmentIndex));
      for (const { requestKey } of segment ? decodeSegmentIndex(segment) : [])
        this.#segmentIndexesByRequestKey.set(requestKey, segmentIndex);
    }
    return [...this.#segmentIndexesByRequestKey.keys()];
  }

  /** Returns a copy of the restored response to `requestKey`, unless the store has evicted it. */
  async read(requestKey: string): Promise<HttpResponse | undefined> {
    const segmentIndex = this.#segmentIndexesByRequestKey.get(requestKey);
    if (segmentIndex === undefined) return undefined;
    const responses =
      this.#decodedSegments.get(segmentIndex) ??
      this.#blobs.read(this.#getBlobId(segmentIndex)).then((segment) => segment && decodeSegment(segment));
    this.#decodedSegments.set(segmentIndex, responses);
    const response = (await responses)?.get(requestKey);
    return response && { ...response, body: Buffer.from(response.body) };
  }

  async append(requestKey: string, response: HttpResponse): Promise<void> {
    this.#unsavedResponses.push({ requestKey, response });
    this.#unsavedBytes += response.body.length;
    totalUnsavedBytes += response.body.length;
    if (totalUnsavedBytes > this.#maxUnsavedBytes) return this.save();
    this.#saveTimer ??= setTimeout(() => {
      if (this.#unsavedBytes < TARGET_SEGMENT_BYTES) void this.save();
      else this.#saveTimer = setTimeout(() => void this.save(), FAST_LOAD_SAVE_INTERVAL_MS).unref();
    }, SAVE_INTERVAL_MS).unref();
  }

  /** Writes the appended responses. It never rejects: a response that is not saved is requested again. */
  save(): Promise<void> {
    const responses = this.#takeUnsavedResponses();
    const writeResponses = async (): Promise<void> => {
      let batch: RecordedResponse[] = [];
      let batchBytes = 0;
      for (const recorded of responses) {
        batch.push(recorded);
        batchBytes += recorded.response.body.length;
        if (batchBytes < TARGET_SEGMENT_BYTES && recorded !== responses.at(-1)) continue;
        await this.#blobs.write(this.#getBlobId(this.#manifest.segmentCount++), await encodeSegment(batch));
        [batch, batchBytes] = [[], 0];
      }
      this.#manifest.savedAt = Date.now();
      await this.#blobs.writeJson(this.#getBlobId(), this.#manifest);
    };
    if (responses.length > 0) this.#pendingSave = this.#pendingSave.then(writeResponses).catch(() => {});
    return this.#pendingSave;
  }

  /** Deletes the log from memory and from the store. */
  async delete(): Promise<void> {
    this.#takeUnsavedResponses();
    await this.#pendingSave;
    const { segmentCount } = this.#manifest;
    if (segmentCount > 0) await this.#blobs.delete(this.#getBlobId());
    for (let index = 0; index < segmentCount; index++) await this.#blobs.delete(this.#getBlobId(index));
  }

  #takeUnsavedResponses(): RecordedResponse[] {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    totalUnsavedBytes -= this.#unsavedBytes;
    this.#unsavedBytes = 0;
    return this.#unsavedResponses.splice(0);
  }

  /** Returns the id of the segment at `segmentIndex`, or without one that of the manifest. */
  #getBlobId(segmentIndex?: number): BlobId {
    const suffix = segmentIndex === undefined ? "" : `\n${this.#manifest.id}\n${segmentIndex}`;
    return { kind: BLOB_KIND, key: this.#key + suffix };
  }
}
