import { CallError } from "../../../core/errors.ts";
import { stringifyLosslessJson } from "../../../core/json/lossless.ts";
import type { DefaultFilter } from "../../../namespaces/default-filters/model.ts";
import type { SqlTableSource } from "../../tables/table-catalog.ts";
import { setArgument } from "./source-filters.ts";

/** The statuses with which an API rejects the value of a filter. */
const FILTER_REJECTION_STATUSES = [400, 403, 422, 501];
const MAX_LISTED_VALUES = 20;

/** Creates the error for the `filters` of `source`, whose defaults cannot be bypassed for `reason`. */
export function createDefaultFilterError(source: SqlTableSource, filters: DefaultFilter[], reason: string): CallError {
  const defaults = filters.map(({ argument, apiDefault, enumValues }) => {
    const values = enumValues.length > 0 ? `; values: ${enumValues.slice(0, MAX_LISTED_VALUES).join(", ")}` : "";
    return `${argument} (default: ${stringifyLosslessJson(apiDefault)}${values})`;
  });
  const exampleArgs = filters.reduce((args, { argument }) => setArgument(args, argument, "…"), {});
  return new CallError(
    "defaultFilterNotBypassed",
    `The query has no result, because the API omits rows of ${source.name} by the default of ${defaults.join(" and ")}. ${reason} State the rows to read with arguments: ${JSON.stringify({ [source.name]: exampleArgs })}. The result then covers only those rows.`,
  );
}

export function isDefaultFilterError(error: unknown): error is CallError {
  return error instanceof CallError && error.code === "defaultFilterNotBypassed";
}

/** Returns whether `error` may be the API's rejection of a filter value. */
export function isFilterRejection(error: unknown): error is CallError {
  return (
    error instanceof CallError && error.kind === "api" && FILTER_REJECTION_STATUSES.includes(error.data.status ?? 0)
  );
}
