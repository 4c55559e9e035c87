/** The contracts of an export. This file has no imports, so that browser code can use it. */

/** The formats of `sql.export`. */
export const EXPORT_FORMATS = ["csv", "xlsx"] as const;
/** `json` is offered only on the command line. */
export type ExportFormat = (typeof EXPORT_FORMATS)[number] | "json";

/** The path of a download link, before its secret. */
export const EXPORT_PATH_PREFIX = "/exports/";
/** Begins the secret of every download link, so that the audit log can recognize and mask one. */
export const EXPORT_SECRET_PREFIX = "vitrine_export_";

/** Describes the content of an exported file. */
export interface ExportFileInfo {
  name: string;
  mediaType: string;
  rowCount: number;
  sizeBytes: number;
  sha256: string;
}

/** Where a file can be read, and until when. */
export interface ExportLocation {
  /** Identifies the export in the audit log. It gives no access. */
  id?: string;
  url?: string;
  path?: string;
  expiresAt?: string;
}

/** Receives the bytes of one file. Each call must settle before the next. */
export interface ExportWriter {
  write(bytes: Uint8Array): Promise<void>;
  /** Makes the complete file available. */
  commit(file: ExportFileInfo): Promise<ExportLocation>;
  /** Deletes what was written. */
  abort(): Promise<void>;
}

/** A destination that the command line supplies in place of the server's own storage. */
export interface ExportTarget {
  format: ExportFormat;
  /** Starts an empty file. It is called again, after `abort`, if the query runs again on more rows. */
  openWriter(): Promise<ExportWriter>;
}

/** The next rows of an export. In a workbook, `bytes` continues the deflate stream of the result sheet. */
export interface ExportBatch {
  bytes: Uint8Array;
  /** If `bytes` is compressed, the size and the CRC-32 of this and all earlier batches before compression. */
  uncompressed?: { size: number; crc: number };
}

/** Receives the rows of a query, which a SQL worker has encoded in `format`, in place of a result of limited size. */
export interface RowSink {
  format: ExportFormat;
  /** `isFirst` marks the first batch of an execution. It replaces the batches of any earlier execution. */
  writeBatch(batch: ExportBatch, isFirst: boolean): Promise<void>;
}
