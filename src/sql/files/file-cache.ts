import { LRUCache } from "lru-cache";
import { Semaphore } from "../../core/semaphore.ts";
import { SingleFlight } from "../../core/single-flight.ts";
import { MIB } from "../../core/units.ts";
import type { Settings } from "../../settings/settings.ts";
import { createSnapshotId } from "../load/snapshot.ts";
import { type FileState, readFileBytes } from "./directory.ts";
import { isWorkbookName } from "./file-names.ts";
import type { ParsedSheet } from "./parser/parse-file.ts";
import { parseFileInProcess } from "./parser-process.ts";

export interface LoadedSheet extends ParsedSheet {
  /** Identifies these rows to a worker, which keeps the table that it built from them. */
  snapshotId: number;
}

interface CacheEntry {
  version: string;
  sheets: LoadedSheet[];
}

/** A CSV file of up to this size is parsed in less time than a process takes to start. */
const MAX_INLINE_BYTES = 64 * 1024;
const MAX_EXPANSION_FACTOR = 4;
const SHEET_OVERHEAD_BYTES = 16 * 1024;

/** Parses each version of a file once. The rows are the same for every caller, so it does not authorize. */
export class FileTableCache {
  readonly #entriesByKey: LRUCache<string, CacheEntry>;
  readonly #pendingLoads = new SingleFlight<LoadedSheet[]>();
  readonly #parserSlots: Semaphore;
  readonly #shutdown = new AbortController();

  constructor({ sqlCacheMb, sqlConcurrency }: Pick<Settings["limits"], "sqlCacheMb" | "sqlConcurrency">) {
    this.#entriesByKey = new LRUCache({ maxSize: sqlCacheMb * MIB, sizeCalculation: measureEntryBytes });
    this.#parserSlots = new Semaphore(sqlConcurrency);
  }

  /** Returns the sheets of the file in `state`, as `settings` read and mask them. */
  async loadSheets(state: FileState, { sql, tools, limits }: Settings): Promise<LoadedSheet[]> {
    const { fileName, realPath, version } = state;
    const options = {
      fileName,
      fileSettings: sql.fileSettings ?? {},
      mask: tools.mask,
      unmask: tools.unmask,
      maxExpandedBytes: limits.sqlFileMb * MAX_EXPANSION_FACTOR * MIB,
    };
    const key = JSON.stringify([realPath, options]);
    const entry = this.#entriesByKey.get(key);
    if (entry?.version === version) return entry.sheets;
    const loadFile = async (): Promise<LoadedSheet[]> => {
      const request = { ...options, bytes: await readFileBytes(state, limits.sqlFileMb) };
      const parsedSheets =
        request.bytes.length <= MAX_INLINE_BYTES && !isWorkbookName(fileName)
          ? await (await import("./parser/parse-file.ts")).parseFile(request)
          : await parseFileInProcess(request, limits, this.#shutdown.signal);
      const sheets = parsedSheets.map((sheet) => ({ ...sheet, snapshotId: createSnapshotId() }));
      this.#entriesByKey.set(key, { version, sheets });
      return sheets;
    };
    return this.#pendingLoads.run(() => this.#parserSlots.run(loadFile), key + version);
  }

  /** Kills the parser processes, and frees the rows. */
  close(): void {
    this.#shutdown.abort();
    this.#entriesByKey.clear();
  }
}

function measureEntryBytes({ sheets }: CacheEntry): number {
  const chunks = sheets.flatMap(({ table }) => table?.chunks ?? []);
  return chunks.reduce((sum, { bytes }) => sum + bytes.length, sheets.length * SHEET_OVERHEAD_BYTES);
}
