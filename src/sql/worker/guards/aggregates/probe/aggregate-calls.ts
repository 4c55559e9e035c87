/** Traces aggregate and window function calls, and creates the checks of sums and averages. */

import {
  buildAnd,
  buildArguments,
  buildCall,
  buildCase,
  buildCoalesce,
  buildComparison,
  buildConstant,
  buildIsNotNull,
  buildTryCast,
  buildWindow,
} from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";
import { getChildExpressions, getFunctionName, getOperands } from "../../../syntax/traverse-nodes.ts";
import { type AggregateKind, getAggregateKind } from "../functions.ts";
import { VALUE_SEPARATOR } from "../violations.ts";
import { buildIsMixed, traceCombination } from "./arithmetic.ts";
import { findCurrencyExpression, findRowKey } from "./correction-inputs.ts";
import { assertTermCount } from "./limit-terms.ts";
import type { Scope } from "./scope.ts";
import {
  CONSTANT_TRACE,
  type CurrencyTrace,
  coalesceBuilders,
  createTerm,
  inheritFromOperands,
  mapCurrency,
  mapTrace,
  markRepeated,
  mergeBranches,
  type NodeBuilder,
  prefixTermKeys,
  removeKeys,
  restrictTrace,
  type Term,
  type Trace,
} from "./trace.ts";

/** The rows that a call aggregates. */
export interface AggregateInput {
  scope: Scope;
  /** Describes the SELECT in messages. */
  name: string;
  traceExpression(node: SyntaxNode): Trace;
  buildRowId: NodeBuilder;
  /** The `valueKey` of each column that is constant within a group. */
  groupKeys: (string | undefined)[];
  /** Whether an input row can be in several groups, as with ROLLUP or a window. */
  hasOverlappingGroups: boolean;
}

/** The decimal places to which the sum of each `1 / divisor` is compared with a row count. */
const FRACTION_SUM_SCALE = 4;
const OFFSET_WINDOW_PATTERN = /^(lag|lead|(first|last|nth)_value|fill)$/;

/** Traces `call`, an aggregate or a window function over `input`. */
export function traceAggregateCall(call: SyntaxNode, input: AggregateInput): Trace {
  const tracesByChild = new Map(getChildExpressions(call).map((child) => [child, input.traceExpression(child)]));
  const operands = getOperands(call).map((operand) => tracesByChild.get(operand) ?? CONSTANT_TRACE);
  const name = getFunctionName(call);
  const kind = OFFSET_WINDOW_PATTERN.test(name) ? "selection" : (getAggregateKind(call) ?? "count");
  const argument = /^(weighted_avg|wavg|regr_)/.test(name)
    ? traceCombination(operands)
    : (operands[0] ?? CONSTANT_TRACE);
  const result =
    kind === "selection" ? traceSelection(call, argument, input) : traceSummary(call, kind, argument, input);

  const { buildViolation: buildInputViolation } = inheritFromOperands([...tracesByChild.values()]);
  // A wrong sort key changes the result in every row of a window's partition, whatever the frame.
  const buildInheritedViolation =
    buildInputViolation &&
    (() =>
      call.class === "WINDOW"
        ? buildWindow("max", [buildInputViolation()], call.partitions)
        : buildAggregate(call, "max", [buildInputViolation()]));
  const filter = tracesByChild.get((call.filter ?? call.filter_expr) as SyntaxNode);
  const { currency } = result;
  return {
    ...result,
    buildViolation: coalesceBuilders([buildInheritedViolation, result.buildViolation]),
    currency: currency && {
      ...currency,
      key: isGroupedByCurrency(argument.currency, input) ? argument.currency?.key : undefined,
      isSelected: currency.isSelected || filter?.dependsOnCurrency,
    },
  };
}

/** Traces a function that returns `argument` from one of its rows, by applying the same function to the trace. */
function traceSelection(call: SyntaxNode, argument: Trace, input: AggregateInput): Trace {
  const name = getFunctionName(call);
  const [value = {}, ...otherOperands] = getOperands(call);
  const isOffset = /^(lag|lead)$/.test(name);
  const source = prefixTermKeys({ ...argument, buildViolation: undefined }, input.scope.context.createName());
  const selected = mapTrace(removeKeys(source), (node) => {
    if (name === "min" || name === "max") return buildAggregate(call, `arg_${name}_null`, [node, value]);
    const operands = [node, ...(isOffset ? otherOperands.slice(0, 1) : otherOperands)];
    return { ...call, alias: undefined, arguments: buildArguments(operands), ...(name === "fill" && node) };
  });
  const canRepeat = input.hasOverlappingGroups && !isOffset;
  const trace = canRepeat ? markRepeated(selected, [describeOverlap(call)]) : selected;
  return isOffset && otherOperands[1] ? mergeBranches([trace, input.traceExpression(otherOperands[1])]) : trace;
}

