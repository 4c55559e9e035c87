/** Finds the peers of a table: the tables of the same name in other profiles, as `south.invoices` is for `north.invoices`. */
import { getLocalName } from "../../parser/qualified-names.ts";
import type { SqlTablePlan } from "../../worker-protocol.ts";

/** Returns those of `plans` that have the same unqualified name as `plan`, and belong to another profile. */
export function findPeerPlans(plan: SqlTablePlan, plans: Iterable<SqlTablePlan>): SqlTablePlan[] {
  if (plan.profile === undefined) return [];
  const localName = getLocalName(plan.name).toLowerCase();
  return [...plans].filter(
    ({ name, profile }) =>
      profile !== undefined && profile !== plan.profile && getLocalName(name).toLowerCase() === localName,
  );
}
