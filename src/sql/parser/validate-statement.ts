/** Validates a syntax tree against the allowlist, and collects the tables and names that it references. */
import { CallError } from "../../core/errors.ts";
import { formatSuggestion } from "../../core/text/suggestions.ts";
import { truncateText } from "../../core/text/words.ts";
import type { SqlReferencedNames } from "../worker-protocol.ts";
import {
  ALLOWED_EXPRESSION_CLASSES,
  ALLOWED_FUNCTIONS,
  ALLOWED_NODE_TYPES,
  ALLOWED_TABLE_FUNCTIONS,
  isAllowedSqlFunction,
  SYSTEM_NAME_PATTERN,
} from "./allowlist.ts";
import { flattenFromClause, getTableAlias, SINGLE_SELECT_MESSAGE, type SqlAstNode } from "./ast.ts";

/** A FROM item or a function call, with the name that it refers to. */
export interface SqlNamedNode {
  /** In lowercase. The two parts of a qualified name are joined by a dot. */
  name: string;
  node: SqlAstNode;
  /** The SELECT whose FROM clause contains `node`. */
  selectNode?: SqlAstNode;
}

/** One occurrence of a table or view name in a FROM clause. */
export interface SqlTableReference extends SqlNamedNode {
  /** The statement may read any column of the table, for example through `*`. */
  selectsAllColumns: boolean;
}

export interface SqlStatementInfo extends SqlReferencedNames {
  tableReferences: SqlTableReference[];
  /** The calls of macros from view files. The caller must verify that one with a qualified name exists. */
  macroCalls: SqlNamedNode[];
  /** A table or a macro has a name of two identifiers. */
  hasQualifiedName: boolean;
  /** The operand pairs of `=`, `<>`, `IS DISTINCT FROM` and `IN`. */
  equalityComparisons: [SqlComparisonOperand, SqlComparisonOperand][];
  /** For each lowercase alias, the expressions that have that alias. */
  expressionsByAlias: Map<string, SqlAstNode[]>;
}

/** An expression and its enclosing SELECT. */
export interface SqlComparisonOperand {
  node: SqlAstNode;
  selectNode?: SqlAstNode;
}

interface SqlValidationScope {
  cteNames: ReadonlySet<string>;
  selectNode?: SqlAstNode;
}

/** A construct that reads columns without naming them, such as `*`, `t.*`, `#1`, PIVOT or NATURAL JOIN. */
interface SqlWildcard {
  selectNode?: SqlAstNode;
  qualifier?: string;
}

