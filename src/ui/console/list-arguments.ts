import { normalizeName } from "../../core/text/words.ts";
import type { UiJsonObject } from "../components/json.ts";

/** Matches the normalized name of a pagination parameter. SQL reads every page, and rejects such an argument. */
const PAGINATION_NAME_PATTERN =
  /^(page|page(number|size|limit|offset|cursor|token)|(items)?perpage|limit|offset|top|skip|cursor|maxresults|startingafter|endingbefore)$/;
const BUILT_IN_NAMES = ["_rows", "_cursor", "_fields", "_profile"];

/** Returns the `arguments` of a query that reads `tableName` with the filters among a list tool's `listArgs`. */
export function buildTableArguments(tableName: string, listArgs: UiJsonObject): UiJsonObject {
  const filters = Object.entries(listArgs).filter(
    ([name]) => !BUILT_IN_NAMES.includes(name) && !PAGINATION_NAME_PATTERN.test(normalizeName(name)),
  );
  return { [tableName]: Object.fromEntries(filters) };
}
