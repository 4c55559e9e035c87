/** Converts between SQL text and syntax trees, with DuckDB's parser. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { parse, stringify } from "lossless-json";
import { buildSelect } from "./build-nodes.ts";
import { callSyntaxFunction } from "./syntax-functions.ts";
import { LineageAnalysisError, type SyntaxNode } from "./syntax-node.ts";

const SERIALIZE_SQL = "SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true)";
const SERIALIZE_LOSSLESS_SQL = "SELECT json_serialize_sql($1::VARCHAR, skip_null := true)";
const DESERIALIZE_SQL = "SELECT json_deserialize_sql($1::JSON)";
/** Bounds the JSON of a tree, in which shared subtrees are written out once for each reference. */
const MAX_SERIALIZED_VALUES = 2_000_000;

/** Returns the statements of `sql`, or its syntax error, as JSON without empty fields. */
export function serializeSql(connection: DuckDBConnection, sql: string): Promise<string> {
  return callSyntaxFunction(connection, SERIALIZE_SQL, sql);
}

/** Parses the SELECT `sql` for analysis. Empty strings and lists are omitted from the tree. */
export async function parseQuery(connection: DuckDBConnection, sql: string): Promise<SyntaxNode> {
  return getRootNode(JSON.parse(await serializeSql(connection, sql)));
}

/**
 * Parses the SELECT `sql` for a rewrite that is executed in its place. Empty fields are kept, and numeric fields are
 * `LosslessNumber` objects, because DuckDB distinguishes `1.0` from `1`. Copy the tree with `cloneNode`.
 */
export async function parseQueryLosslessly(connection: DuckDBConnection, sql: string): Promise<SyntaxNode> {
  return getRootNode(parse(await callSyntaxFunction(connection, SERIALIZE_LOSSLESS_SQL, sql)));
}

export async function formatQuery(connection: DuckDBConnection, query: SyntaxNode): Promise<string> {
  let valueCount = 0;
  const json = stringify({ statements: [{ node: query }] }, (key, value) => {
    if (++valueCount > MAX_SERIALIZED_VALUES) throw new LineageAnalysisError("its expressions are nested too deeply");
    if (key.startsWith("query_location")) return undefined;
    const literal = key === "literal" ? (value as SyntaxNode["literal"]) : undefined;
    // `skip_empty` omits the text of the literal ''.
    return literal?.kind === "STRING" ? { text: "", ...literal } : value;
  });
  return callSyntaxFunction(connection, DESERIALIZE_SQL, json as string);
}

/** Returns the text of `expression`, which is also the name that DuckDB gives to a column without an alias. */
export async function formatExpression(connection: DuckDBConnection, expression: SyntaxNode): Promise<string> {
  return (await formatQuery(connection, buildSelect([expression], { type: "EMPTY" }))).slice("SELECT ".length);
}

function getRootNode(parseResult: unknown): SyntaxNode {
  const { statements, error_message } = parseResult as { statements?: [{ node: SyntaxNode }]; error_message?: string };
  if (!statements) throw new LineageAnalysisError(error_message);
  return statements[0].node;
}
