/** Traces sums, products and other functions of several values in one row. */
import {
  buildCall,
  buildCase,
  buildCoalesce,
  buildComparison,
  buildConstant,
  buildIsNotNull,
  buildTryCast,
  NULL_NODE,
} from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { getOperands } from "../../../syntax/traverse-nodes.ts";
import { LOCAL_CURRENCY_PREFIX } from "../tables/currency-source.ts";
import { VALUE_SEPARATOR } from "../violations.ts";
import { buildCompositeId, type Scope } from "./scope.ts";
import {
  type CurrencyTrace,
  coalesceBuilders,
  inheritFromOperands,
  mapCurrency,
  mergeCurrencies,
  type NodeBuilder,
  type Term,
  type Trace,
} from "./trace.ts";

const MAX_TERMS = 256;
/** A factor that changes the unit or the sign of an amount, but not its currency. */
const POWER_OF_TEN_PATTERN = String.raw`-?(10*(\.0*)?|0\.0*10*)`;

/** Traces `node`, which adds or subtracts `operands`. Each operand keeps its terms, since a sum distributes over them. */
export function traceAddition(node: SyntaxNode, operands: Trace[], { context }: Scope): Trace {
  const additiveTerms = operands.flatMap(({ terms, isNonAdditive }) => (isNonAdditive ? [] : terms));
  const inherited = inheritFromOperands(operands);
  const { currency, canDiffer } = combineCurrencies(operands);
  // A difference of two rows' amounts is checked only once it is summed: it may be a mere test for similarity.
  const buildOwnViolation =
    currency && canDiffer && inherited.aggregateKind === "total"
      ? context.reporter.createReport(
          { guard: "mixedCurrencies", node, origin: currency.origin, findCurrency: () => undefined },
          () => ({ isViolated: buildIsMixed(currency.build()), values: [currency.build()] }),
        )
      : undefined;
  return {
    ...inherited,
    terms: additiveTerms.length > 0 ? additiveTerms : multiplyTerms(operands),
    currency,
    isNonAdditive: isNonAdditive(operands),
    buildViolation: coalesceBuilders([inherited.buildViolation, buildOwnViolation]),
  };
}

/** Traces any function of `operands`. Its result belongs to the combination of their rows, and has their currency. */
export function traceCombination(operands: Trace[]): Trace {
  const variables = operands.filter(({ terms }) => terms.length > 0);
  return {
    ...inheritFromOperands(operands),
    terms: multiplyTerms(operands),
    currency: combineCurrencies(operands).currency,
    isNonAdditive: isNonAdditive(operands),
    isPerUnit: variables.length > 0 && variables.every(({ isPerUnit }) => isPerUnit),
  };
}

/**
 * Traces `node`, which multiplies or divides its two `operands`. `isCurrencySelected` is true in a CASE branch that is
 * chosen by currency.
 */
export function traceProduct(
  node: SyntaxNode,
  operands: Trace[],
  isDivision: boolean,
  isCurrencySelected: boolean,
): Trace {
  const combined = traceCombination(operands);
  const amountIndex = operands.findIndex(({ currency }) => currency);
  const [amount, factor] = [operands[amountIndex], operands[1 - amountIndex]];
  if (!amount?.currency || !factor) {
    const rates = operands.map(({ rate }) => rate);
    if (rates.every((rate) => rate))
      return { ...combined, rate: rates.find((rate) => rate !== "candidate") ?? "candidate" };
    return restrictToNonZero({ ...combined, dependsOnCurrency: false }, node);
  }
  if (isDivision && operands[1]?.currency) {
    if (amountIndex === 0 && amount.isProductOfAmounts)
      return restrictToNonZero({ ...combined, currency: amount.currency }, node);
    // A ratio of amounts has no currency.
    return { ...combined, currency: undefined, isNonAdditive: true };
  }

  const { currency } = amount;
  const isChosenByCurrency =
    factor.rate === "byCurrency" ||
    (factor.dependsOnCurrency && !factor.currency && factor.terms.length === 0) ||
    (factor.rate === "candidate" && (isCurrencySelected || currency.isSelected));
  if (factor.rate !== "exchange" && !isChosenByCurrency) {
    const isProductOfAmounts = amount.isProductOfAmounts || Boolean(factor.currency);
    return restrictToNonZero({ ...combined, currency, isProductOfAmounts }, node);
  }
  const factorText = buildTryCast(getOperands(node)[1 - amountIndex] as SyntaxNode, "VARCHAR");
  const isUnconverted = buildCall("regexp_full_match", factorText, buildConstant(POWER_OF_TEN_PATTERN));
  const isExchangeRate = factor.rate === "exchange";
  const isJoinedByProfile = factor.dependsOnProfile && factor.terms.length > 0;
  const remainingCurrency = {
    ...currency,
    build: () => (isExchangeRate ? buildTryCast(NULL_NODE, "VARCHAR") : buildCase(isUnconverted, currency.build())),
    buildConversion: factor.terms.length > 0 ? undefined : createConversionBuilder(currency, factorText, isUnconverted),
  };
  // The rate of a profile converts one currency. Two profiles may have the same rate for their unnamed local currencies.
  if (isJoinedByProfile)
    remainingCurrency.buildConversion = createConversionBuilder(
      mapCurrency(currency, (code) =>
        buildCase(buildCall("starts_with", code, buildConstant(LOCAL_CURRENCY_PREFIX)), NULL_NODE, code),
      ),
      factorText,
      buildIsNotNull(NULL_NODE),
    );
  // The rate's row is not part of the identity: an amount that is converted at two rates is counted twice.
  return restrictToNonZero(
    {
      ...combined,
      terms: amount.terms,
      currency: isExchangeRate && !isJoinedByProfile ? undefined : remainingCurrency,
    },
    node,
  );
}

