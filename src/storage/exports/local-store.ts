/** Holds the exports of a local caller as plain files, each in its own directory that only that user can read. */
import { randomBytes } from "node:crypto";
import { appendFile, mkdir, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ExportWriter } from "../../core/export.ts";
import { createDiskBackend, ignoreMissingFile } from "../blobs/disk-backend.ts";
import {
  EXPORT_LIFETIME_MS,
  type ExportInventory,
  ExportLedger,
  type ExportLimits,
  type StoredExport,
} from "./ledger.ts";

/** Matches the directories that this module creates. No other entry is listed, and so none is deleted. */
const EXPORT_ID_PATTERN = /^[\da-f]{32}$/;

export class LocalExportStore implements ExportInventory {
  readonly ledger: ExportLedger;

  constructor(
    readonly directory: string,
    limits: ExportLimits,
    logFailure: (error: unknown) => void,
  ) {
    this.ledger = new ExportLedger(this, { ...limits, memoryMb: undefined }, logFailure);
  }

  openWriter(): Promise<ExportWriter> {
    const id = randomBytes(16).toString("hex");
    const exportDirectory = join(this.directory, id);
    const temporaryPath = join(exportDirectory, "unfinished.tmp");
    return this.ledger.openWriter(id, async () => {
      await mkdir(exportDirectory, { recursive: true, mode: 0o700 });
      await writeFile(temporaryPath, "", { mode: 0o600, flag: "wx" });
      return {
        write: (bytes) => appendFile(temporaryPath, bytes, { mode: 0o600 }),
        async commit({ name }) {
          const path = join(exportDirectory, name);
          const expiresAt = new Date(Date.now() + EXPORT_LIFETIME_MS).toISOString();
          await rename(temporaryPath, path);
          return { id, path, expiresAt };
        },
      };
    });
  }

  /** A file that the user has saved since counts as written then, so it is not deleted while it is being edited. */
  async listExports(): Promise<StoredExport[]> {
    const storedExports: StoredExport[] = [];
    for (const id of (await readdir(this.directory).catch(ignoreMissingFile)) ?? []) {
      if (!EXPORT_ID_PATTERN.test(id)) continue;
      const storedExport = { id, sizeBytes: 0, writtenAt: 0 };
      const fileNames = (await readdir(join(this.directory, id)).catch(ignoreMissingFile)) ?? [];
      for (const name of [...fileNames, "."]) {
        const stats = await stat(join(this.directory, id, name)).catch(ignoreMissingFile);
        if (stats?.isFile()) storedExport.sizeBytes += stats.size;
        storedExport.writtenAt = Math.max(storedExport.writtenAt, stats?.mtimeMs ?? 0);
      }
      storedExports.push(storedExport);
    }
    return storedExports;
  }

  deleteExport(id: string): Promise<void> {
    return rm(join(this.directory, id), { recursive: true, force: true });
  }

  getAvailableBytes(): Promise<number> {
    return createDiskBackend(this.directory).getAvailableBytes();
  }

  close(): Promise<void> {
    return this.ledger.close();
  }
}
