/** The number of days since 1 January of `FIRST_YEAR`. A month index has the same origin. Times are Warsaw local time. */
export type DayIndex = number;

const DAY_MS = 86_400_000;
const FIRST_YEAR = 2025;
const DATASET_START_MS = Date.UTC(FIRST_YEAR, 0, 1);

export const DATASET_MONTH_COUNT = 24;
/** The last day with recorded activity. Only due dates and end dates can be later. */
export const LAST_DAY_INDEX: DayIndex = toDayIndex(DATASET_MONTH_COUNT, 0);

/** A `dayOfMonth` of 0 gives the last day of the previous month. */
export function toDayIndex(monthIndex: number, dayOfMonth: number): DayIndex {
  return (Date.UTC(FIRST_YEAR, monthIndex, dayOfMonth) - DATASET_START_MS) / DAY_MS;
}

export function toMonthIndex(day: DayIndex): number {
  const date = formatDayIndex(day);
  return (Number(date.slice(0, 4)) - FIRST_YEAR) * 12 + Number(date.slice(5, 7)) - 1;
}

const dateByDayIndex = new Map<DayIndex, string>();

/** Formats `day` as an ISO date, such as `2026-04-01`. */
export function formatDayIndex(day: DayIndex): string {
  const date = dateByDayIndex.get(day) ?? new Date(DATASET_START_MS + day * DAY_MS).toISOString().slice(0, 10);
  dateByDayIndex.set(day, date);
  return date;
}

/** Formats a local time with its UTC offset, such as `2026-04-01T00:20:00+02:00`. */
export function formatWarsawTimestamp(day: DayIndex, minuteOfDay: number): string {
  const time = [Math.floor(minuteOfDay / 60), minuteOfDay % 60].map((part) => String(part).padStart(2, "0")).join(":");
  return appendWarsawOffset(`${formatDayIndex(day)}T${time}:00`);
}

/** Appends the UTC offset to `localTime`. Daylight saving time lasts from the last Sunday of March to that of October. */
export function appendWarsawOffset(localTime: string): string {
  const year = Number(localTime.slice(0, 4));
  const getLastSunday = (month: number): number => 31 - new Date(Date.UTC(year, month - 1, 31)).getUTCDay();
  const timeWithoutYear = localTime.slice(5);
  const isDaylightSavingTime =
    timeWithoutYear >= `03-${getLastSunday(3)}T02` && timeWithoutYear < `10-${getLastSunday(10)}T03`;
  return `${localTime}${isDaylightSavingTime ? "+02:00" : "+01:00"}`;
}
