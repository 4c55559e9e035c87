/** Encodes the rows of one SQL result as text, one at a time. The values are those of `SqlQueryResult.rows`. */
export interface RowEncoder {
  /** Returns the text before the first row. `sampleRows` are the first rows, and are encoded afterwards. */
  encodeHeader(sampleRows: readonly unknown[][]): string;
  encodeRow(row: readonly unknown[]): string;
  encodeFooter?(): string;
  /** Returns what a reader must know about the rows that were encoded. */
  getNotes?(): string[];
}
