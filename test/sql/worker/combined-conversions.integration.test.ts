import { test } from "vitest";
import { buildRowsFromColumns, expectOutcomes, STRING_SCHEMA, startSqlProxyWithLists } from "../../support/sql.ts";

/** Formats the instant `minutes` from now with the UTC offset `offsetHours`, which has one digit. */
function formatRelativeTime(minutes: number, offsetHours: number): string {
  const localTime = new Date(Date.now() + (minutes + offsetHours * 60) * 60_000).toISOString().slice(0, 19);
  return `${localTime}${offsetHours < 0 ? "-" : "+"}0${Math.abs(offsetHours)}:00`;
}

test("numbers and dates in text stay right, or are rejected, through functions and unions", async () => {
  const rows = buildRowsFromColumns({
    km: ["9", "100"],
    laps: ["20", "3"],
    size: [9, 100],
    duration: ["9:30", "10:15"],
    due: ["31.01.2026", "01.02.2026"],
    booked: ["01/31/2026 14:00", "02/01/2026 09:00"],
    status: ["open", "done"],
  });
  const vitrine = await startSqlProxyWithLists({
    trips: { fields: { status: { type: "string", enum: ["open", "done"] } }, rows },
    drafts: { fields: { km: STRING_SCHEMA, size: STRING_SCHEMA }, rows: [] },
  });
  await expectOutcomes(vitrine, [
    ["SELECT id FROM trips ORDER BY trim(km)", "ambiguousNumericText", "TRY_CAST(km"],
    ["SELECT id FROM trips ORDER BY lower(status)", [[2], [1]]],
    ["SELECT max(km)::INT FROM (SELECT km FROM trips UNION ALL SELECT km FROM drafts)", [[100]]],
    ["SELECT max(size) FROM (SELECT size FROM trips UNION ALL SELECT size FROM drafts)", [[100]]],
    ["SELECT max(km) FROM (SELECT km FROM trips UNION ALL SELECT '5')", "ambiguousNumericText", "km"],
    ["SELECT max(x) FROM (UNPIVOT (SELECT km, laps FROM trips) ON km, laps INTO NAME k VALUE x)", [["100.0000"]]],
    ["SELECT arg_max(id, (km, id)) FROM trips", "ambiguousNumericText"],
    ["SELECT id FROM trips WHERE booked::VARCHAR <= '2026-01-31'", "timestampComparedWithDate", "booked::DATE"],
    ["SELECT max(duration) FROM trips", "ambiguousNumericText", "TRY_CAST(duration AS INTERVAL)"],
    ["SELECT max(TRY_CAST(duration AS INTERVAL)) FROM trips", [["10:15:00"]]],
    ["SELECT id FROM trips WHERE due LIKE '2026-01%'", "ambiguousDate", "strftime(due"],
    ["SELECT substr(due, 1, 7) FROM trips", "ambiguousDate"],
    ["SELECT strptime(due, '%d.%m.%Y') FROM trips ORDER BY due", "ambiguousDate"],
    ["SELECT id FROM trips WHERE substr(due, 4, 2) = '01'", [[1]]],
    ["SELECT id FROM trips WHERE strptime(booked, '%m/%d/%Y %H:%M') <= '2026-01-31'", "timestampComparedWithDate"],
    ["SELECT id FROM trips WHERE status ILIKE 'paid'", "unknownEnumValue"],
    ["SELECT id FROM trips WHERE status ILIKE 'OPEN' OR status LIKE 'p%'", [[1]]],
  ]);
});

test("now() and AT TIME ZONE use the instant of a time, or are rejected", async () => {
  const rows = buildRowsFromColumns({
    expires_at: [formatRelativeTime(30, -8), formatRelativeTime(-30, 9)],
    created_at: ["2026-01-31T23:30:00Z", "2026-03-28T12:00:00Z"],
    // The second value is early on a Sunday, as the hour that daylight saving time repeats is.
    started_at: ["2026-01-31T23:30:00-05:00", "2026-02-01T01:00:00+01:00"],
  });
  const vitrine = await startSqlProxyWithLists({ events: { rows } }, { timeZone: "Europe/Berlin" });
  await expectOutcomes(vitrine, [
    ["SELECT id FROM events WHERE expires_at > now()", "mixedOffsets", "timezone('UTC', expires_at_utc)"],
    ["SELECT id FROM events WHERE expires_at > now() - INTERVAL 1 HOUR", "mixedOffsets"],
    ["SELECT id FROM events WHERE expires_at_utc > now()", "mixedOffsets"],
    ["SELECT expires_at - now() FROM events", "mixedOffsets"],
    ["SELECT id FROM events WHERE timezone('UTC', expires_at_utc) > now()", [[1]]],
    ["SELECT count(*) FROM events WHERE expires_at > now() - INTERVAL 2 DAY", [[2]]],
    ["SELECT count(now() - created_at), count(date_diff('day', expires_at, now())) FROM events", [[2, 2]]],
    ["SELECT hour(created_at AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York') FROM events", [[18], [8]]],
    ["SELECT created_at AT TIME ZONE 'America/New_York' FROM events", "mixedOffsets", "created_at_utc AT TIME ZONE"],
    ["SELECT day(created_at AT TIME ZONE 'Europe/Berlin') FROM events", [[1], [28]]],
    ["SELECT id FROM events WHERE created_at_utc <= '2026-01-31'", "timestampComparedWithDate"],
    ["SELECT id FROM events ORDER BY started_at", [[2], [1]]],
  ]);
});
