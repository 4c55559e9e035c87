import { memoizeByKey } from "../../core/memoize.ts";
import { canHoldCurrency } from "../tables/money-names.ts";
import { findKeyField, type SqlValueSchema, UNKNOWN_VALUE_SCHEMA, UTC_COLUMN_SUFFIX } from "../tables/row-schema.ts";
import type { RowChunk, SqlTablePlan } from "../worker-protocol.ts";
import { KEY_COLUMNS_SELECTOR } from "../worker-protocol.ts";
import { ColumnStats } from "./column-stats.ts";
import type { DuckDbHandle } from "./database.ts";
import { SYNTHETIC_KEY_PREFIX } from "./internal-names.ts";
import { type SqlTableRow, TableRowReader } from "./row-reader.ts";
import { type StagedRow, StagingTable } from "./staging-table.ts";
import { inferLogicalType } from "./type-inference.ts";

/** A database, and the source of the rows that are loaded into it. */
export interface WorkerDatabase extends Pick<DuckDbHandle, "connection" | "connect"> {
  /** Yields the chunks of a snapshot from `startIndex` to the last chunk that the current job includes. */
  readChunks(snapshotId: number, startIndex: number): AsyncIterable<RowChunk>;
  timeZone: string;
}

/** A column that Vitrine adds to a table: `_parent`, `_index` or `_row`. */
interface SyntheticColumn {
  columnStats: ColumnStats;
  /** The property of each row that supplies the value. */
  rowProperty: keyof SqlTableRow;
}

/** A field supplies its own column, the ids in its IRIs, its times in UTC, or a column whose name had a collision. */
const COLUMN_NAME_SUFFIXES = ["", "_id", UTC_COLUMN_SUFFIX, "_2", "_3"];
const ROW_NUMBER_SCHEMA: SqlValueSchema = { kind: "integer", isOverridden: true };

/**
 * Loads the rows of one table into a staging table, and collects the statistics of its columns.
 * Loading is incremental, so it can start while the server is still fetching pages.
 */
export class SqlTableBuilder {
  readonly rootStats: ColumnStats;
  readonly rowReader: TableRowReader;
  readonly stagingTable: StagingTable;
  rowCount = 0;
  #readChunkCount = 0;
  readonly #syntheticColumns: SyntheticColumn[];
  readonly #isSelected?: (column: ColumnStats) => boolean;

  /**
   * `selectedColumns` has the lower-case names of the columns to load; omit it to load all columns.
   * `previousStats` is the `rootStats` of a previous pass over the same rows, and determines which are staged as JSON.
   */
  constructor(
    readonly database: WorkerDatabase,
    plan: SqlTablePlan,
    readonly selectedColumns?: Set<string>,
    previousStats?: ColumnStats,
  ) {
    // The aggregate guards need each row's currency, and the keys that lead to a parent row's currency.
    const isLoaded = (name: string): boolean =>
      isColumnSelected(name, selectedColumns) ||
      name === "_parent" ||
      canHoldCurrency(name, plan.columnCurrencies) ||
      (isColumnSelected(KEY_COLUMNS_SELECTOR, selectedColumns) &&
        findKeyField([name], plan.keyCandidates) !== undefined);
    this.rowReader = new TableRowReader(plan, selectedColumns && isLoaded);
    this.rootStats = new ColumnStats("", this.rowReader.rowSchema);
    if (previousStats) copyColumnStructure(previousStats, this.rootStats);
    this.#syntheticColumns = addSyntheticColumns(this.rootStats, plan).filter(({ columnStats }) =>
      isLoaded(columnStats.name),
    );
    this.#isSelected = selectedColumns && memoizeByKey(({ name }: ColumnStats) => isLoaded(name));
    this.stagingTable = new StagingTable(database.connection);
  }

  /** Stages the chunks that were added to the snapshot since the last call. If it throws, discard the builder. */
  async appendPendingChunks(): Promise<void> {
    const { rowReader, stagingTable } = this;
    try {
      for await (const chunk of this.database.readChunks(rowReader.plan.snapshotId, this.#readChunkCount)) {
        const rows = rowReader.readRows(chunk);
        await stagingTable.appendRows(rows.map((row) => this.#stageRow(row)));
        this.rowCount += rows.length;
        this.#readChunkCount++;
      }
    } finally {
      stagingTable.closeAppender();
    }
  }

  #stageRow(row: SqlTableRow): StagedRow["cells"] {
    const stagedRow: StagedRow = {
      cells: [],
      allocateColumnIndex: this.stagingTable.allocateColumnIndex,
      formatLabel: () => this.rowReader.formatRowLabel(row),
    };
    this.rootStats.stageFields(row.data, stagedRow, this.#isSelected);
    for (const { columnStats, rowProperty } of this.#syntheticColumns)
      columnStats.stageValue(row[rowProperty], stagedRow);
    return stagedRow.cells;
  }
}

/**
 * Whether `selectedColumns` (lower case; `undefined` means all) includes the column `name`.
 * The name of a column that is derived from `name` also selects it.
 */
export function isColumnSelected(name: string, selectedColumns: Set<string> | undefined): boolean {
  if (!selectedColumns) return true;
  const lowerCaseName = name.toLowerCase();
  return COLUMN_NAME_SUFFIXES.some((suffix) => selectedColumns.has(lowerCaseName + suffix));
}

/** Adds to `rootStats` the synthetic columns that the table of `plan` has, and returns them. */
function addSyntheticColumns(rootStats: ColumnStats, plan: SqlTablePlan): SyntheticColumn[] {
  const columns: SyntheticColumn[] = [];
  function addColumn(name: string, rowProperty: keyof SqlTableRow, schema: SqlValueSchema): void {
    const columnStats = new ColumnStats(name, schema, [name]);
    rootStats.children.set(SYNTHETIC_KEY_PREFIX + name, columnStats);
    columns.push({ columnStats, rowProperty });
  }

  if (plan.nestedPath !== undefined) {
    addColumn("_parent", "parentKey", UNKNOWN_VALUE_SCHEMA);
    addColumn("_index", "itemNumber", ROW_NUMBER_SCHEMA);
  } else if (plan.parentKeySchema) addColumn("_parent", "parentKey", plan.parentKeySchema);
  addColumn("_row", "rowNumber", ROW_NUMBER_SCHEMA);
  return columns;
}

/** Adds the fields of `source` to `target` without their statistics, and marks those that must be staged as JSON. */
function copyColumnStructure(source: ColumnStats, target: ColumnStats): void {
  for (const [name, sourceChild] of source.children) {
    if (name.startsWith(SYNTHETIC_KEY_PREFIX)) continue;
    const targetChild = target.children.get(name) ?? target.addChild(name, UNKNOWN_VALUE_SCHEMA);
    targetChild.isStagedAsJson = inferLogicalType(sourceChild) === "json";
    if (!targetChild.isStagedAsJson) copyColumnStructure(sourceChild, targetChild);
  }
}
