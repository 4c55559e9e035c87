/**
 * Converts a query result to chart series. Nothing is aggregated: each value is one point. A measure is a numeric
 * column that can be charted.
 */
import { isNumericColumn, type SqlQueryResult, type SqlResultColumn } from "../../../core/sql-result.ts";
import { splitWords } from "../../../core/text/words.ts";
import { formatDecimal, getDisplayScale } from "../format-values.ts";
import { toDisplayText } from "../json.ts";
import {
  findCurrencyColumns,
  findCurrencyInName,
  getSourceCurrencies,
  isInRowCurrency,
  mayMixCurrencies,
} from "./currency.ts";
import {
  createTimeAxis,
  findRowPeriods,
  formatPeriod,
  getDatePart,
  type RowPeriods,
  type TimeAxis,
} from "./time-axis.ts";

export const MAX_CHART_SERIES = 12;
const MIN_TIME_SERIES_POINTS = 3;
const MAX_LABEL_COLUMNS = 4;

export interface ChartPoint {
  label: string;
  /** The exact value. Empty for NULL. */
  displayText: string;
  /** The value as a double, which may be inexact, or 0 if it is not finite. It is used only for drawing. */
  numericValue: number;
  /** The position on the time axis. */
  position?: number;
}

export interface ChartSeries {
  title: string;
  subtitle: string;
  points: ChartPoint[];
}

/** The series of one chart, each with its own value axis. */
export interface ChartModel {
  seriesList: ChartSeries[];
  timeAxis?: TimeAxis;
}

export interface ChartChoice {
  label: string;
  /** Returns an error message if the chart could put several currencies on one axis. */
  buildModel(): ChartModel | string;
}

/** Lists the charts that the `result` of `sql` allows, with the most useful one first. */
export function listChartChoices(result: SqlQueryResult, sql: string): ChartChoice[] {
  const currencyIndexes = findCurrencyColumns(result);
  const getColumn = (index: number): SqlResultColumn => result.columns[index] as SqlResultColumn;
  const otherIndexes = [...result.columns.keys()].filter((index) => !currencyIndexes.includes(index));
  const labelIndexes = otherIndexes.filter((index) => !isMeasureColumn(getColumn(index), sql));
  const [firstIndex = 0] = otherIndexes;
  // With only numbers, as in `SELECT month(day) AS m, sum(amount)`, the first integer column is the group key.
  const isFirstColumnKey = otherIndexes.length > 1 && /^(SMALL|TINY|BIG)?INT/.test(getColumn(firstIndex).type);
  if (labelIndexes.length === 0 && isFirstColumnKey && !hasOneRowPerCurrency(result, currencyIndexes))
    labelIndexes.push(firstIndex);
  const measureIndexes = otherIndexes
    .filter((index) => !labelIndexes.includes(index))
    .sort((left, right) => getMeasurePriority(getColumn(right)) - getMeasurePriority(getColumn(left)));
  const buildModel = (index: number): ChartModel =>
    buildMeasureModel(result, sql, index, labelIndexes, currencyIndexes);
  const choices = measureIndexes.map((index): ChartChoice => {
    const measure = getColumn(index);
    const message = `The source tables contain ${getSourceCurrencies(result).join(", ")}, and the rows of this result may differ in currency. Add a currency column, or filter by one currency, to chart ${measure.name}.`;
    return {
      label: measure.name,
      buildModel: () =>
        currencyIndexes.length === 0 && mayMixCurrencies(result, sql, measure) ? message : buildModel(index),
    };
  });

  const pivotIndexes = measureIndexes.filter((index) => findCurrencyInName(getColumn(index).name, result));
  if (currencyIndexes.length === 0 && pivotIndexes.length > 1) {
    const models = pivotIndexes.map(buildModel);
    const seriesList = models.flatMap((model) => model.seriesList);
    choices.unshift({ label: "each currency", buildModel: () => ({ ...models[0], seriesList }) });
  }
  const amountIndexes = otherIndexes.filter(
    (index) => getColumn(index).type.startsWith("DECIMAL") && isInRowCurrency(getColumn(index).name, sql),
  );
  if (currencyIndexes.length === 1 && amountIndexes.length > 1 && hasOneRowPerCurrency(result, currencyIndexes))
    choices.unshift({
      label: "all amounts",
      buildModel: () => buildCrossColumnModel(result, amountIndexes, currencyIndexes),
    });
  return choices;
}

/** Builds one series per row, with a bar for each of the columns at `amountIndexes`, as for an aging report. */
function buildCrossColumnModel(
  { columns, rows }: SqlQueryResult,
  amountIndexes: number[],
  currencyIndexes: number[],
): ChartModel {
  const scale = getDisplayScale(rows.flatMap((row) => amountIndexes.map((index) => toDisplayText(row[index]))));
  return {
    seriesList: rows.map((row) => ({
      title: joinCells(row, currencyIndexes),
      subtitle: "",
      points: amountIndexes.map((index) =>
        createChartPoint((columns[index] as SqlResultColumn).name, row[index], scale),
      ),
    })),
  };
}