/** Traces a function that computes one value from the `argument` of all its rows. */
function traceSummary(call: SyntaxNode, kind: AggregateKind, argument: Trace, input: AggregateInput): Trace {
  const isWindow = call.class === "WINDOW";
  const buildFirst = (node: SyntaxNode): SyntaxNode => buildAggregate(call, "min", [node]);
  // A ranking or a running value is different in each row. Any other result is identified by the first row of its group.
  const isPerRow = isWindow && (kind === "count" || Boolean(call.orders?.length));
  const buildGroupId = (): SyntaxNode => (isPerRow ? input.buildRowId() : buildFirst(input.buildRowId()));
  const groupTerm = {
    ...createTerm(input.scope.context.createName(), input.name, buildGroupId),
    isDistinct: isPerRow || !isWindow,
  };
  if (kind === "count") return { terms: [groupTerm], aggregateKind: "count" };

  const value = getOperands(call)[0] ?? buildConstant(1);
  const { terms, currency } = restrictTrace(argument, buildIsNotNull(value));
  const resultCurrency = currency && mapCurrency(currency, buildFirst);
  const statistic: Trace = { terms: [groupTerm], currency: resultCurrency, rate: argument.rate, isNonAdditive: true };
  if (kind === "statistic") return statistic;

  if (input.scope.context.reporter.enabledGuards.includes("fanOut")) assertTermCount(terms);
  const buildViolation = coalesceBuilders([
    // `list(DISTINCT …)` is the means to count each row once.
    ...(kind === "list" && call.distinct ? [] : terms.map((term) => createFanOutReport(call, kind, term, input))),
    currency && createCurrencyReport(call, currency, input),
  ]);
  if (kind === "average") return { ...statistic, buildViolation, aggregateKind: "total" };

  const subtotalTerms = terms.map((term): Term => {
    // The fractions of one row may be in several subtotals, so each subtotal is a row of its own.
    if (term.buildDivisor) return groupTerm;
    const canOverlap = !isWindow && (!term.isDistinct || input.hasOverlappingGroups);
    return {
      ...term,
      key: `${groupTerm.key}/${term.key}`,
      buildSumId: () => buildFirst(term.buildSumId()),
      buildAverageId: buildGroupId,
      buildSumIdList: canOverlap ? () => buildCall("list_distinct", buildIdList(call, term)) : undefined,
      isDistinct: term.isDistinct && !input.hasOverlappingGroups,
      repeatedBy: input.hasOverlappingGroups ? [...term.repeatedBy, describeOverlap(call)] : term.repeatedBy,
    };
  });
  const subtotal = {
    terms: terms.length > 0 ? subtotalTerms : [groupTerm],
    currency: resultCurrency,
    lacksCurrency: argument.lacksCurrency,
  };
  if (kind === "list") return { ...subtotal, buildListViolation: buildViolation };
  return { ...subtotal, buildViolation, aggregateKind: terms.length > 0 ? "total" : "count" };
}

function createFanOutReport(
  call: SyntaxNode,
  kind: AggregateKind,
  term: Term,
  input: AggregateInput,
): NodeBuilder | undefined {
  if (term.isDistinct || (term.buildDivisor && (kind === "average" || call.distinct))) return undefined;
  const { reporter } = input.scope.context;
  const { tableName, repeatedBy } = term;
  const check = { node: call, tableName, repeatedBy, findRowKey: () => findRowKey(call, input.scope) };
  return reporter.createReport({ guard: "fanOut", ...check }, () => {
    const id = kind === "average" ? term.buildAverageId() : term.buildSumId();
    let valueCount = buildAggregate(call, "count", [id]);
    let rowCount = { ...valueCount, distinct: true };
    if (call.distinct) {
      // DISTINCT removes the repeated rows, but also different rows that have equal values.
      valueCount = {
        ...buildAggregate(call, "count", getOperands(call).slice(0, 1), buildIsNotNull(id)),
        distinct: true,
      };
      return { isViolated: buildComparison(valueCount, "LESSTHAN", rowCount), values: [valueCount, rowCount] };
    }
    if (term.buildDivisor) {
      const divisor = buildTryCast(buildCoalesce([term.buildDivisor(), buildConstant(1)]), "DOUBLE");
      const fractionSum = buildAggregate(
        call,
        "sum",
        [buildCall("pow", divisor, buildConstant(-1))],
        buildIsNotNull(id),
      );
      valueCount = buildCall("round", fractionSum, buildConstant(FRACTION_SUM_SCALE));
    } else if (kind !== "average" && term.buildSumIdList && call.class !== "WINDOW") {
      reporter.hasSkippedIdLists = !reporter.comparesIdLists;
      if (reporter.comparesIdLists) {
        valueCount = buildCall("list_count", buildIdList(call, term));
        rowCount = { ...buildCall("list_unique", buildIdList(call, term)), distinct: false };
      }
    }
    return { isViolated: buildComparison(valueCount, "GREATERTHAN", rowCount), values: [valueCount, rowCount] };
  });
}

