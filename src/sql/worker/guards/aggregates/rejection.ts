/** Builds the error for a violation: its cause with values, a correction, and the `allow` value. */

import { truncateText } from "../../../../core/text/words.ts";
import { getUnionName } from "../../../parser/qualified-names.ts";
import { WorkerQueryError } from "../../errors.ts";
import { findPeerPlans } from "../../profiles/peer-tables.ts";
import { buildCall, buildColumn, buildSelect, copyWithAlias } from "../../syntax/build-nodes.ts";
import { formatQuery } from "../../syntax/codec.ts";
import type { SyntaxNode } from "../../syntax/syntax-node.ts";
import { findCorrectedSql, findSameNode } from "./corrections.ts";
import { type AnalysisInput, MISSING_CURRENCY_CODE } from "./find-violation.ts";
import { buildCurrencyLookup } from "./probe/correction-inputs.ts";
import type { CurrencyOrigin } from "./probe/trace.ts";
import { LOCAL_CURRENCY_PREFIX } from "./tables/currency-source.ts";
import type { Violation } from "./violations.ts";

const MAX_EXPRESSION_CHARS = 120;
const MAX_LISTED_CURRENCIES = 8;
const MAX_CURRENCY_CHARS = 40;
/** A longer corrected query would be cut off with the message, so it is only in `correctedSql`. */
const MAX_QUOTED_QUERY_CHARS = 1200;

export async function createViolationError(
  query: SyntaxNode,
  violation: Violation,
  input: AnalysisInput,
): Promise<WorkerQueryError> {
  const { check, values } = violation;
  const correctedSql = await findCorrectedSql(query, violation, input);
  const quotedSql = correctedSql && correctedSql.length <= MAX_QUOTED_QUERY_CHARS ? correctedSql : undefined;
  const expression = await describeExpression(query, check.node, input);
  const sentences =
    check.guard === "fanOut"
      ? describeFanOut(expression, check.tableName, check.repeatedBy, values.map(Number))
      : describeMixedCurrencies(expression, check.origin, values);
  sentences.push(`If this is intended, pass allow: ["${check.guard}"].`);
  if (quotedSql) sentences.push(`Corrected query: ${quotedSql}`);
  else if (check.guard === "fanOut") sentences.push(DISTINCT_ROWS_HINT);
  else if (check.origin.amountPath.length > 0 && check.origin.currencyPath.length > 0) {
    const exampleQuery = buildTotalsQuery(check.origin, hasPeerTable(check.origin, input));
    sentences.push(`For example: ${await formatQuery(input.connection, exampleQuery)}`);
  }
  return Object.assign(new WorkerQueryError(check.guard, sentences.join(" ")), { correctedSql });
}

/** Whether the query also reads the table of `origin` in another profile, which an example on that table would omit. */
function hasPeerTable({ tableName }: CurrencyOrigin, { tables }: AnalysisInput): boolean {
  const plans = tables.map(({ plan }) => plan);
  return plans.some((plan) => plan.name === tableName && findPeerPlans(plan, plans).length > 0);
}

const DISTINCT_ROWS_HINT =
  "To count each row once in a group, write list_sum(list_transform(list(DISTINCT row(amount, id)), lambda pair: pair[1])) with your own amount and key columns.";

async function describeExpression(query: SyntaxNode, node: SyntaxNode, { connection }: AnalysisInput): Promise<string> {
  const original = findSameNode(query, node);
  const sql = await formatQuery(connection, buildSelect([copyWithAlias(original ?? node)], { type: "EMPTY" }));
  return `${truncateText(sql.replace(/^SELECT /, ""), MAX_EXPRESSION_CHARS)}${original ? "" : ", in a view,"}`;
}

function describeFanOut(
  expression: string,
  tableName: string,
  repeatedBy: string[],
  [valueCount = 0, rowCount = 0]: number[],
): string[] {
  const causes = [...new Set(repeatedBy)].join(" or ") || "another table";
  const countsText = `in one group, ${valueCount} values come from ${rowCount} ${rowCount === 1 ? "row" : "rows"}`;
  return [
    valueCount < rowCount
      ? `${expression} would omit rows of ${tableName} that have equal values: ${countsText}. DISTINCT does not undo the repetition by ${causes}.`
      : `${expression} would count rows of ${tableName} more than once, because they are repeated by ${causes}: ${countsText}.`,
    "Aggregate each table before the join, filter with EXISTS instead of joining, or sum a column of the table that has more rows.",
  ];
}

function describeMixedCurrencies(
  expression: string,
  { tableName, amountPath, ancestors, currencyPath }: CurrencyOrigin,
  values: string[],
): string[] {
  const codes = [...new Set(values)].sort();
  const codeList = codes
    .slice(0, MAX_LISTED_CURRENCIES)
    .map((code) =>
      code.startsWith(LOCAL_CURRENCY_PREFIX)
        ? truncateText(code, MAX_EXPRESSION_CHARS)
        : truncateText(code, MAX_CURRENCY_CHARS),
    )
    .join(", ");
  const currencyColumn = [ancestors.at(-1)?.tableName ?? tableName, ...currencyPath].join(".");
  return [
    `${expression} would add amounts in ${codes.length} currencies: ${codeList}${codes.length > MAX_LISTED_CURRENCIES ? ", …" : ""}.`,
    ...(amountPath.length > 0 && currencyPath.length > 0
      ? [`The currency of ${[tableName, ...amountPath].join(".")} is ${currencyColumn}.`]
      : []),
    "Group by the currency, filter to one, or multiply by an exchange rate.",
    ...(codes.some((code) => code.startsWith(LOCAL_CURRENCY_PREFIX))
      ? [
          "The rows do not state a profile's local currency. The operator can set it in profiles.<name>.namespaces.<name>.columns.<column>.currency.",
        ]
      : []),
    ...(codes.includes(MISSING_CURRENCY_CODE)
      ? [
          `To state the currency of rows that have none, use coalesce(nullif(${currencyPath.join(".")}, ''), 'EUR') with its code.`,
        ]
      : []),
  ];
}

/** Builds a query for the totals by currency of the column of `origin`, in all profiles if `isUnion`. */
function buildTotalsQuery(origin: CurrencyOrigin, isUnion: boolean): SyntaxNode {
  const { amountPath } = origin;
  const tableName = isUnion ? getUnionName(origin.tableName) : origin.tableName;
  const items = [
    copyWithAlias(buildCurrencyLookup(tableName, origin, isUnion), "currency"),
    buildCall("sum", buildColumn(...amountPath)),
  ];
  return {
    ...buildSelect(items, { type: "BASE_TABLE", table_name: tableName }),
    aggregate_handling: "FORCE_AGGREGATES",
  };
}