/** Returns the `buildConversion` of an amount in `currency` after the constant `factorText` is applied to it. */
function createConversionBuilder(
  currency: CurrencyTrace,
  factorText: SyntaxNode,
  isUnconverted: SyntaxNode,
): NodeBuilder {
  return () => {
    const previous = currency.buildConversion?.() ?? NULL_NODE;
    const origin = buildCoalesce([previous, currency.build()]);
    const conversion = buildCall(
      "concat",
      origin,
      buildConstant("*"),
      buildCall("ltrim", factorText, buildConstant("-")),
    );
    return buildCase(isUnconverted, previous, buildCase(buildIsNotNull(origin), conversion));
  };
}

/** Excludes the rows where `value` is zero from sums of `trace`. */
export function restrictToNonZero(trace: Trace, value: SyntaxNode): Trace {
  const isNonZero = buildComparison(buildTryCast(value, "DOUBLE"), "DISTINCT_FROM", buildConstant(0));
  const { terms, currency } = trace;
  return {
    ...trace,
    terms: terms.map((term) => ({ ...term, buildSumId: () => buildCase(isNonZero, term.buildSumId()) })),
    currency: currency && mapCurrency(currency, (node) => buildCase(isNonZero, node)),
  };
}

/** Builds a test of whether the currency text `code` lists several currencies. */
export function buildIsMixed(code: SyntaxNode): SyntaxNode {
  return buildCall("contains", code, buildConstant(VALUE_SEPARATOR));
}

/** Returns one term for each way to choose a term from every operand that is not constant. */
export function multiplyTerms(operands: Pick<Trace, "terms">[]): Term[] {
  let combinations: Term[][] = [[]];
  for (const { terms } of operands.filter((operand) => operand.terms.length > 0)) {
    combinations = combinations.flatMap((factors) => terms.map((term) => [...factors, term]));
    if (combinations.length > MAX_TERMS) throw new LineageAnalysisError("an expression has too many terms");
  }
  return combinations.flatMap((factors): Term | Term[] => {
    const [first] = factors;
    if (!first || factors.length === 1) return factors;
    return {
      key: factors.map(({ key }) => key).join("*"),
      buildSumId: () => {
        const ids = factors.map((factor) => factor.buildSumId());
        // A factor that is zero has no sum id, but still distinguishes the combination from others.
        return buildProductId(
          ids,
          factors.map((factor) => buildCoalesce([factor.buildSumId(), factor.buildAverageId()])),
        );
      },
      buildAverageId: () => buildProductId(factors.map((factor) => factor.buildAverageId())),
      buildDivisor: factors.find(({ buildDivisor }) => buildDivisor)?.buildDivisor,
      isDistinct: factors.some(({ isDistinct }) => isDistinct),
      tableName: first.tableName,
      repeatedBy: first.repeatedBy.filter((name) => !factors.some(({ tableName }) => tableName === name)),
    };
  });
}

/** Builds the id of a combination of rows. It consists of `parts`, and is NULL if all of `ids` are. */
function buildProductId(ids: SyntaxNode[], parts: SyntaxNode[] = ids): SyntaxNode {
  return buildCase(buildIsNotNull(buildCoalesce(ids)), buildCompositeId(parts));
}

function isNonAdditive(operands: Trace[]): boolean {
  const variables = operands.filter(({ terms }) => terms.length > 0);
  return variables.length > 0 && variables.every((operand) => operand.isNonAdditive);
}

/** Returns the currency of a value that contains all `operands`. Where they differ, its text lists each code. */
function combineCurrencies(operands: Trace[]): { currency?: CurrencyTrace; canDiffer: boolean } {
  const currencies = operands.flatMap(({ currency }) => currency ?? []);
  const currency = mergeCurrencies(currencies, buildCoalesce);
  if (!currency || currencies.length < 2 || currency.key || currency.codes.length < 2)
    return { currency, canDiffer: false };
  const joinCodes = (codes: SyntaxNode[]): SyntaxNode => {
    const distinctCodes = buildCall("list_sort", buildCall("list_distinct", buildCall("list_value", ...codes)));
    return buildCall("list_aggregate", distinctCodes, buildConstant("string_agg"), buildConstant(VALUE_SEPARATOR));
  };
  return { currency: mergeCurrencies(currencies, joinCodes), canDiffer: true };
}
