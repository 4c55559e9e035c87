/** Rewrites the qualified names of a statement as flat names: see parser/qualified-names.ts. */
import type { DuckDBConnection } from "@duckdb/node-api";
import type { SqlAstNode } from "../../parser/ast.ts";
import { splitQualifiedName } from "../../parser/qualified-names.ts";
import { type SqlNamedNode, validateStatement } from "../../parser/validate-statement.ts";
import type { SqlFlattenJob } from "../../worker-protocol.ts";
import { formatQuery, parseQueryLosslessly } from "../syntax/codec.ts";
import { collectNodes } from "../syntax/traverse-nodes.ts";

/**
 * Returns `sql` with `north.invoices` as `"north.invoices" AS invoices`, and with `prefix` before the name of each other
 * table and macro. The server has validated `sql`, and validates the result again.
 */
export async function flattenNames(
  connection: DuckDBConnection,
  { sql, prefix, macroNames }: SqlFlattenJob,
): Promise<string> {
  const tree = await parseQueryLosslessly(connection, sql);
  const { tableReferences, macroCalls } = validateStatement(tree as SqlAstNode, new Set(macroNames));
  const columnReferences = collectNodes(tree).filter(({ column_names = [] }) => column_names.length > 2);
  const namedNodes: SqlNamedNode[] = [...tableReferences, ...macroCalls];
  const namesWithoutAlias = new Set<string>();

  for (const reference of columnReferences) {
    const [schemaName, localName, ...path] = reference.column_names ?? [];
    const name = `${schemaName}.${localName}`.toLowerCase();
    if (!namedNodes.some((named) => named.name === name && !named.node.alias)) continue;
    reference.column_names = [name, ...path];
    namesWithoutAlias.add(name);
  }

  for (const { name, node, selectNode } of namedNodes) {
    const [schemaName, localName] = splitQualifiedName(name);
    const isMacroCall = node.type !== "BASE_TABLE";
    const nameNode = node.function ?? node;
    const path = nameNode.qualified_name?.path ?? [];
    const isScalarCall = isMacroCall && !node.function;
    if (!prefix && (isScalarCall || path.length < 2)) continue;
    const flatName = schemaName ? name : prefix + name;
    // The rest of a scalar call's path is its first argument, as in `amount.to_net()`.
    nameNode.qualified_name = { path: [...(isScalarCall ? path.slice(0, -1) : []), flatName] };
    Object.assign(nameNode, isMacroCall ? { function_name: flatName } : { table_name: flatName, schema_name: "" });
    if (isScalarCall) continue;
    if (isMacroCall) Object.assign(nameNode, { schema: "" });
    const isAmbiguous = namedNodes.some(
      (other) =>
        other.selectNode === selectNode &&
        other.name !== name &&
        !other.node.alias &&
        splitQualifiedName(other.name)[1] === localName,
    );
    if (!node.alias && !isAmbiguous && !namesWithoutAlias.has(name)) node.alias = localName;
  }
  return formatQuery(connection, tree);
}
