import { expect, test } from "vitest";
import type { JsonSchema } from "../../../src/core/json/schema.ts";
import { detectDefaultFilter } from "../../../src/namespaces/default-filters/detect.ts";

type RuleCase = [name: string, schema: JsonSchema, description?: string, operationText?: string];

const TEXT = { type: "string" };
const FLAG = { type: "boolean" };
const INTEGER = { type: "integer" };
const DATE = { type: "string", format: "date" };
const buildEnum = (values: string, defaultValue?: string): JsonSchema => ({
  type: "string",
  enum: values.split(" "),
  default: defaultValue,
});

function detect([name, schema, description, operationText]: RuleCase) {
  return detectDefaultFilter(name, { name, schema, description, operationText, pathNouns: ["customers", "invoices"] });
}

test.for<[unknown, ...RuleCase]>([
  ["any", "status", buildEnum("open closed any", "open")],
  ["ALL", "filter[state]", buildEnum("OPEN CLOSED ALL"), "If omitted, only open rows are returned."],
  ["all", "state", buildEnum("closed open all"), "Whether it is open or closed"],
  ["all", "state", TEXT, 'Recognized values are open, closed and all. Defaults to "open"'],
  ["any", "status", { ...TEXT, default: "open" }, "Use `any` for every order."],
  ["all", "status", buildEnum("open closed all"), "Defaults to open; pass all for every row."],
  ["all", "status", { anyOf: [buildEnum("open all"), { type: "null" }], default: "open" }],
  ["all_time", "period", buildEnum("this_month this_year all_time", "this_month")],
  ["include", "archived", buildEnum("exclude include only", "exclude")],
  [["open", "paid"], "status", { type: "array", items: buildEnum("open paid deleted"), default: ["open"] }],
  [["archived"], "include", { type: "array", items: buildEnum("lines archived") }],
  [true, "includeArchived", FLAG],
  [true, "show_inactive", TEXT],
  [1, "with_closed", { ...INTEGER, default: 0 }],
  ["yes", "include_voided", buildEnum("yes no", "no")],
  [true, "withMigrationInvoices", { ...FLAG, default: false }],
  [true, "includeinactive", FLAG],
  ["Y", "include_archived", buildEnum("Y N", "N")],
  [1, "showAll", { ...INTEGER, default: 0 }],
  [true, "all_users", { ...FLAG, default: false }],
  [false, "exclude_transfers", { ...FLAG, default: true }],
  ["Status.All", "filter_by", buildEnum("Status.All Status.Active", "Status.Active")],
  ["1900-01-01", "datefrom", TEXT, "Defaults to 30 days ago."],
  ["1900-01-01", "newer_than", DATE, "Defaults to 30 days ago."],
  ["1900-01-01", "from", DATE, "If omitted, all entries of the current period are returned."],
  ["1900-01-01", "from", DATE, "If not provided, all entries since January 1 are returned."],
  ["1900-01-01", "from", DATE, undefined, "By default this returns 30 days of entries."],
  ["1900-01-01", "from", DATE, undefined, "Defaults to year to date."],
  [true, "inactive", FLAG, "Pass true to also list inactive customers."],
  [true, "include_reversals", FLAG, "Reversals are left out unless this is true."],
  ["all", "show", buildEnum("active all", "active")],
  ["1900-01-01", "since", DATE, "Falls back to the start of the year."],
  ["1900-01-01", "date_from", DATE, "Standardmäßig vor 30 Tagen"],
  [true, "all", { ...FLAG, default: false }],
  [false, "activeOnly", { ...FLAG, default: true }],
  [false, "hide_closed", FLAG, "Defaults to true."],
  ["1900-01-01", "from", DATE, "Defaults to 30 days ago."],
  ["1900-01-01", "from", TEXT, "Start date (default: 30 days ago)"],
  ["1900-01-01", "from", DATE, undefined, "Returns the payments of the last 30 days."],
  ["1900-01-01", "dateFrom", { ...DATE, default: "2026-01-01" }],
  ["1900-01-01", "startdate", DATE, "If omitted, the start of the fiscal year is used."],
  ["01/01/1900", "start", TEXT, "A date as DD/MM/YYYY. Default: the first day of this month."],
  ["1900-01-01T00:00:00Z", "begin_time", TEXT, "In RFC 3339 format. Default: The current time minus one year."],
  [1, "created[gte]", INTEGER, "A Unix timestamp. Defaults to 7 days ago."],
  ["2999-12-31", "to", DATE, "Defaults to today."],
  ["2999-12-31T23:59:59Z", "start_at_max", TEXT, "RFC 3339. If this is not set, 31 days after `start_at_min`."],
])("bypasses with %j the default of %s (%#)", ([value, ...ruleCase]) => {
  expect(detect(ruleCase)?.bypass).toMatchObject({ kind: "value", value });
});