/** Throws unless `statement` uses only allowlisted constructs and `definedMacroNames`, the macros from view files. */
export function validateStatement(statement: SqlAstNode, definedMacroNames: ReadonlySet<string>): SqlStatementInfo {
  const statementInfo: SqlStatementInfo = {
    tableReferences: [],
    macroCalls: [],
    hasQualifiedName: false,
    names: new Set(),
    leafNames: new Set(),
    equalityComparisons: [],
    expressionsByAlias: new Map(),
  };
  const { tableReferences, macroCalls, names, leafNames, equalityComparisons, expressionsByAlias } = statementInfo;
  const wildcards: SqlWildcard[] = [];

  function visitValue(value: unknown, scope: SqlValidationScope): void {
    if (typeof value === "string") names.add(value.toLowerCase());
    if (typeof value !== "object" || value === null) return;
    const node: SqlAstNode = value;
    // A column list such as `t(a, b)` assigns aliases by position, so their expressions are unknown.
    for (const alias of node.aliases ?? node.column_name_alias ?? []) addAlias(alias, {});
    if (node.class !== undefined) visitExpression(node, scope);
    if (node.class === undefined && typeof node.type === "string") visitClause(node, scope);
    else visitChildren(node, scope);
  }

  function visitChildren(node: SqlAstNode, scope: SqlValidationScope, ...skippedKeys: string[]): void {
    for (const [key, child] of Object.entries(node)) {
      // A string can be a column name only if it is an array element.
      const shouldVisit = typeof child === "object" || Array.isArray(node);
      if (shouldVisit && key !== "qualified_name" && !skippedKeys.includes(key)) visitValue(child, scope);
    }
  }

  function visitClause(node: SqlAstNode, outerScope: SqlValidationScope): void {
    if (node.type === "SHOW_REF")
      throw new CallError("statementNotAllowed", `${SINGLE_SELECT_MESSAGE} sql.schema describes the tables.`);
    if (!ALLOWED_NODE_TYPES.has(node.type as string))
      throw new CallError(
        "statementNotAllowed",
        `${SINGLE_SELECT_MESSAGE} This one contains ${formatNodeType(node.type)}.`,
      );
    const scope = {
      cteNames: visitCtes(node, outerScope),
      selectNode: node.type === "SELECT_NODE" ? node : outerScope.selectNode,
    };
    // Children that need their own rules or scope are visited separately.
    const skippedKeys = ["cte_map", "function"];
    if (node.type === "BASE_TABLE") visitTable(node, scope);
    if (node.type === "PIVOT" || node.ref_type === "NATURAL") wildcards.push({ selectNode: scope.selectNode });
    if (node.type === "TABLE_FUNCTION") {
      visitTableFunction(node, scope);
      visitChildren(node.function ?? {}, scope);
    } else if (node.type === "RECURSIVE_CTE_NODE") {
      // A recursive CTE's own name is in scope only on the right side of its UNION.
      visitValue(node.right, {
        ...scope,
        cteNames: new Set([...scope.cteNames, validateCteName(node.cte_name ?? "")]),
      });
      skippedKeys.push("right");
    }
    visitChildren(node, scope, ...skippedKeys);
  }

  /** Visits each CTE of `node` with only the earlier ones in scope, and returns the names that are in scope afterwards. */
  function visitCtes(node: SqlAstNode, outerScope: SqlValidationScope): ReadonlySet<string> {
    let { cteNames } = outerScope;
    for (const { key, value } of node.cte_map?.map ?? []) {
      visitValue(value, { cteNames });
      cteNames = new Set([...cteNames, validateCteName(key)]);
    }
    return cteNames;
  }

  function visitTable(node: SqlAstNode, { cteNames, selectNode }: SqlValidationScope): void {
    const name = readName(node, "table");
    if (!cteNames.has(name))
      tableReferences.push({ name, node, selectNode, selectsAllColumns: node.column_name_alias !== undefined });
  }

  /** Returns the lowercase name of a table or table function. Throws if it has more than two parts. */
  function readName({ qualified_name }: SqlAstNode, objectType: "table" | "table function"): string {
    const path = qualified_name?.path ?? [];
    statementInfo.hasQualifiedName ||= path.length > 1;
    if (path.length === 1 || path.length === 2) return path.join(".").toLowerCase();
    throw new CallError(
      "unknownTable",
      `There is no ${objectType} "${truncateText(path.join("."), 100)}": names cannot contain more than one dot. sql.schema lists the names.`,
    );
  }

  function visitTableFunction(node: SqlAstNode, { selectNode }: SqlValidationScope): void {
    const name = readName(node.function ?? {}, "table function");
    if (definedMacroNames.has(name) || name.includes(".")) macroCalls.push({ name, node, selectNode });
    else if (!ALLOWED_TABLE_FUNCTIONS.has(name)) {
      const allowedNames = [...definedMacroNames, ...ALLOWED_TABLE_FUNCTIONS]
        .filter((allowedName) => !allowedName.startsWith("_"))
        .join(", ");
      throw new CallError(
        "functionNotAllowed",
        `The view or table function "${truncateText(name, 100)}" is unknown or not allowed. These can be called: ${truncateText(allowedNames, 600)}.`,
      );
    }
  }

  function visitExpression(node: SqlAstNode, { selectNode }: SqlValidationScope): void {
    if (!ALLOWED_EXPRESSION_CLASSES.has(node.class as string))
      throw new CallError("statementNotAllowed", `A query cannot contain a ${formatNodeType(node.class)} expression.`);
    if (node.function_name !== undefined) visitScalarFunction(node);
    if (node.alias) addAlias(node.alias, node);
    for (const operands of getEqualityOperands(node, selectNode)) equalityComparisons.push(operands);
    const leafName = (node.column_names?.at(-1) ?? node.relation_name)?.toLowerCase();
    if (leafName !== undefined) addLeafName(leafName);
    if (canReadAnyColumn(node)) wildcards.push({ selectNode, qualifier: leafName });
  }

  function visitScalarFunction(functionNode: SqlAstNode): void {
    const name = (functionNode.function_name as string).toLowerCase();
    // In the method syntax `title.upper()`, the qualifier is a column.
    for (const qualifier of functionNode.qualified_name?.path?.slice(0, -1) ?? []) addLeafName(qualifier.toLowerCase());
    if (definedMacroNames.has(name)) macroCalls.push({ name, node: functionNode });
    else if (!isAllowedSqlFunction(name))
      throw new CallError(
        "functionNotAllowed",
        `The function "${truncateText(name, 100)}" is unknown or not allowed.${formatSuggestion(name, ALLOWED_FUNCTIONS)}`,
      );
  }

  function addAlias(alias: string, expression: SqlAstNode): void {
    const key = alias.toLowerCase();
    expressionsByAlias.set(key, [...(expressionsByAlias.get(key) ?? []), expression]);
  }

  function addLeafName(name: string): void {
    names.add(name);
    leafNames.add(name);
  }

  visitValue(statement, { cteNames: new Set() });
  for (const reference of tableReferences) {
    // A table alias that is used as a column selects the entire row.
    reference.selectsAllColumns ||=
      leafNames.has(getTableAlias(reference.node)) ||
      wildcards.some((wildcard) => isWildcardForTable(wildcard, reference));
  }
  return statementInfo;
}

