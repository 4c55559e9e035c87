/**
 * Limits the terms of a column. Otherwise each subquery that adds two columns would double their number, and a probe has
 * one `count(DISTINCT …)` for each term of each total.
 */
import { buildCase, buildCoalesce, buildIsNotNull } from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { mergeEqualTerms, type Term } from "./trace.ts";

/** A column with at most this many terms keeps them, so that a rejection names the table of each. */
const MAX_UNMERGED_TERMS = 4;
/** DuckDB needs over a gigabyte to plan a probe with a few hundred checks. */
const MAX_REPEATABLE_TERMS = 64;

/** Throws if a total with `terms` would need too many `fanOut` checks. */
export function assertTermCount(terms: Term[]): void {
  const count = terms.filter(({ isDistinct }) => !isDistinct).length;
  if (count > MAX_REPEATABLE_TERMS)
    throw new LineageAnalysisError(`one of them adds ${count} values that a join may repeat`);
}

/**
 * Returns fewer terms for a column of a SELECT that has `terms`. `rowTerm` identifies the rows of that SELECT. It replaces
 * the distinct terms, because their source rows repeat exactly when the row that they are in does.
 */
export function limitTerms(terms: Term[], rowTerm: Term): Term[] {
  if (terms.length <= MAX_UNMERGED_TERMS) return terms;
  const distinctTerms = terms.filter(({ isDistinct, buildDivisor }) => isDistinct && !buildDivisor);
  const otherTerms = mergeEqualTerms(terms.filter(({ isDistinct, buildDivisor }) => !isDistinct && !buildDivisor));
  const dividedTerms = terms.filter(({ buildDivisor }) => buildDivisor);
  if (distinctTerms.length < 2) return [...distinctTerms, ...otherTerms, ...dividedTerms];
  const buildRowId = (ids: SyntaxNode[]): SyntaxNode =>
    buildCase(buildIsNotNull(buildCoalesce(ids)), rowTerm.buildSumId());
  const mergedTerm: Term = {
    ...rowTerm,
    buildSumId: () => buildRowId(distinctTerms.map((term) => term.buildSumId())),
    buildAverageId: () => buildRowId(distinctTerms.map((term) => term.buildAverageId())),
  };
  return [mergedTerm, ...otherTerms, ...dividedTerms];
}
