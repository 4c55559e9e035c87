/** The buttons that call `sql.export`. */
import type { SqlExportResult } from "../../core/sql-result.ts";
import { type DomChild, h, setChildren } from "./dom.ts";
import { renderIcon } from "./icons.ts";
import type { UiCallOptions } from "./tool-call.ts";
import { formatItemCount, renderButton, renderErrorNotice } from "./widgets.ts";

export type ExportFormat = "csv" | "xlsx";

/** Exports every row in `format`, and starts the download if it can. */
export type RowExporter = (
  format: ExportFormat,
  callOptions: UiCallOptions,
) => Promise<SqlExportResult & { isDelivered: boolean }>;

const FORMAT_LABELS: [ExportFormat, string][] = [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
];

/** Creates a button for each format, and a `status` element that shows the progress and outcome of `exportRows`. */
export function createExportControls(exportRows: RowExporter): { buttons: HTMLElement; status: HTMLElement } {
  const status = h("div", { class: "export-status", "aria-live": "polite" });
  const buttons = FORMAT_LABELS.map(([format, label]) => {
    const button = renderButton([renderIcon("download"), label], () => runExport(format));
    button.title = `Export every row as ${label}`;
    return button;
  });
  const showStatus = (...content: DomChild[]): void => void setChildren(status, h("p", {}, content));

  async function runExport(format: ExportFormat): Promise<void> {
    for (const button of buttons) button.disabled = true;
    showStatus("Exporting…");
    try {
      const {
        url,
        path,
        rowCount,
        notes = [],
        isDelivered,
      } = await exportRows(format, {
        onProgress: ({ message }) => showStatus(message ?? "Exporting…"),
      });
      const location = !isDelivered && [" to ", h("code", {}, url ?? path)];
      showStatus(
        `Exported ${formatItemCount(rowCount, "row")}`,
        location || ".",
        notes.map((note) => ` ${note}`),
      );
    } catch (error) {
      setChildren(status, renderErrorNotice(error));
    }
    for (const button of buttons) button.disabled = false;
  }

  return { buttons: h("div", { class: "button-group" }, buttons), status };
}