/**
 * Returns whether the expression `node` is a wildcard. `ORDER BY ALL` is parsed as a `COLUMNS(*)` of zero length. It
 * refers to the table's columns inside an aggregate, but only to the result's columns at the end of a query.
 */
function canReadAnyColumn(node: SqlAstNode): boolean {
  if (node.order_bys?.orders?.some(({ expression }) => expression.class === "STAR")) return true;
  if (node.class !== "STAR") return node.class === "POSITIONAL_REFERENCE";
  const isOrderByAll = node.columns && node.query_location_length === 0;
  return !isOrderByAll;
}

/** A wildcard applies to every table of its SELECT, unless its qualifier is the alias of another table there. */
function isWildcardForTable({ selectNode, qualifier }: SqlWildcard, reference: SqlTableReference): boolean {
  if (selectNode !== reference.selectNode) return false;
  if (qualifier === undefined || qualifier === getTableAlias(reference.node)) return true;
  return !flattenFromClause(selectNode?.from_table).some((fromNode) => getTableAlias(fromNode) === qualifier);
}

/** Returns the operand pairs that `expression` tests for equality, including that of `x IN (SELECT y …)`. */
function getEqualityOperands(
  expression: SqlAstNode,
  selectNode: SqlAstNode | undefined,
): [SqlComparisonOperand, SqlComparisonOperand][] {
  const { type = "", left, right, child, children = [], subquery } = expression;
  if (/^COMPARE_(EQUAL|NOTEQUAL|(NOT_)?DISTINCT_FROM)$/.test(type))
    return [[createOperand(left, selectNode), createOperand(right, selectNode)]];
  if (/^COMPARE_(NOT_)?IN$/.test(type)) {
    const [testedNode, ...listItems] = children;
    return listItems.map((item) => [createOperand(testedNode, selectNode), createOperand(item, selectNode)]);
  }
  if (!child || !subquery?.node) return [];
  return [[createOperand(child, selectNode), createOperand(subquery.node.select_list?.[0], subquery.node)]];
}

/** Pairs `node` with `selectNode`. A scalar subquery is replaced by the expression that it selects. */
function createOperand(node: SqlAstNode | undefined, selectNode: SqlAstNode | undefined): SqlComparisonOperand {
  const scalarSelect = node?.subquery_type === "SCALAR" ? node.subquery?.node : undefined;
  return scalarSelect ? createOperand(scalarSelect.select_list?.[0], scalarSelect) : { node: node ?? {}, selectNode };
}

/** Returns `name` in lowercase. Throws if it would shadow a system view or a qualified name. */
function validateCteName(name: string): string {
  if (SYSTEM_NAME_PATTERN.test(name.toLowerCase()) || name.includes("."))
    throw new CallError("reservedName", `The CTE name "${truncateText(name, 100)}" is reserved. Choose another name.`);
  return name.toLowerCase();
}

/** Formats a node type for a message: `DELETE_QUERY_NODE` becomes `DELETE`. */
function formatNodeType(type = ""): string {
  return type.replace(/(_QUERY)?_NODE$/, "").replaceAll("_", " ");
}
