import { createHash } from "node:crypto";
import type { ExportBatch, ExportFileInfo, ExportFormat, ExportLocation, ExportWriter } from "../../core/export.ts";
import { WorkbookEncoder } from "../../core/formats/xlsx/workbook.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import { buildQuerySheet, type ExportDescription } from "./query-sheet.ts";

const MEDIA_TYPE_BY_FORMAT: Record<ExportFormat, string> = {
  csv: "text/csv",
  json: "application/json",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
};

/** Turns the batches of a SQL worker into a complete file in `format`, and measures it. */
export class ExportFile {
  readonly #workbook?: WorkbookEncoder;
  readonly #hash = createHash("sha256");
  #sizeBytes = 0;

  constructor(
    readonly format: ExportFormat,
    readonly writer: ExportWriter,
  ) {
    if (format === "xlsx") this.#workbook = new WorkbookEncoder();
  }

  async appendBatch(batch: ExportBatch): Promise<void> {
    await this.#write(this.#workbook?.encodeBatch(batch) ?? batch.bytes);
  }

  /** Ends the file with what `format` holds of `description`, and commits it. */
  async commit(description: ExportDescription): Promise<{ info: ExportFileInfo; location: ExportLocation }> {
    const { format } = this;
    const { profile, summary, exportedAt } = description;
    if (this.#workbook) await this.#write(this.#workbook.encodeEnd(buildQuerySheet(description)));
    else if (format === "json")
      await this.#write(Buffer.from(`,${stringifyLosslessJson({ ...summary, truncated: false, profile }).slice(1)}\n`));
    const info: ExportFileInfo = {
      name: `${buildFileStem(description)}-${exportedAt.slice(0, 19).replace(/[-:]/g, "")}Z.${format}`,
      mediaType: MEDIA_TYPE_BY_FORMAT[format],
      rowCount: Number(summary.rowCount),
      sizeBytes: this.#sizeBytes,
      sha256: this.#hash.digest("hex"),
    };
    return { info, location: await this.writer.commit(info) };
  }

  async #write(bytes: Uint8Array): Promise<void> {
    this.#sizeBytes += bytes.length;
    this.#hash.update(bytes);
    await this.writer.write(bytes);
  }
}

/** Returns the name of the first source, reduced to characters that are safe in a path and in a header. */
function buildFileStem({ summary }: ExportDescription): string {
  return summary.sources[0]?.table.replace(/\W+/g, "_").slice(0, 60) || "query";
}
