/** Decides how the staged values of a date or timestamp column are converted. */
import { isDayFieldName, isInstantFieldName } from "../tables/column-name-hints.ts";
import type { ColumnStats } from "./column-stats.ts";
import { formatPhysicalColumnName, INSTANT_TEXT_SUFFIX, SOURCE_TEXT_SUFFIX } from "./internal-names.ts";
import {
  buildDateOrderSql,
  buildLocalTimeSql,
  buildTextInstantSql,
  buildTextTimestampSql,
  buildUnixInstantSql,
} from "./timestamps.ts";

export interface TimeConversion {
  /** Builds the SQL that converts the staged text `textSql` to the column's type. */
  buildCastSql(textSql: string): string;
  /** Builds the additional columns of the typed table. Each is named by appending `suffix` to the column's name. */
  buildRetainedColumns?(textSql: string): [suffix: string, sql: string][];
  /** Builds SQL that reads the typed table's `columnName` in UTC. Unset if the column has no known offset. */
  buildInstantSql?(columnName: string): string;
  /** The column's values differ from their instants in UTC. */
  isLocalTime?: boolean;
  /** The timestamps are treated as dates only because all loaded values are at midnight. */
  isAssumedDateOnly?: boolean;
  /** So few values were loaded that other rows of the list could change whether midnight UTC denotes a day. */
  isMidnightUncertain?: boolean;
}

/** A Unix time with more than `maxDigits` digits, which is after the year 5000, is a type mismatch. */
export const UNIX_TIME_FORMATS = {
  unix: { unitsPerSecond: 1, maxDigits: 11 },
  unixMs: { unitsPerSecond: 1000, maxDigits: 14 },
} as const;
/** This many values at midnight prove that a column holds days, whatever its name and its other rows. */
const CONCLUSIVE_MIDNIGHT_COUNT = 30;

/** Returns the conversion of `column`, whose values are text, to `kind`. UTC is converted to `timeZone`. */
export function buildTextTimeConversion(
  column: ColumnStats,
  kind: "date" | "timestamp",
  timeZone: string,
): TimeConversion {
  const { dates, declaredSchema } = column;
  const { isoColumnIndex, utcMidnightCount } = dates;
  const isAllMidnight = !dates.hasNonMidnightTime;
  const midnights = classifyMidnights(
    column.name,
    utcMidnightCount,
    isAllMidnight ? utcMidnightCount : dates.dateCount,
  );
  const keepsMidnights = kind === "date" || midnights.keepsMidnights;
  const isConverted = declaredSchema.format !== "date" && dates.utcCount > 0 && !(keepsMidnights && isAllMidnight);
  const hasInstants = kind === "timestamp" && dates.zonedCount > 0 && !(isAllMidnight && keepsMidnights);
  const isLocalTime = hasInstants && (dates.zonedCount > dates.utcCount || timeZone !== "UTC");

  function buildIsoTextSql(textSql: string): string {
    if (isoColumnIndex === undefined) return textSql;
    const isoSql = buildDateOrderSql(formatPhysicalColumnName(isoColumnIndex), dates.getDateOrder() ?? "MDY");
    return `coalesce(${isoSql}, ${textSql})`;
  }

  return {
    buildCastSql: (textSql) =>
      `(${buildTextTimestampSql(buildIsoTextSql(textSql), isConverted ? { timeZone, keepsMidnights } : undefined)})::${kind}`,
    buildRetainedColumns(textSql) {
      const columns: [string, string][] = [];
      if (dates.nonIsoCount > 0) columns.push([SOURCE_TEXT_SUFFIX, textSql]);
      if (isLocalTime) columns.push([INSTANT_TEXT_SUFFIX, buildIsoTextSql(textSql)]);
      return columns;
    },
    buildInstantSql: hasInstants
      ? (columnName) => (isLocalTime ? buildTextInstantSql(columnName + INSTANT_TEXT_SUFFIX) : columnName)
      : undefined,
    isLocalTime,
    isAssumedDateOnly: kind === "timestamp" && isAllMidnight && midnights.keepsMidnights,
    isMidnightUncertain: kind === "timestamp" && midnights.isUncertain && timeZone !== "UTC",
  };
}

/** Returns the conversion of `column`, whose values are Unix times in the unit of `kind`. Zero means "no date". */
export function buildUnixTimeConversion(
  column: ColumnStats,
  kind: "unix" | "unixMs",
  timeZone: string,
): TimeConversion {
  const { unitsPerSecond } = UNIX_TIME_FORMATS[kind];
  const timeCount = column.countByCategory.number - column.zeroCount;
  const { keepsMidnights, isUncertain } = classifyMidnights(column.name, column.midnightCounts[kind], timeCount);
  const isAssumedDateOnly = keepsMidnights && column.midnightCounts[kind] === timeCount;
  const isLocalTime = timeZone !== "UTC" && !isAssumedDateOnly;

  function buildUtcSql(textSql: string): string {
    const utcSql = buildUnixInstantSql(textSql, unitsPerSecond);
    return column.zeroCount > 0 ? `nullif(${utcSql}, TIMESTAMP '1970-01-01')` : utcSql;
  }

  return {
    buildCastSql: (textSql) => buildLocalTimeSql(buildUtcSql(textSql), { timeZone, keepsMidnights }),
    buildRetainedColumns: (textSql) => (isLocalTime ? [[INSTANT_TEXT_SUFFIX, textSql]] : []),
    buildInstantSql: isAssumedDateOnly
      ? undefined
      : (columnName) => (isLocalTime ? buildUtcSql(columnName + INSTANT_TEXT_SUFFIX) : columnName),
    isLocalTime,
    isAssumedDateOnly,
    isMidnightUncertain: isUncertain && timeZone !== "UTC",
  };
}

/** Decides whether midnight UTC denotes a day in the field `name`, where `midnightCount` of `totalCount` values are. */
function classifyMidnights(
  name: string,
  midnightCount: number,
  totalCount: number,
): { keepsMidnights: boolean; isUncertain: boolean } {
  const isFrequent =
    midnightCount > 0 && (isDayFieldName(name) ? midnightCount * 2 > totalCount : midnightCount === totalCount);
  const isConclusive = midnightCount >= CONCLUSIVE_MIDNIGHT_COUNT;
  return {
    keepsMidnights: isFrequent && (isConclusive || !isInstantFieldName(name)),
    isUncertain: !isConclusive && (isFrequent || (midnightCount > 0 && isDayFieldName(name))),
  };
}
