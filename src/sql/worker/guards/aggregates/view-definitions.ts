/** The configured views and macros as syntax trees. The guards inline them, so that they see every total. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { findPresetRelationColumns } from "../../../preset-relations.ts";
import {
  buildColumn,
  buildDerivedTable,
  buildSelect,
  copyWithAlias,
  replaceNode,
  STAR_NODE,
} from "../../syntax/build-nodes.ts";
import { parseQuery } from "../../syntax/codec.ts";
import type { SyntaxNode } from "../../syntax/syntax-node.ts";
import { getFunctionName, visitNodes } from "../../syntax/traverse-nodes.ts";

interface ViewDefinition {
  kind: "view" | "tableMacro" | "scalarMacro";
  /** The parameters of a macro with their default values, or the column names of a view. */
  parameters: { name: string; defaultValue?: SyntaxNode }[];
  body: SyntaxNode;
  /** Set for a relation of a preset, which is traced as a table with these columns. */
  relationColumns?: string[];
}

export type ViewDefinitions = Map<string, ViewDefinition>;

/** Matches the start of `SqlView.createStatement`. */
const CREATE_STATEMENT_PATTERN = /^CREATE TEMP (VIEW|MACRO) "([^"]+)"(?:\((.*?)\))? AS (table\b)?/is;
const PARAMETER_PATTERN = /(\w+)[^,:]*(?::=((?:'[^']*'|[^,])+))?/g;

/** Parses `statements`, in which each definition follows those that it uses. */
export async function parseViewDefinitions(
  connection: DuckDBConnection,
  statements: string[],
): Promise<ViewDefinitions> {
  const definitions: ViewDefinitions = new Map();
  for (const statement of statements) {
    const [head = "", keyword, name = "", parameterList = "", tableKeyword] =
      CREATE_STATEMENT_PATTERN.exec(statement) ?? [];
    const kind = keyword === "VIEW" ? "view" : tableKeyword ? "tableMacro" : "scalarMacro";
    const parameters = [];
    for (const [, parameterName = "", defaultSql] of parameterList.matchAll(PARAMETER_PATTERN)) {
      const defaultValue = defaultSql
        ? (await parseQuery(connection, `SELECT ${defaultSql}`)).select_list?.[0]
        : undefined;
      parameters.push({ name: parameterName.toLowerCase(), defaultValue });
    }
    const body = await parseQuery(
      connection,
      `${kind === "scalarMacro" ? "SELECT " : ""}${statement.slice(head.length)}`,
    );
    // Only nodes of the query's own text have a location, so that a correction never refers to the text of a view.
    visitNodes(body, (node) => delete node.query_location);
    normalizeCalls(body, definitions);
    definitions.set(name.toLowerCase(), {
      kind,
      parameters,
      body,
      relationColumns: findPresetRelationColumns(statement.slice(head.length)),
    });
  }
  return definitions;
}

/** Rewrites `x.f()` as `f(x)` throughout `tree`, and replaces each call of a scalar macro with its body. */
export function normalizeCalls(tree: SyntaxNode, definitions: ViewDefinitions): void {
  visitNodes(tree, (node) => {
    if (node.class !== "FUNCTION") return;
    const receiverPath = node.qualified_name?.path?.slice(0, -1) ?? [];
    if (receiverPath.length > 0 && !/^(main|system)$/.test(receiverPath[0] ?? "")) {
      const receiver = { expression: buildColumn(...receiverPath) };
      Object.assign(node, {
        schema: undefined,
        catalog: undefined,
        qualified_name: undefined,
        arguments: [receiver, ...(node.arguments ?? [])],
      });
    }
    const definition = definitions.get(getFunctionName(node));
    if (definition?.kind === "scalarMacro")
      replaceNode(node, copyWithAlias(substituteArguments(definition, node).select_list?.[0] ?? {}, node.alias));
  });
}

/** Returns a copy of the body of the view `name`, or of the table macro `name` with the arguments of `call`. */
export function expandView(definitions: ViewDefinitions, name: string, call?: SyntaxNode): SyntaxNode | undefined {
  const definition = definitions.get(name.toLowerCase());
  if (!definition) return undefined;
  if (call) return substituteArguments(definition, call);
  const body = structuredClone(definition.body);
  const columnNames = definition.parameters.map((parameter) => parameter.name);
  return columnNames.length === 0 ? body : buildSelect([STAR_NODE], buildDerivedTable(body, name, columnNames));
}

function substituteArguments(
  { parameters, body }: ViewDefinition,
  { arguments: callArguments = [] }: SyntaxNode,
): SyntaxNode {
  const valuesByName = new Map(
    parameters.map(({ name, defaultValue }, index) => {
      const positional = callArguments[index]?.name ? undefined : callArguments[index];
      const argument = callArguments.find((candidate) => candidate.name?.toLowerCase() === name) ?? positional;
      return [name, argument?.expression ?? defaultValue];
    }),
  );
  const copy = structuredClone(body);
  visitNodes(copy, (node) => {
    const value =
      node.column_names?.length === 1 ? valuesByName.get(node.column_names[0]?.toLowerCase() ?? "") : undefined;
    if (value) replaceNode(node, copyWithAlias(structuredClone(value), node.alias));
  });
  return copy;
}
