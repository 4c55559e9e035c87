import type { DuckDBAppender, DuckDBConnection } from "@duckdb/node-api";
import { formatPhysicalColumnName, INTERNAL_SCHEMA } from "./internal-names.ts";

/** A row that is being converted for the staging table. */
export interface StagedRow {
  /** The text of each value, by column index. */
  cells: (string | undefined)[];
  /** Reserves a staging table column for a field that does not have one yet. */
  allocateColumnIndex(): number;
  /** Identifies the row in an error message, as in `row 150 (id 150)`. */
  formatLabel(): string;
}

let nextStagingTableId = 0;

/**
 * A table of VARCHAR columns that gains a column when a field has its first value.
 * Rows are stored as text first, because the column types can be inferred only after all rows are read.
 */
export class StagingTable {
  readonly #name = `staging_table_${nextStagingTableId++}`;
  readonly #qualifiedName = `${INTERNAL_SCHEMA}.${this.#name}`;
  /** Starts at 1, because index 0 is `PLACEHOLDER_COLUMN`. */
  #allocatedColumnCount = 1;
  #createdColumnCount = 0;
  #appender?: DuckDBAppender;

  constructor(readonly connection: DuckDBConnection) {}

  allocateColumnIndex = (): number => this.#allocatedColumnCount++;

  /** Creates or alters the table so that it has every allocated column, and returns its qualified name. */
  async ensureTable(): Promise<string> {
    const tableName = this.#qualifiedName;
    if (this.#createdColumnCount === this.#allocatedColumnCount) return tableName;
    this.closeAppender();
    const columnDefinitions = Array.from(
      { length: this.#allocatedColumnCount - this.#createdColumnCount },
      (_, index) => `${formatPhysicalColumnName(this.#createdColumnCount + index)} VARCHAR`,
    );
    await this.connection.run(
      this.#createdColumnCount === 0
        ? `CREATE TABLE ${tableName} (${columnDefinitions.join(", ")})`
        : columnDefinitions.map((definition) => `ALTER TABLE ${tableName} ADD COLUMN ${definition}`).join(";"),
    );
    this.#createdColumnCount = this.#allocatedColumnCount;
    return tableName;
  }

  /** Appends `rows`, each an array of cells by column index. They can remain buffered until `closeAppender`. */
  async appendRows(rows: (string | undefined)[][]): Promise<void> {
    if (rows.length === 0) return;
    await this.ensureTable();
    this.#appender ??= await this.connection.createAppender(this.#name, INTERNAL_SCHEMA);
    const appender = this.#appender;
    for (const cells of rows) {
      for (let columnIndex = 0; columnIndex < this.#createdColumnCount; columnIndex++) {
        const text = cells[columnIndex];
        if (text === undefined) appender.appendNull();
        else appender.appendVarchar(text);
      }
      appender.endRow();
    }
  }

  /** Flushes the buffered rows to the table. The next `appendRows` call opens a new appender. */
  closeAppender(): void {
    const appender = this.#appender;
    this.#appender = undefined;
    appender?.closeSync();
  }

  async drop(): Promise<void> {
    await this.connection.run(`DROP TABLE IF EXISTS ${this.#qualifiedName}`);
  }
}