function createCurrencyReport(
  call: SyntaxNode,
  currency: CurrencyTrace,
  input: AggregateInput,
): NodeBuilder | undefined {
  if (currency.codes.length < 2 || isGroupedByCurrency(currency, input)) return undefined;
  const check = {
    node: call,
    origin: currency.origin,
    findCurrency: () => findCurrencyExpression(call, currency, input.scope),
  };
  return input.scope.context.reporter.createReport({ guard: "mixedCurrencies", ...check }, () => {
    const code = currency.build();
    const separator = buildConstant(VALUE_SEPARATOR);
    const [lowest = {}, highest = {}] = ["min", "max"].map((name) => buildAggregate(call, name, [code]));
    // Over a running frame, listing every code would take quadratic time.
    const codes =
      call.class === "WINDOW"
        ? buildCall("concat_ws", separator, lowest, buildCall("nullif", highest, lowest))
        : { ...buildAggregate(call, "string_agg", [code, separator]), distinct: true };
    const allCodes = currency.buildConversion
      ? buildCoalesce([buildCodesWithSharedRate(call, currency.buildConversion()), codes])
      : codes;
    return { isViolated: buildIsMixed(allCodes), values: [allCodes] };
  });
}

/** Builds the list of the converted currencies of a group if two of them have the same constant rate, or else NULL. */
function buildCodesWithSharedRate(call: SyntaxNode, conversion: SyntaxNode): SyntaxNode {
  const aggregateDistinct = (name: string, ...operands: SyntaxNode[]): SyntaxNode => ({
    ...buildAggregate(call, name, operands),
    distinct: true,
  });
  const extract = (pattern: string): SyntaxNode => buildCall("regexp_extract", conversion, buildConstant(pattern));
  return buildCase(
    buildComparison(
      aggregateDistinct("count", conversion),
      "GREATERTHAN",
      aggregateDistinct("count", extract("[*].*")),
    ),
    aggregateDistinct("string_agg", extract("[^*]*"), buildConstant(VALUE_SEPARATOR)),
  );
}

function isGroupedByCurrency(currency: CurrencyTrace | undefined, { groupKeys }: AggregateInput): boolean {
  return currency?.key !== undefined && !currency.isKeyNullable && groupKeys.includes(currency.key);
}

/** Builds the list of the ids of all source rows of `term` in a group, with repetitions. */
function buildIdList(call: SyntaxNode, { buildSumId, buildSumIdList }: Term): SyntaxNode {
  const list = buildAggregate(call, "list", [(buildSumIdList ?? buildSumId)()]);
  return buildSumIdList ? buildCall("flatten", list) : list;
}

/** Builds a call of the aggregate `name` over the same rows as `call`: it has the same FILTER and the same window. */
function buildAggregate(call: SyntaxNode, name: string, operands: SyntaxNode[], condition?: SyntaxNode): SyntaxNode {
  const filter = buildAnd([call.filter ?? call.filter_expr, condition].filter((node) => node !== undefined));
  if (call.class !== "WINDOW") return { ...buildCall(name, ...operands), filter };
  const replacedFields = { function_name: name, qualified_name: undefined, arguments: buildArguments(operands) };
  return {
    ...call,
    ...replacedFields,
    type: "WINDOW_AGGREGATE",
    alias: undefined,
    distinct: false,
    filter_expr: filter,
  };
}

function describeOverlap(call: SyntaxNode): string {
  return call.class === "WINDOW" ? `the window function ${getFunctionName(call)}` : "the grouping sets";
}
