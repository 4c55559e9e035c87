/**
 * Holds the exports that are downloaded by link. The link's secret is the only source of an export's id and key, and
 * is never stored. An export consists of these blobs, whose names are part of the stored format:
 * `<id>.owner.<hash of the account>.<hash of the grant>` (empty), `<id>.part.<index>`, and lastly `<id>.manifest`.
 */
import { createHmac, hash, randomBytes } from "node:crypto";
import type { Caller } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { EXPORT_PATH_PREFIX, EXPORT_SECRET_PREFIX, type ExportFileInfo, type ExportWriter } from "../../core/export.ts";
import { MIB } from "../../core/units.ts";
import type { BlobBackend } from "../blobs/backend.ts";
import { decryptBlob, encryptBlob, importBlobKey } from "../blobs/blob-cipher.ts";
import { createBlobBackend } from "../blobs/blob-store.ts";
import {
  EXPORT_LIFETIME_MS,
  type ExportInventory,
  ExportLedger,
  type ExportLimits,
  type StoredExport,
} from "./ledger.ts";

const SECRET_BYTES = 32;
const PART_BYTES = MIB;

/** The fields of the exporting caller that the audit entry of a download needs, and its grant. */
export type ExportOwner = Pick<
  Caller,
  "accounts" | "isLocal" | "subject" | "organization" | "client" | "agent" | "grantId"
>;

interface ExportManifest {
  file: ExportFileInfo;
  owner: ExportOwner;
  partCount: number;
  expiresAt: number;
}

export interface ExportDownload extends ExportManifest {
  id: string;
  /** Yields the file's bytes. Throws if a part is missing or corrupt. */
  readParts(): AsyncGenerator<Buffer>;
}

/** Opens the store under `namespace` at `location`: a directory, a Redis URL, or `undefined` for memory. */
export async function openExportLinkStore(
  location: string | undefined,
  namespace: string,
  limits: ExportLimits,
  logFailure: (error: unknown) => void,
): Promise<ExportLinkStore> {
  return new ExportLinkStore(await createBlobBackend(location, namespace, EXPORT_LIFETIME_MS), limits, logFailure);
}

export class ExportLinkStore implements ExportInventory {
  readonly ledger: ExportLedger;

  constructor(
    readonly backend: BlobBackend,
    limits: ExportLimits,
    logFailure: (error: unknown) => void,
  ) {
    this.ledger = new ExportLedger(this, limits, logFailure);
  }

  /** Starts an export of `caller`, whose link begins with `baseUrl`. */
  async openWriter(caller: Caller, baseUrl: string): Promise<ExportWriter> {
    const { backend } = this;
    const { accounts, isLocal, subject, organization, client, agent, grantId } = caller;
    const owner: ExportOwner = {
      accounts: accounts.slice(0, 1),
      isLocal,
      subject,
      organization,
      client,
      agent,
      grantId,
    };
    // Hexadecimal digits survive Markdown and the link detection of chat clients.
    const secret = EXPORT_SECRET_PREFIX + randomBytes(SECRET_BYTES).toString("hex");
    const { id, key } = await deriveExportKeys(secret);
    const writeBlob = async (name: string, bytes: Buffer): Promise<void> =>
      backend.write(name, await encryptBlob(key, name, bytes));
    const ownerName = `${id}.owner.${hashName(accounts[0])}.${hashName(grantId)}`;
    const partNames: string[] = [];
    const pendingChunks: Uint8Array[] = [];
    let pendingBytes = 0;

    async function writePart(): Promise<void> {
      const name = `${id}.part.${partNames.length}`;
      partNames.push(name);
      pendingBytes = 0;
      await writeBlob(name, Buffer.concat(pendingChunks.splice(0)));
    }

    return this.ledger.openWriter(id, async () => {
      // This also creates the directory.
      await backend.getAvailableBytes();
      await backend.write(ownerName, Buffer.of(0));
      return {
        async write(bytes) {
          pendingChunks.push(bytes);
          pendingBytes += bytes.length;
          if (pendingBytes >= PART_BYTES) await writePart();
        },
        async commit(file) {
          await writePart();
          const expiresAt = Date.now() + EXPORT_LIFETIME_MS;
          // In Redis, each blob has its own lifetime, which must not end before the link's.
          const touchResults = await Promise.all([ownerName, ...partNames].map((name) => backend.touch(name)));
          if (touchResults.includes(false)) throw createMissingPartError();
          const manifest: ExportManifest = { file, owner, partCount: partNames.length, expiresAt };
          await writeBlob(`${id}.manifest`, Buffer.from(JSON.stringify(manifest)));
          return { id, url: baseUrl + EXPORT_PATH_PREFIX + secret, expiresAt: new Date(expiresAt).toISOString() };
        },
      };
    });
  }