test.for<[unknown[], ...RuleCase]>([
  [["open", "closed"], "status", buildEnum("open closed", "open")],
  [["active", "archived"], "status", buildEnum("active archived deleted all", "active")],
  [["open", "fixed"], "state", buildEnum("open fixed"), undefined, "Lists all open alerts."],
  [["open", "closed"], "status", buildEnum("open closed"), undefined, "Closed rows are left out by default."],
  [["active", "archived"], "status", buildEnum("active archived"), "`active` (default) or `archived`"],
  [["active", "archived"], "status", buildEnum("active archived"), "Archived projects are hidden."],
  [["draft", "paid"], "status", buildEnum("draft paid"), undefined, "Drafts are left out by default."],
  [["open", "closed"], "status", buildEnum("open closed"), "If you don't specify it, only open rows are returned."],
  [["open", "closed"], "status", buildEnum("open closed"), "If empty, only open rows are returned."],
  [["open", "void"], "status", buildEnum("open void"), undefined, "By default, voided rows are not returned."],
  [["open", "canceled"], "status", buildEnum("open canceled"), undefined, "Cancelled rows are excluded by default."],
  [["open", "void"], "status", buildEnum("open void deleted"), "By default, deleted and voided rows are hidden."],
  [["accrual", "payment"], "type", buildEnum("accrual payment", "payment"), "Filter by type."],
  [[true, false], "mine", { ...FLAG, default: true }, "Only my invoices."],
  [["unit", "load"], "test_type", buildEnum("unit load", "unit")],
  [["none", "sent"], "status", buildEnum("none sent", "none")],
  [[1, 0], "active", { ...INTEGER, default: 1 }],
  [[null, true], "archived", FLAG],
  [[false, true], "is_archived", { ...FLAG, default: false }],
  [[true, false], "active", FLAG, undefined, "Returns a list of your active prices, excluding inline prices."],
  [[null, false], "active", FLAG, "Only return active or inactive rows (e.g., pass `false` to list all inactive)."],
])("reads %j in turn for %s (%#)", ([values, ...ruleCase]) => {
  expect(detect(ruleCase)).toMatchObject({ bypass: { kind: "partition", values } });
  expect(detect(ruleCase)?.requiresField).toBeFalsy();
});

test.for<[string, ...RuleCase]>([
  ["unavailable", "location_id", TEXT, "By default, results are returned for the default (main) location."],
  ["unavailable", "status", { ...TEXT, default: "open" }],
  ["unavailable", "state", TEXT, "Void rows are left out unless asked for."],
  ["unavailable", "q", { ...TEXT, default: "is:open" }],
  ["unavailable", "status", { ...INTEGER, default: 0 }],
  ["unavailable", "min_amount", { ...INTEGER, default: 0 }],
  ["unavailable", "balanceFrom", { ...TEXT, default: "0" }],
  ["unavailable", "total__gte", { ...TEXT, default: "0.00" }],
  ["unavailable", "year", INTEGER, "Default value is the current year."],
  ["unavailable", "days", { ...INTEGER, default: 30 }],
  ["unavailable", "date", DATE, "Only the bookings of this day. Defaults to today."],
  ["unavailable", "time_period", buildEnum("hour day week", "day"), "The time period to filter by."],
  ["unavailable", "from", DATE, "Defaults to 30 days ago. The range may be at most 90 days."],
  ["unavailable", "currency", { ...TEXT, default: "EUR" }, "Filter by currency."],
  ["unavailable", "status", TEXT, "By default, deleted and rejected rows are not returned."],
  ["unavailable", "fiscal_year_id", INTEGER, "Defaults to the current fiscal year."],
  ["unavailable", "account_id", TEXT, "Defaults to the primary account."],
  ["unavailable", "since", { ...TEXT, default: "30d" }],
  ["keep", "is_deleted", { ...INTEGER, default: 0 }],
  ["keep", "includeDeleted", FLAG],
  ["keep", "deleted", FLAG],
  ["keep", "only_deleted", { ...FLAG, default: false }],
  ["keep", "trashed", buildEnum("without with only", "without")],
  ["unavailable", "test_type", { ...TEXT, default: "unit" }],
  ["keep", "state", buildEnum("active deleted", "active")],
  ["keep", "test_clock", TEXT, "The response will not include rows with test clocks if this parameter is not set."],
])("decides %s for %s (%#)", ([kind, ...ruleCase]) => {
  expect(detect(ruleCase)?.bypass.kind).toBe(kind);
  expect(detect(ruleCase)?.requiresField).toBeFalsy();
});

