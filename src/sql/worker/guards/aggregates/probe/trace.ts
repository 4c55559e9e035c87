/**
 * A trace describes where the value of an expression comes from: which rows, and in which currency. It has static properties,
 * which prove most totals safe, and builders of the SQL expressions that compute the same properties for each row.
 */
import { memoize, memoizeByKey } from "../../../../../core/memoize.ts";
import { buildCase, buildCoalesce } from "../../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../../syntax/syntax-node.ts";

/** Builds an expression of the probe query. A call may add hidden columns to subqueries, so it is made only on demand. */
export type NodeBuilder = () => SyntaxNode;

/** One additive part of a value: `a.x - b.y` has two terms. A total must count the rows of each term once. */
export interface Term {
  /** Equal for terms that read the same column of the same FROM item. */
  key: string;
  /** Builds a text that identifies the source row. It is NULL where the term adds nothing to a sum. */
  buildSumId: NodeBuilder;
  /** Like `buildSumId`, for an average: zeros count, and a subtotal is identified by its group. */
  buildAverageId: NodeBuilder;
  /** Builds the list of all source rows of a subtotal whose rows may also be part of other subtotals. */
  buildSumIdList?: NodeBuilder;
  /** Builds the row count by which the term was divided. That many repetitions of a row add up to its whole value. */
  buildDivisor?: NodeBuilder;
  /** Whether it is proven that no two rows have the same id. */
  isDistinct: boolean;
  /** The table or subquery whose rows the ids identify. */
  tableName: string;
  /** The FROM items that may repeat those rows. */
  repeatedBy: string[];
}

/** Where a money column and its currency are stored. It is used for error messages and corrections. */
export interface CurrencyOrigin {
  tableName: string;
  amountPath: string[];
  /**
   * The tables from the parent of `tableName` up to the one that has the currency, each with its key column.
   * `referencePath` is the column that refers to that key, unless it is `_parent`.
   */
  ancestors: { tableName: string; keyName: string; referencePath?: string[] }[];
  /** Empty if the currency is a constant. */
  currencyPath: string[];
}

export interface CurrencyTrace {
  /** Builds the currency code. It is NULL where the value is zero, NULL or converted. */
  build: NodeBuilder;
  /** Builds the original code followed by `*factor` for each constant rate, as in `USD*3.9`. NULL if none was applied. */
  buildConversion?: NodeBuilder;
  /** The codes that can occur. If there are several, the list need not be complete. */
  codes: string[];
  /** The `valueKey` of the column that determines the currency, if there is one. */
  key?: string;
  /** The column of `key` can be NULL for rows of several currencies, after an outer join. */
  isKeyNullable?: boolean;
  origin: CurrencyOrigin;
  /** Whether the query has selected these amounts by their currency, so that a constant factor is an exchange rate. */
  isSelected?: boolean;
}

export interface Trace {
  /** Empty for a constant. */
  terms: Term[];
  /** Set if the value is money whose currency is known. */
  currency?: CurrencyTrace;
  /** The value is a product of two amounts, so its quotient by an amount is money again, as in a pro rata share. */
  isProductOfAmounts?: boolean;
  /** The value is money, and its table has no currency. A join may supply one, which takes precedence over `currency`. */
  lacksCurrency?: boolean;
  /** Builds the report of a violation that has affected the value. It is NULL where the value is right. */
  buildViolation?: NodeBuilder;
  /** For a list, the violation that would affect the sum of its items. */
  buildListViolation?: NodeBuilder;
  /** Set if the value is a column, unchanged. */
  valueKey?: string;
  /**
   * How the value acts as a factor of money. `exchange` is an exchange rate. `byCurrency` was chosen by currency, and is
   * one unless it is a power of ten. `candidate` is a literal or a rate that becomes `byCurrency` if it is chosen so.
   */
  rate?: "exchange" | "byCurrency" | "candidate";
  /** The value is a currency code, or is computed from one. */
  dependsOnCurrency?: boolean;
  /** The value is a `_profile`, or a rate that a join selects by `_profile` and not by currency. */
  dependsOnProfile?: boolean;
  /** A date, a unit price or a statistic: a difference from it is a new value, not a difference of two totals. */
  isNonAdditive?: boolean;
  /** A unit price or a rate, which applies once to each line item that refers to it. */
  isPerUnit?: boolean;
  aggregateKind?: "total" | "count";
  /** Returns the trace of a member of a struct or JSON value. */
  getMember?: (name: string) => Trace | undefined;
}

