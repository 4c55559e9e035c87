/** Reads the periods of a result's rows, and labels an axis of them. */
import type { SqlQueryResult, SqlResultColumn } from "../../../core/sql-result.ts";
import { removeComments, tokenizeSql } from "../../../core/text/sql-tokenizer.ts";
import { splitWords } from "../../../core/text/words.ts";
import { DAY_MS } from "../../../core/units.ts";
import { toDisplayText } from "../json.ts";
import { findClosingIndex, findDefinition } from "../sql-clauses.ts";

const HOUR_MS = 3_600_000;
const MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const DATE_PARTS = ["year", "quarter", "month", "week", "day", "hour"];
/** With fewer dates, their alignment does not show a unit: 1 January may be a day, a month or a year. */
const MIN_UNIT_INFERENCE_DATES = 3;
/** Matches the unit in `date_trunc('month', …)`. */
const TRUNCATION_UNIT_PATTERN = /date_?trunc\s*\(\s*'(\w+?)s?'/gi;
/** Matches an ISO 8601 month, date or timestamp, or a quarter such as `2026-Q1`. An offset is ignored. */
const PERIOD_PATTERN =
  /^(\d{4})(?:[- ]?Q([1-4])|-(0[1-9]|1[0-2])(?:-(\d\d)(?:[T ](\d\d):(\d\d)(?::([\d.]+))?[\dZ:+-]*)?)?)$/;

/** How each unit counts its positions, and the distance between adjacent periods. From the finest to the coarsest. */
const TIME_UNITS = {
  instant: { scale: "ms", step: 0 },
  hour: { scale: "ms", step: HOUR_MS },
  day: { scale: "ms", step: DAY_MS },
  week: { scale: "ms", step: 7 * DAY_MS },
  month: { scale: "months", step: 1 },
  quarter: { scale: "months", step: 3 },
  year: { scale: "months", step: 12 },
  monthOfYear: { scale: "number", step: 1 },
  quarterOfYear: { scale: "number", step: 1 },
  number: { scale: "number", step: 1 },
} as const;

export type TimeUnit = keyof typeof TIME_UNITS;

export interface RowPeriods {
  unit: TimeUnit;
  /** The position of each row, or `undefined` for a row without a date. */
  positions: (number | undefined)[];
}

export interface TimeAxis {
  unit: TimeUnit;
  /** The distance between adjacent periods, or 0 for instants. */
  step: number;
  first: number;
  last: number;
}

/** Returns the part of a date that the integer `column` holds, judging by its name or by its expression in `sql`. */
export function getDatePart({ name, type }: SqlResultColumn, sql: string): string | undefined {
  if (!type.includes("INT")) return undefined;
  const definition = findDefinition(removeComments(tokenizeSql(sql)), name) ?? [];
  const isCall = definition[1]?.text === "(" && findClosingIndex(definition, 1) === definition.length - 1;
  return (
    findDatePartInName(name) ?? (isCall ? findDatePartInName(definition.map(({ text }) => text).join(" ")) : undefined)
  );
}

/** Returns the date part that `name` ends with, or that it extracts if it is a call such as `month(issueDate)`. */
function findDatePartInName(name: string): string | undefined {
  const words = splitWords(name).filter((word) => !/^(main|date|part|datepart|extract)$/.test(word));
  const word = name.includes("(") ? words[0] : words.at(-1);
  return DATE_PARTS.find((part) => part === word);
}

/** Returns the finest periods in the columns at `labelIndexes` of the result of `sql`: dates, or integer parts such as a year and a month. */
export function findRowPeriods(
  { columns, rows }: SqlQueryResult,
  sql: string,
  labelIndexes: number[],
): RowPeriods | undefined {
  const getTexts = (index: number): (string | undefined)[] =>
    rows.map((row) => (row[index] === null ? undefined : toDisplayText(row[index])));
  const partTexts = DATE_PARTS.map((part) => {
    const index = labelIndexes.find((labelIndex) => getDatePart(columns[labelIndex] as SqlResultColumn, sql) === part);
    return index === undefined ? undefined : getTexts(index);
  });
  const units = Object.keys(TIME_UNITS);
  const truncationUnits = [...sql.toLowerCase().matchAll(TRUNCATION_UNIT_PATTERN)].map(([, unit]) => unit as string);
  const parseColumn = (index: number): RowPeriods | undefined => {
    const words = [...truncationUnits, ...splitWords((columns[index] as SqlResultColumn).name)];
    return parsePeriods(
      getTexts(index),
      DATE_PARTS.findLast((part) => words.includes(part)),
    );
  };
  return [...labelIndexes.map(parseColumn), combineDateParts(partTexts)]
    .filter((periods) => periods !== undefined)
    .sort((left, right) => units.indexOf(left.unit) - units.indexOf(right.unit))[0];
}

/** Builds periods from the values of the columns in `partTexts`, which is ordered as `DATE_PARTS`. */
function combineDateParts(partTexts: ((string | undefined)[] | undefined)[]): RowPeriods | undefined {
  const [years, quarters, months, , days] = partTexts;
  if (years) {
    const formatPart = (texts: typeof years | undefined, index: number): string =>
      `-${texts?.[index]?.padStart(2, "0")}`;
    const formatSuffix = (index: number): string => {
      if (months) return formatPart(months, index) + (days ? formatPart(days, index) : "");
      return quarters ? `-Q${quarters[index]}` : "-01-01";
    };
    return parsePeriods(
      years.map((year, index) => year && year + formatSuffix(index)),
      months && days ? "day" : "year",
    );
  }
  const texts = months ?? quarters ?? partTexts.find(Boolean);
  const positions = texts?.map((text) => (text === undefined ? undefined : Number(text)));
  if (!positions?.every((position = 1) => position >= (months || quarters ? 1 : 0) && position <= (months ? 12 : 366)))
    return undefined;
  return { unit: months ? "monthOfYear" : quarters ? "quarterOfYear" : "number", positions };
}

/** Parses `texts`, and infers the coarsest unit, up to `namedUnit`, at whose boundaries they all lie. */
function parsePeriods(texts: (string | undefined)[], namedUnit?: string): RowPeriods | undefined {
  const times = texts.map((text) => (text === undefined ? undefined : parsePeriodStart(text)));
  const knownTimes = times.filter((time) => time !== undefined);
  if (knownTimes.length === 0 || knownTimes.some(Number.isNaN)) return undefined;
  const isAligned = (stepMs: number, origin = 0): boolean => knownTimes.every((time) => (time - origin) % stepMs === 0);
  if (!isAligned(DAY_MS)) return { unit: isAligned(HOUR_MS) ? "hour" : "instant", positions: times };
  const hasDays = texts.some((text = "") => text.length > "2026-01".length);
  const maxUnit = namedUnit ?? (new Set(knownTimes).size < MIN_UNIT_INFERENCE_DATES ? "day" : "year");
  const allowsUnit = (unit: string): boolean => DATE_PARTS.indexOf(unit) >= DATE_PARTS.indexOf(maxUnit);
  if (hasDays && (!allowsUnit("month") || knownTimes.some((time) => new Date(time).getUTCDate() !== 1)))
    return { unit: allowsUnit("week") && isAligned(7 * DAY_MS, knownTimes[0]) ? "week" : "day", positions: times };
  const positions = times.map((time) => (time === undefined ? undefined : toMonthIndex(time)));
  const hasStep = (step: number): boolean => positions.every((position = 0) => position % step === 0);
  if (texts.some((text) => text?.includes("Q"))) return { unit: "quarter", positions };
  // `2026-01` and `2026-04` are months, even if they are the only ones.
  if (!hasDays || !allowsUnit("quarter")) return { unit: "month", positions };
  return { unit: allowsUnit("year") && hasStep(12) ? "year" : hasStep(3) ? "quarter" : "month", positions };
}

/** Returns the start of the period `text` as if it were in UTC, or NaN. */
function parsePeriodStart(text: string): number {
  const [, year, quarter, month, day = 1, hour = 0, minute = 0, second = 0] = PERIOD_PATTERN.exec(text) ?? [];
  const monthIndex = quarter ? 3 * (Number(quarter) - 1) : Number(month) - 1;
  const dayStart = new Date(0).setUTCFullYear(Number(year), monthIndex, Number(day));
  return dayStart + (Number(hour) * 3600 + Number(minute) * 60 + Number(second)) * 1000;
}

function toMonthIndex(time: number): number {
  return new Date(time).getUTCFullYear() * 12 + new Date(time).getUTCMonth();
}

export function formatPeriod(unit: TimeUnit, position: number): string {
  const year = Math.floor(position / 12);
  switch (unit) {
    case "year":
      return String(year);
    case "quarter":
      return `Q${(position % 12) / 3 + 1} ${year}`;
    case "month":
      return `${MONTH_NAMES[position % 12]} ${year}`;
    case "monthOfYear":
      return MONTH_NAMES[position - 1] as string;
    case "quarterOfYear":
      return `Q${position}`;
    case "number":
      return String(position);
    default: {
      const length = { instant: 19, hour: 16, day: 10, week: 10 }[unit];
      return new Date(position).toISOString().slice(0, length).replace("T", " ");
    }
  }
}

export function createTimeAxis(unit: TimeUnit, positions: number[]): TimeAxis {
  const sortedPositions = positions.toSorted((left, right) => left - right);
  return { unit, step: TIME_UNITS[unit].step, first: sortedPositions[0] ?? 0, last: sortedPositions.at(-1) ?? 0 };
}

/** Returns at most `maxCount` ticks of `axis`, at round calendar positions. */
export function buildTimeTicks(
  { unit, step, first, last }: TimeAxis,
  maxCount: number,
): { position: number; label: string }[] {
  const { scale } = TIME_UNITS[unit];
  if (scale === "number")
    return listMultiples(first - 1, last - 1, [1, 2, 3, 5, 10, 20, 50, 100, 400], maxCount).map((offset) => ({
      position: offset + 1,
      label: formatPeriod(unit, offset + 1),
    }));
  const monthSteps = [1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 120_000];
  if (scale === "months") {
    const steps = monthSteps.filter((monthCount) => monthCount % step === 0);
    return listMultiples(first, last, steps, maxCount).map((position) => ({
      position,
      label: formatPeriod(unit, position),
    }));
  }
  if (last - first > 62 * DAY_MS)
    return listMultiples(toMonthIndex(first - 1) + 1, toMonthIndex(last), monthSteps, maxCount).map((monthIndex) => ({
      position: new Date(0).setUTCFullYear(0, monthIndex),
      label: formatPeriod("month", monthIndex),
    }));
  const steps = [1 / 60, 1 / 4, 1, 3, 6, 12, 24, 48, 168, 336, 672, 1680].map((hours) => Math.round(hours * HOUR_MS));
  const origin = step >= DAY_MS ? first : 0;
  return listMultiples(
    first - origin,
    last - origin,
    steps.filter((stepMs) => stepMs >= step),
    maxCount,
  ).map((offset) => {
    const date = new Date(origin + offset);
    const dayLabel = `${date.getUTCDate()} ${MONTH_NAMES[date.getUTCMonth()]}`;
    return { position: origin + offset, label: offset % DAY_MS === 0 ? dayLabel : date.toISOString().slice(11, 16) };
  });
}

/** Lists the multiples from `first` to `last` of the smallest of `steps` that has at most `maxCount` of them. */
function listMultiples(first: number, last: number, steps: number[], maxCount: number): number[] {
  const countMultiples = (step: number): number => Math.floor(last / step) - Math.ceil(first / step) + 1;
  const step = steps.find((candidate) => countMultiples(candidate) <= maxCount) ?? (steps.at(-1) as number);
  return Array.from({ length: countMultiples(step) }, (_, index) => (Math.ceil(first / step) + index) * step);
}
