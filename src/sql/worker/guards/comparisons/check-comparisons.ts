import type { BoundExpression } from "../../bound-plan.ts";
import type { SqlSourceTexts } from "../../explicit-casts.ts";
import { findComparisons } from "./comparisons.ts";
import { assertNoShiftedInstants } from "./current-time.ts";
import { assertKnownEnumLiteral } from "./enum-literals.ts";
import type { RowProbeContext } from "./row-probe.ts";
import { assertValidTextOrder } from "./text-order.ts";
import { assertNoPeriodDateComparison } from "./text-periods.ts";
import { assertNoDayCutoff } from "./timestamp-dates.ts";
import { assertNoTextCutoff } from "./timestamp-texts.ts";

/** Throws if a comparison in `expressions` runs without an error, but selects other rows than its author intends. */
export async function assertValidComparisons(
  expressions: BoundExpression[],
  context: RowProbeContext & SqlSourceTexts,
): Promise<void> {
  await assertNoShiftedInstants(expressions, context);
  for (const comparison of findComparisons(expressions)) {
    await assertNoDayCutoff(comparison, context);
    await assertNoPeriodDateComparison(comparison, context);
    await assertNoTextCutoff(comparison, context);
    await assertKnownEnumLiteral(comparison, context);
  }
  await assertValidTextOrder(expressions, context);
}