export const CONSTANT_TRACE: Trace = { terms: [] };

/** Returns `trace` with `transform` applied to every expression that it builds, including those of its members. */
export function mapTrace(trace: Trace, transform: (node: SyntaxNode) => SyntaxNode): Trace {
  const mapBuilder = (build: NodeBuilder): NodeBuilder => memoize(() => transform(build()));
  const { terms, currency, buildViolation, buildListViolation } = trace;
  return {
    ...trace,
    terms: terms.map((term) => ({
      ...term,
      buildSumId: mapBuilder(term.buildSumId),
      buildAverageId: mapBuilder(term.buildAverageId),
      buildSumIdList: term.buildSumIdList && mapBuilder(term.buildSumIdList),
      buildDivisor: term.buildDivisor && mapBuilder(term.buildDivisor),
    })),
    currency: currency && mapCurrency(currency, transform),
    buildViolation: buildViolation && mapBuilder(buildViolation),
    buildListViolation: buildListViolation && mapBuilder(buildListViolation),
    getMember: mapMembers(trace, (member) => mapTrace(member, transform)),
  };
}

/** Returns `currency` with `transform` applied to every expression that it builds. */
export function mapCurrency(currency: CurrencyTrace, transform: (node: SyntaxNode) => SyntaxNode): CurrencyTrace {
  const { build, buildConversion } = currency;
  return {
    ...currency,
    build: memoize(() => transform(build())),
    buildConversion: buildConversion && memoize(() => transform(buildConversion())),
  };
}

/** Returns `trace` with `update` applied to it and to each of its members. */
export function updateTrace(trace: Trace, update: (trace: Trace) => Partial<Trace>): Trace {
  return { ...trace, ...update(trace), getMember: mapMembers(trace, (member) => updateTrace(member, update)) };
}

function mapMembers({ getMember }: Trace, transform: (member: Trace) => Trace): Trace["getMember"] {
  if (!getMember) return undefined;
  const transformOnce = memoizeByKey(transform);
  return (name) => {
    const member = getMember(name);
    return member && transformOnce(member);
  };
}

/** Limits `trace` to the rows where `condition` is true. */
export function restrictTrace(trace: Trace, condition: SyntaxNode): Trace {
  return mapTrace(trace, (node) => buildCase(condition, node));
}

/** Marks the rows of `trace` as possibly repeated by the FROM items `repeatedBy`. */
export function markRepeated(trace: Trace, repeatedBy: string[]): Trace {
  return updateTrace(trace, ({ terms }) => ({
    terms: terms.map((term) => ({ ...term, isDistinct: false, repeatedBy: [...term.repeatedBy, ...repeatedBy] })),
  }));
}

/** Removes the keys that tie `trace` to other columns of its row, for a value that is taken from another row. */
export function removeKeys(trace: Trace): Trace {
  return updateTrace(trace, ({ currency }) => ({
    valueKey: undefined,
    currency: currency && { ...currency, key: undefined },
  }));
}

/** Creates a term whose rows are identified by `buildId`. */
export function createTerm(key: string, tableName: string, buildId: NodeBuilder): Term {
  return { key, tableName, buildSumId: buildId, buildAverageId: buildId, isDistinct: true, repeatedBy: [] };
}

/** Returns a builder of the first non-null result of `builders`, or `undefined` if there is no builder. */
export function coalesceBuilders(builders: (NodeBuilder | undefined)[]): NodeBuilder | undefined {
  const definedBuilders = builders.filter((build) => build !== undefined);
  if (definedBuilders.length < 2) return definedBuilders[0];
  return () => buildCoalesce(definedBuilders.map((build) => build()));
}