  /** Returns the export of `secret`, even if it has just expired, or `undefined` if there is none. */
  async findDownload(secret: string): Promise<ExportDownload | undefined> {
    const { id, key } = await deriveExportKeys(secret);
    const readBlob = async (name: string): Promise<Buffer | undefined> => {
      const blob = await this.ledger.runOperation(() => this.backend.read(name));
      return blob && decryptBlob(key, name, blob);
    };
    const manifestBytes = await readBlob(`${id}.manifest`);
    if (!manifestBytes) return undefined;
    const manifest: ExportManifest = JSON.parse(manifestBytes.toString());
    return {
      ...manifest,
      id,
      async *readParts() {
        for (let index = 0; index < manifest.partCount; index++) {
          const part = await readBlob(`${id}.part.${index}`);
          if (!part) throw createMissingPartError();
          yield part;
        }
      },
    };
  }

  /** Deletes the exports of the OAuth grant `grantId`. It needs no key. */
  async deleteGrantExports(grantId: string): Promise<void> {
    for (const { name } of await this.backend.list(""))
      if (name.endsWith(`.${hashName(grantId)}`)) await this.deleteExport(name.slice(0, name.indexOf(".")));
  }

  async listExports(): Promise<StoredExport[]> {
    const exportsById = new Map<string, StoredExport>();
    for (const { name, sizeBytes, usedAt } of await this.backend.list("")) {
      const [id = "", kind, ownerKey] = name.split(".");
      const storedExport = exportsById.get(id) ?? { id, sizeBytes: 0, writtenAt: 0 };
      exportsById.set(id, storedExport);
      storedExport.sizeBytes += sizeBytes;
      storedExport.writtenAt = Math.max(storedExport.writtenAt, usedAt);
      if (kind === "owner") storedExport.ownerKey = ownerKey;
    }
    return [...exportsById.values()];
  }

  async deleteExport(id: string): Promise<void> {
    // The manifest is deleted first, so that no download starts on a part of the file.
    await this.backend.delete(`${id}.manifest`);
    for (const { name } of await this.backend.list(`${id}.`)) await this.backend.delete(name);
  }

  getAvailableBytes(): Promise<number> {
    return this.backend.getAvailableBytes();
  }

  async close(): Promise<void> {
    await this.ledger.close();
    await this.backend.close();
  }
}

async function deriveExportKeys(secret: string): Promise<{ id: string; key: Parameters<typeof encryptBlob>[0] }> {
  const deriveBytes = (label: string): Buffer => createHmac("sha256", secret).update(label).digest();
  return { id: deriveBytes("id").toString("hex", 0, 16), key: await importBlobKey(deriveBytes("encryption")) };
}

function hashName(value = ""): string {
  return hash("sha256", `export ${value}`).slice(0, 32);
}

function createMissingPartError(): CallError {
  const message = "A part of the export was deleted or is corrupt (410). Call sql.export again.";
  return new CallError("exportInterrupted", message, { status: 410 });
}