/** Builds one series per currency for the column at `measureIndex`. On a time axis, a category splits them further. */
function buildMeasureModel(
  result: SqlQueryResult,
  sql: string,
  measureIndex: number,
  labelIndexes: number[],
  currencyIndexes: number[],
): ChartModel {
  const { columns, rows } = result;
  const { name } = columns[measureIndex] as SqlResultColumn;
  const periods = findRowPeriods(result, sql, labelIndexes);
  const periodLabels = rows.map((_, index) => formatRowPeriod(periods, index));
  const baseKeys = rows.map((row, index) => `${joinCells(row, currencyIndexes)}\n${periodLabels[index]}`);
  const categoryIndexes = selectLabelColumns(result, labelIndexes, baseKeys, periods !== undefined);
  const categories = rows.map((row) => joinCells(row, categoryIndexes));
  const facetCount = new Set(rows.map((row, index) => joinCells(row, currencyIndexes) + categories[index])).size;
  const isTimeSeries =
    periods?.positions.every((position) => position !== undefined) &&
    new Set(periods.positions).size >= MIN_TIME_SERIES_POINTS &&
    new Set(baseKeys.map((key, index) => key + categories[index])).size === rows.length &&
    (categoryIndexes.length === 0 || facetCount <= Math.min(MAX_CHART_SERIES, rows.length / MIN_TIME_SERIES_POINTS));

  const scale = getDisplayScale(rows.map((row) => toDisplayText(row[measureIndex])));
  const hasRowCurrency = isInRowCurrency(name, sql);
  const seriesByKey = new Map<string, ChartSeries>();
  for (const [index, row] of rows.entries()) {
    const caption = buildCaption(
      name,
      hasRowCurrency,
      joinCells(row, currencyIndexes),
      findCurrencyInName(name, result),
    );
    if (isTimeSeries) caption.subtitle = joinLabels(caption.subtitle, categories[index]);
    const key = JSON.stringify(caption);
    const series = seriesByKey.get(key) ?? { ...caption, points: [] };
    const label =
      joinLabels(periodLabels[index], isTimeSeries ? "" : categories[index]) ||
      (rows.length > 1 ? `Row ${index + 1}` : name);
    series.points.push({ ...createChartPoint(label, row[measureIndex], scale), position: periods?.positions[index] });
    seriesByKey.set(key, series);
  }
  const seriesList = [...seriesByKey.values()];
  if (!isTimeSeries || !periods) return { seriesList };
  for (const { points } of seriesList) points.sort((left, right) => Number(left.position) - Number(right.position));
  return { seriesList, timeAxis: createTimeAxis(periods.unit, periods.positions as number[]) };
}

function buildCaption(
  measureName: string,
  hasRowCurrency: boolean,
  rowCurrency: string,
  namedCurrency = "",
): Omit<ChartSeries, "points"> {
  if (rowCurrency && !hasRowCurrency) return { title: measureName, subtitle: `of the rows in ${rowCurrency}` };
  const title = rowCurrency || namedCurrency;
  return { title, subtitle: title.toLowerCase() === measureName.toLowerCase() ? "" : measureName };
}

/**
 * Selects the fewest of `labelIndexes` that, with `baseKeys`, tell the rows apart. Names are preferred to ids. Without
 * `hasPeriodLabel`, it selects at least one.
 */
function selectLabelColumns(
  { columns, rows }: SqlQueryResult,
  labelIndexes: number[],
  baseKeys: string[],
  hasPeriodLabel: boolean,
): number[] {
  const selectedIndexes: number[] = [];
  const countKeys = (indexes: number[]): number =>
    new Set(rows.map((row, index) => `${baseKeys[index]}\n${joinCells(row, indexes)}`)).size;
  const nameIndexes = labelIndexes.filter((index) => !isIdColumn(columns[index] as SqlResultColumn));
  for (const candidates of [nameIndexes, labelIndexes])
    while (selectedIndexes.length < MAX_LABEL_COLUMNS) {
      const counts = candidates.map((index) => countKeys([...selectedIndexes, index]));
      const maxCount = Math.max(...counts);
      if (maxCount <= countKeys(selectedIndexes)) break;
      selectedIndexes.push(candidates[counts.indexOf(maxCount)] as number);
    }
  if (selectedIndexes.length === 0 && !hasPeriodLabel) return [...nameIndexes, ...labelIndexes].slice(0, 1);
  return selectedIndexes.sort((left, right) => left - right);
}

function formatRowPeriod(periods: RowPeriods | undefined, rowIndex: number): string {
  const position = periods?.positions[rowIndex];
  if (!periods) return "";
  return position === undefined ? "null" : formatPeriod(periods.unit, position);
}

function hasOneRowPerCurrency({ rows }: SqlQueryResult, currencyIndexes: number[]): boolean {
  return new Set(rows.map((row) => joinCells(row, currencyIndexes))).size === rows.length;
}

function joinCells(row: unknown[], columnIndexes: number[]): string {
  return columnIndexes.map((index) => toDisplayText(row[index])).join(" · ");
}

function joinLabels(...labels: (string | undefined)[]): string {
  return labels.filter(Boolean).join(" · ");
}

function isIdColumn({ name }: SqlResultColumn): boolean {
  return !name.includes("(") && splitWords(name).at(-1) === "id";
}

function isMeasureColumn(column: SqlResultColumn, sql: string): boolean {
  return isNumericColumn(column) && !getDatePart(column, sql) && !(column.type.includes("INT") && isIdColumn(column));
}

/** From highest to lowest: totals, other amounts, integers, rates. */
function getMeasurePriority({ name, type }: SqlResultColumn): number {
  if (/rate|percent/i.test(name) && !name.includes("(")) return 0;
  if (type.includes("INT")) return 1;
  return /total|^net$/i.test(name) ? 3 : 2;
}

function createChartPoint(label: string, value: unknown, scale: number): ChartPoint {
  const displayText = value === null ? "" : formatDecimal(toDisplayText(value), scale);
  const numericValue = Number(displayText);
  return { label, displayText, numericValue: Number.isFinite(numericValue) ? numericValue : 0 };
}
