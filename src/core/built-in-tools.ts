/** The names of the tools that Vitrine provides itself, as opposed to those compiled from a spec. */

export const SQL_TOOL_NAMES: readonly string[] = ["sql.schema", "sql.query", "sql.export"];
export const DISCOVERY_TOOL_NAMES: readonly string[] = ["vitrine.search", "vitrine.call"];

/** The namespaces of those tools. A spec cannot use them. */
export const BUILT_IN_NAMESPACES: readonly string[] = ["sql", "vitrine"];
