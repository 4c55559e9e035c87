/**
 * A probe query reports a violation as a text: the index of the check that failed, and that check's values. The text
 * travels with the affected value, so a wrong total is reported only if the result or a condition uses it.
 */
import type { SqlGuardName } from "../../../guard-names.ts";
import { buildCall, buildCase, buildConstant, buildIsNotNull } from "../../syntax/build-nodes.ts";
import type { SyntaxNode } from "../../syntax/syntax-node.ts";
import type { CurrencyOrigin, NodeBuilder } from "./probe/trace.ts";

/** A test of one expression that could not be proven safe statically. */
export type AggregateCheck = {
  /** The aggregate call or the addition. Its `query_location` is set only if it is in the query's own text. */
  node: SyntaxNode;
} & (
  | {
      guard: "fanOut";
      tableName: string;
      repeatedBy: string[];
      /** The columns that identify a row of `tableName` where `node` is, if any are known. */
      findRowKey(): SyntaxNode[] | undefined;
    }
  | {
      guard: "mixedCurrencies";
      origin: CurrencyOrigin;
      /** An expression for the currency where `node` is, if one is known. */
      findCurrency(): SyntaxNode | undefined;
    }
);

export interface Violation {
  check: AggregateCheck;
  /** For `fanOut`, the numbers of values and of distinct rows in one group. Otherwise the currency codes in one group. */
  values: string[];
}

/** Separates the values of a report, and the codes of a value that mixes currencies. */
export const VALUE_SEPARATOR = " + ";
const REPORT_MARKER = "[vitrine:violation]";

/** Registers the checks of one probe query, and decodes its report. */
export class ViolationReporter {
  /** Whether the probe can report a violation. If not, it need not run. */
  hasChecks = false;
  /** Whether a check was skipped because `comparesIdLists` is false. */
  hasSkippedIdLists = false;
  readonly #checks: AggregateCheck[] = [];

  /**
   * `comparesIdLists` enables the checks of `Term.buildSumIdList`. They run in a second probe, because they would copy
   * the list of a subtotal each time that a join repeats it, and the first probe rules that out.
   */
  constructor(
    readonly enabledGuards: readonly SqlGuardName[],
    readonly comparesIdLists: boolean,
  ) {}

  /** Returns a builder of the report of `check`, or `undefined` if its guard is disabled. */
  createReport(
    check: AggregateCheck,
    buildTest: () => { isViolated: SyntaxNode; values: SyntaxNode[] },
  ): NodeBuilder | undefined {
    if (!this.enabledGuards.includes(check.guard)) return undefined;
    const header = buildConstant(`${REPORT_MARKER}${this.#checks.push(check) - 1}`);
    return () => {
      this.hasChecks = true;
      const { isViolated, values } = buildTest();
      return buildCase(isViolated, buildCall("concat_ws", buildConstant(VALUE_SEPARATOR), header, ...values));
    };
  }

  /** Decodes `text`, which is a probe's result or error message. Returns `undefined` if it contains no report. */
  parseReport(text: string): Violation | undefined {
    const [index, ...values] = text.split(REPORT_MARKER)[1]?.split("\n")[0]?.split(VALUE_SEPARATOR) ?? [];
    const check = this.#checks[Number(index)];
    return check && { check, values };
  }
}

/** Builds an expression that equals `value`, and that fails the probe with `report` where that is not NULL. */
export function buildAssertion(report: SyntaxNode, value: SyntaxNode): SyntaxNode {
  return buildCase(buildIsNotNull(report), buildCall("error", report), value);
}