test.for<RuleCase>([
  ["status", { ...TEXT, default: "none" }],
  ["audit_type", buildEnum("internal external", "internal")],
  ["test_passed", { ...FLAG, default: true }],
  ["warehouse", { ...TEXT, default: "main" }],
  ["direction", buildEnum("in out", "in")],
  ["channel", buildEnum("web retail", "web")],
  ["customer_status", buildEnum("active closed", "active")],
])("treats %s as a filter only if the rows have that field", (ruleCase) => {
  expect(detect(ruleCase)?.requiresField).toBe(true);
});

test.for<RuleCase>([
  ["sort", buildEnum("created updated", "created")],
  ["direction", buildEnum("asc desc", "desc")],
  ["type", buildEnum("json xml", "json")],
  ["locale", { ...TEXT, default: "en" }],
  ["expand", buildEnum("none all", "none")],
  ["fields", TEXT, "By default, only the id is returned."],
  ["include", buildEnum("none lines all", "none")],
  ["include_lines", { ...FLAG, default: false }, "Include the lines of each invoice."],
  ["includeInvoiceComponents", { ...FLAG, default: false }],
  ["include_paid_amount", { ...FLAG, default: false }],
  ["summaryOnly", { ...FLAG, default: false }],
  ["max_results", { ...INTEGER, default: 50 }],
  ["as_of", DATE, "Defaults to today."],
  ["date", DATE, "The date of the balances. Defaults to today."],
  ["end_date", DATE, "Balances as of this date. Defaults to today."],
  ["currency", buildEnum("USD EUR", "USD"), "The currency in which amounts are shown."],
  ["period", buildEnum("day week month", "month")],
  ["status", buildEnum("open closed all", "all")],
  ["status", buildEnum("open closed")],
  ["status", buildEnum("active pending"), "If not specified, both active and pending rows are returned."],
  ["status", TEXT, "If omitted, rows are returned regardless of their status."],
  ["status", buildEnum("open closed"), undefined, "By default, open rows are sorted first."],
  ["includeArchived", { ...FLAG, default: true }],
  ["unpaidOnly", { ...FLAG, default: false }],
  ["participating", { ...FLAG, default: false }, "If `true`, only shows your own rows."],
  ["expired", FLAG, "By default, all links are returned."],
  ["customer", TEXT, "Only used if `account` is not set."],
  ["account", TEXT, "Filter by account. Defaults to the authenticated user's account."],
  ["amount_type", buildEnum("net gross", "net")],
  ["date_field", buildEnum("created updated", "created"), "The field to filter by"],
  ["currency", { ...TEXT, default: "USD" }, "Only affects how amounts are displayed."],
  ["customer", TEXT, "Return only this customer's rows; by default all are returned."],
  ["status", buildEnum("open closed"), "If set, only rows of this status are returned, otherwise all rows."],
  ["from", DATE, "If omitted, results are not filtered by date."],
  ["due_after", DATE, "Invoices without a due date are not returned."],
  ["due_after", DATE, "Only rows due after this date. The time defaults to 00:00:00."],
  ["paid_after", DATE, "If no time zone is given, UTC is assumed."],
  ["customer", TEXT, "Filter by customer. Default value: null"],
  ["method", TEXT, "Only return customers for which this is the default payment method."],
  ["q", TEXT, "By default, only the name is searched."],
  ["filter", { ...TEXT, default: "{}" }],
  ["filter_type", buildEnum("and or", "and")],
  ["status", TEXT, "Filter by status. By default, all rows are returned, not only open ones."],
  ["company_id", TEXT, "Filter by company. Defaults to the company associated with the token."],
  ["test_type", TEXT],
  ["deleted", FLAG, "By default, all rows are returned."],
  ["detail_type", buildEnum("summary detailed", "summary")],
  ["sha", { ...TEXT, default: "none" }],
  ["from", DATE],
  ["from", { ...DATE, default: "1970-01-01" }],
  ["created_before", DATE, "Defaults to now."],
  ["month", INTEGER, "If no year is specified the default `year` is used."],
])("finds no omitted rows for %s (%#)", (ruleCase) => {
  expect(detect(ruleCase)).toBeUndefined();
});
