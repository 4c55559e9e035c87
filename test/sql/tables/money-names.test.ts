import { expect, test } from "vitest";
import { getCurrencyQualifiers, isBaseCurrencyName, isMoneyPath } from "../../../src/sql/tables/money-names.ts";

test.each([
  ["acommodity", []],
  ["doccurrency", []],
  ["transactioncurrencyid", []],
  ["feecurrency", ["fee"]],
  ["multicurrency", undefined],
  ["max_concurrency", undefined],
  ["ascommodityside", undefined],
])("finds the currency word in the unseparated name %s", (name, expectedQualifiers) => {
  expect(getCurrencyQualifiers(name)).toEqual(expectedQualifiers);
});

test.each([
  ["stock_value", true],
  ["hours_cost", true],
  ["amount_per_month", true],
  ["price_per_kg", true],
  ["revenue_last_30_days", true],
  ["balance_last_month", true],
  ["payment_volume", true],
  ["amount_minor_units", true],
  ["price.units", true],
  ["hours_per_day", false],
  ["total_hours", false],
  ["due_in_days", false],
  ["orders_last_30_days", false],
  ["points_balance", false],
])("the integer %s is money: %s", (path, isMoney) => {
  expect(isMoneyPath(path.split("."), false)).toBe(isMoney);
});

test.each([
  ["amount_local", true],
  ["local_amount", true],
  ["amount_company_currency", true],
  ["local_tax", false],
  ["company_contribution", false],
])("%s is in the base currency: %s", (name, isBaseCurrency) => {
  expect(isBaseCurrencyName(name)).toBe(isBaseCurrency);
});
