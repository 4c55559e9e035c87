/** Traces the expressions that refer to other rows: column references and subqueries. */
import { buildColumn, buildDerivedTable, buildScalarSubquery, buildSelect } from "../../../syntax/build-nodes.ts";
import { LineageAnalysisError, type SyntaxNode } from "../../../syntax/syntax-node.ts";
import { isSameName } from "../../../syntax/traverse-nodes.ts";
import { buildAssertion } from "../violations.ts";
import { bindTrace, buildSourceRowId, findColumn, type Scope, traceResolvedColumn } from "./scope.ts";
import {
  CONSTANT_TRACE,
  createTerm,
  inheritFromOperands,
  mapTrace,
  markRepeated,
  prefixTermKeys,
  removeKeys,
  type Trace,
} from "./trace.ts";

/** Keywords that DuckDB parses as column references. */
export const KEYWORD_VALUE_PATTERN: RegExp = /^(current_\w+|localtime(stamp)?)$/i;

/** The traces of subqueries that are already instrumented. An expression is traced once for each use of its alias. */
const tracesBySubquery = new WeakMap<object, Trace>();

/** Traces the column that `reference` names, in `scope` or in an enclosing scope. */
export function traceColumnReference(reference: SyntaxNode, scope: Scope): Trace {
  const [firstName = "", ...otherNames] = reference.column_names ?? [];
  const innerScopes: Scope[] = [];
  for (let current: Scope | undefined = scope; current; current = current.parent) {
    const resolved = findColumn(current.sources, reference);
    if (resolved) {
      const trace = traceResolvedColumn(resolved, current);
      for (const { outerReferences } of innerScopes) outerReferences.push(buildColumn(firstName, ...otherNames));
      return innerScopes.length === 0
        ? trace
        : markRepeated(
            removeKeys(trace),
            scope.sources.map(({ name }) => name),
          );
    }
    const source = current.sources.find(({ alias }) => isSameName(alias, firstName));
    if (source && otherNames.length === 0) {
      // The name of a table is a struct of its columns.
      const owner = current;
      const term = createTerm(source.alias, source.name, () => buildSourceRowId(source));
      const getMember = (member: string): Trace | undefined => {
        const column = source.relation.columns.find(({ name }) => isSameName(name, member));
        return column && bindTrace(column.trace, source, owner);
      };
      return { terms: [{ ...term, isDistinct: false, repeatedBy: source.repeatedBy }], getMember };
    }
    const aliased = current === scope ? undefined : current.aliases.get(firstName.toLowerCase());
    if (aliased) return aliased.column_names ? traceColumnReference(aliased, current) : CONSTANT_TRACE;
    innerScopes.push(current);
  }
  if (KEYWORD_VALUE_PATTERN.test(firstName)) return CONSTANT_TRACE;
  throw new LineageAnalysisError(`the origin of the column ${[firstName, ...otherNames].join(".")} is unknown`);
}

/** Instruments the subquery expression `node` and traces its value. `operands` has the left side of IN or ANY. */
export function traceSubquery(node: SyntaxNode, scope: Scope, operands: Trace[]): Trace {
  const { subquery = { node: {} }, subquery_type } = node;
  const trace = tracesBySubquery.get(subquery) ?? instrumentSubquery(subquery, subquery_type, scope);
  tracesBySubquery.set(subquery, trace);
  return subquery_type === "SCALAR" ? trace : inheritFromOperands(operands);
}

function instrumentSubquery(subquery: { node: SyntaxNode }, type: string | undefined, scope: Scope): Trace {
  const query = subquery.node;
  const { columns } = scope.context.traceQuery(query, scope, "a subquery");
  if (type === "EXISTS") return CONSTANT_TRACE;
  const names = columns.map(() => scope.context.createName());
  const selectFromQuery = (items: SyntaxNode[]): SyntaxNode =>
    buildSelect(items, buildDerivedTable(query, scope.context.createName(), names));
  // The outer SELECT drops the hidden columns, which would change the number of columns that the subquery returns.
  subquery.node = selectFromQuery(
    names.map((name, index) => {
      const buildViolation = type === "SCALAR" ? undefined : columns[index]?.trace.buildViolation;
      return buildViolation ? buildAssertion(buildViolation(), buildColumn(name)) : buildColumn(name);
    }),
  );
  const trace = mapTrace(columns[0]?.trace ?? CONSTANT_TRACE, (hidden) =>
    buildScalarSubquery(selectFromQuery([hidden])),
  );
  return markRepeated(
    prefixTermKeys(removeKeys(trace), scope.context.createName()),
    scope.sources.map(({ name }) => name),
  );
}
