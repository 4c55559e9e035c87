/** Derives a corrected query from one that has a violation. A correction is offered only if it passes the guards. */

import {
  buildArguments,
  buildCall,
  buildColumn,
  buildConstant,
  copyWithAlias,
  replaceNode,
} from "../../syntax/build-nodes.ts";
import { formatQuery, parseQuery } from "../../syntax/codec.ts";
import type { SyntaxNode } from "../../syntax/syntax-node.ts";
import {
  findExpression,
  getChildExpressions,
  getFunctionName,
  getOperands,
  isSameName,
  visitNodes,
} from "../../syntax/traverse-nodes.ts";
import { type AnalysisInput, findViolation } from "./find-violation.ts";
import { containsAggregate, getAggregateKind } from "./functions.ts";
import { restartTransaction } from "./tables/table-statistics.ts";
import type { AggregateCheck, Violation } from "./violations.ts";

/** Edits `query` in place, and returns whether it applies. `call` is the node of `query` that `check` rejected. */
type Correction = (query: SyntaxNode, call: SyntaxNode, check: AggregateCheck) => boolean;

/** Bounds the candidates that are verified for one rejection, since each may run a probe query. */
const MAX_ATTEMPTS = 8;
const CORRECTIONS: Correction[] = [groupByCurrency, removeRepeatingJoin, aggregateDistinctRows];

/** Returns the text of a query like `query` that has no violation, or `undefined` if none was found. */
export async function findCorrectedSql(
  query: SyntaxNode,
  violation: Violation,
  input: AnalysisInput,
): Promise<string | undefined> {
  const { connection } = input;
  let remainingAttempts = MAX_ATTEMPTS;

  async function buildCorrection(original: SyntaxNode, { check }: Violation): Promise<string | undefined> {
    for (const applyCorrection of CORRECTIONS) {
      const candidate = structuredClone(original);
      const call = findSameNode(candidate, check.node);
      if (!call || !applyCorrection(candidate, call, check) || remainingAttempts-- <= 0) continue;
      try {
        const sql = await formatQuery(connection, candidate);
        (await connection.prepare(sql)).destroySync();
        const parsed = await parseQuery(connection, sql);
        const nextViolation = await findViolation(parsed, addCurrencyNames(input, check));
        const correctedSql = nextViolation ? await buildCorrection(parsed, nextViolation) : sql;
        if (correctedSql) return correctedSql;
      } catch {
        // The candidate is invalid, for example because it uses a column of the table that it no longer joins.
        await restartTransaction(connection);
      }
    }
    return undefined;
  }
  return buildCorrection(query, violation);
}

/** Returns `input` with the currency column of `check` among its names. A probe reads any other column as NULL. */
function addCurrencyNames(input: AnalysisInput, check: AggregateCheck): AnalysisInput {
  const currencyPath = check.guard === "mixedCurrencies" ? check.origin.currencyPath : [];
  const names = new Set([...input.referencedNames.names, ...currencyPath.map((name) => name.toLowerCase())]);
  return { ...input, referencedNames: { ...input.referencedNames, names } };
}

/** Finds the call in `query` that has the location of `node`, a node of an instrumented copy. */
export function findSameNode(query: SyntaxNode, node: SyntaxNode): SyntaxNode | undefined {
  let match: SyntaxNode | undefined;
  visitNodes(query, (candidate) => {
    const isSameCall = candidate.function_name === node.function_name && candidate.class === node.class;
    if (isSameCall && node.query_location !== undefined && candidate.query_location === node.query_location)
      match ??= candidate;
  });
  return match;
}

/** Adds the currency to the partition of a window, or to the columns and the grouping of the outermost SELECT. */
function groupByCurrency(query: SyntaxNode, call: SyntaxNode, check: AggregateCheck): boolean {
  const currency = check.guard === "mixedCurrencies" ? check.findCurrency() : undefined;
  const { select_list: items = [], group_expressions: groups = [], group_sets: groupSets = [[]] } = query;
  const isInOutermostSelect = getChildExpressions([items, query.having, query.qualify, query.modifiers]).some(
    (expression) => findExpression(expression, (node) => node === call),
  );
  if (!currency || !isInOutermostSelect) return false;
  const name = currency.column_names?.at(-1);
  const isSelected = name && items.some((item) => isSameName(item.column_names?.at(-1), name));
  // It is appended, so that positions in GROUP BY and ORDER BY remain valid.
  if (!isSelected) items.push(copyWithAlias(currency, name && /currency/i.test(name) ? undefined : "currency"));
  if (call.class === "WINDOW") call.partitions = [currency, ...(call.partitions ?? [])];
  if (query.aggregate_handling === "FORCE_AGGREGATES" || !(groups.length > 0 || items.some(containsAggregate)))
    return true;
  if (call.class === "WINDOW" && isSelected) return true;
  query.group_expressions = [...groups, name ? currency : buildConstant(items.length)];
  query.group_sets = groupSets.map((set) => [...set, groups.length]);
  return true;
}

/** Makes the repeating join a semi join, which only filters, or removes it if it is a left join. */
function removeRepeatingJoin(query: SyntaxNode, call: SyntaxNode, check: AggregateCheck): boolean {
  if (check.guard !== "fanOut") return false;
  let isChanged = false;
  visitNodes(query, ({ select_list: items, from_table: from }) => {
    // Without the join, `count(*)` would count the rows of another table.
    const countsRows = items?.some((item) => findExpression(item, (node) => getFunctionName(node) === "count_star"));
    if (countsRows || !items?.some((item) => findExpression(item, (node) => node === call))) return;
    for (let join = from; join?.type === "JOIN" && !isChanged; join = join.left) {
      if (join.ref_type !== "REGULAR" || !check.repeatedBy.some((name) => isSameName(name, join?.right?.table_name)))
        continue;
      isChanged = join.join_type === "INNER" || join.join_type === "LEFT";
      if (join.join_type === "INNER") join.join_type = "SEMI";
      else if (isChanged) replaceNode(join, join.left ?? {});
    }
  });
  return isChanged;
}

/** Replaces `sum(x)` with the sum of the list of distinct pairs of a row's key and `x`. */
function aggregateDistinctRows(_query: SyntaxNode, call: SyntaxNode, check: AggregateCheck): boolean {
  const key = check.guard === "fanOut" && call.class === "FUNCTION" ? check.findRowKey() : undefined;
  const [value, ...otherOperands] = getOperands(call);
  if (!key || !value || !/^(f?sum|f?avg|mean|exact_avg)$/.test(getFunctionName(call))) return false;
  const pairs = { ...buildCall("list", buildCall("row", value, ...key)), distinct: true, filter: call.filter };
  const getValue = {
    class: "LAMBDA",
    type: "LAMBDA",
    syntax_type: "LAMBDA_KEYWORD",
    lhs: buildColumn("pair"),
    expr: { class: "OPERATOR", type: "ARRAY_EXTRACT", children: [buildColumn("pair"), buildConstant(1)] },
  };
  const values = buildCall("list_transform", pairs, getValue);
  const sum = buildCall("list_sum", values);
  const average = {
    ...buildCall("exact_div"),
    arguments: [
      ...(buildArguments([sum, buildCall("list_count", values)]) ?? []),
      ...(otherOperands.length > 0 ? (call.arguments?.slice(1) ?? []) : []),
    ],
  };
  replaceNode(call, copyWithAlias(getAggregateKind(call) === "sum" ? sum : average, call.alias));
  return true;
}