/** Returns the properties that a computed value inherits from any of its `operands`. */
export function inheritFromOperands(operands: Trace[]): Trace {
  return {
    terms: [],
    buildViolation: coalesceBuilders(operands.map(({ buildViolation }) => buildViolation)),
    buildListViolation: coalesceBuilders(operands.map(({ buildListViolation }) => buildListViolation)),
    dependsOnCurrency: operands.some(({ dependsOnCurrency }) => dependsOnCurrency),
    dependsOnProfile: operands.some(({ dependsOnProfile }) => dependsOnProfile),
    aggregateKind: operands.some(({ aggregateKind }) => aggregateKind === "total") ? "total" : undefined,
  };
}

/** Merges `currencies` into one whose code is computed by `combine`. */
export function mergeCurrencies(
  currencies: CurrencyTrace[],
  combine: (codes: SyntaxNode[]) => SyntaxNode,
): CurrencyTrace | undefined {
  const [first] = currencies;
  if (!first || currencies.length === 1) return first;
  return {
    build: () => combine(currencies.map(({ build }) => build())),
    buildConversion: coalesceBuilders(currencies.map(({ buildConversion }) => buildConversion)),
    codes: [...new Set(currencies.flatMap(({ codes }) => codes))],
    key: currencies.every(({ key }) => key === first.key) ? first.key : undefined,
    origin: first.origin,
    isSelected: currencies.every(({ isSelected }) => isSelected),
  };
}

/** Returns the trace of a value that is one of `branches`. Each branch must build NULL in the rows of the others. */
export function mergeBranches(branches: Trace[]): Trace {
  const variables = branches.filter(({ terms }) => terms.length > 0);
  const rates = branches.flatMap(({ rate }) => rate ?? []);
  const isAlways = (property: "isNonAdditive" | "isPerUnit"): boolean =>
    variables.length > 0 && variables.every((branch) => branch[property]);
  return {
    ...inheritFromOperands(branches),
    terms: mergeEqualTerms(branches.flatMap(({ terms }) => terms)),
    currency: mergeCurrencies(
      branches.flatMap(({ currency }) => currency ?? []),
      buildCoalesce,
    ),
    rate: rates.some((rate) => rate !== "candidate")
      ? "byCurrency"
      : variables.every(({ rate }) => rate)
        ? rates[0]
        : undefined,
    isNonAdditive: isAlways("isNonAdditive"),
    isPerUnit: isAlways("isPerUnit"),
    ...(variables.length === 1 && { aggregateKind: variables[0]?.aggregateKind }),
    getMember: branches.some(({ getMember }) => getMember)
      ? (name) => mergeBranches(branches.map((branch) => branch.getMember?.(name) ?? branch))
      : undefined,
  };
}

/** Returns one term for each key of `terms`. */
export function mergeEqualTerms(terms: Term[]): Term[] {
  const termsByKey = new Map<string, Term>();
  for (const term of terms) {
    const previous = termsByKey.get(term.key);
    termsByKey.set(term.key, previous ? mergeTerms(previous, term) : term);
  }
  return [...termsByKey.values()];
}

/** Prefixes the key of each term of `trace`, for a value that comes from other rows than the same column elsewhere does. */
export function prefixTermKeys(trace: Trace, prefix: string | number): Trace {
  return updateTrace(trace, ({ terms }) => ({
    terms: terms.map((term) => ({ ...term, key: `${prefix}/${term.key}` })),
  }));
}

function mergeTerms(first: Term, second: Term): Term {
  return {
    ...first,
    buildSumId: () => buildCoalesce([first.buildSumId(), second.buildSumId()]),
    buildAverageId: () => buildCoalesce([first.buildAverageId(), second.buildAverageId()]),
    buildSumIdList: coalesceBuilders([first.buildSumIdList, second.buildSumIdList]),
    buildDivisor: coalesceBuilders([first.buildDivisor, second.buildDivisor]),
    isDistinct: first.isDistinct && second.isDistinct,
  };
}
