export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * Returns a predicate that tests a tool name against glob `patterns` such as `invoices.*`. A pattern may use `_` in
 * place of the dot, as a tool call may.
 */
export function createToolNameMatcher(patterns: readonly string[]): (name: string) => boolean {
  if (patterns.length === 0) return () => false;
  const regExpSources = patterns.map((pattern) => pattern.split("*").map(escapeRegExp).join(".*"));
  const regExp = new RegExp(`^(?:${regExpSources.join("|")})$`);
  return (name) => regExp.test(name) || regExp.test(toUnderscoreName(name));
}

/**
 * Like `createToolNameMatcher`, for `patterns` that exclude or limit tools. One that matches `sql.query` also matches
 * `sql.export`, which runs the same queries and would otherwise bypass it.
 */
export function createRestrictionMatcher(patterns: readonly string[]): (name: string) => boolean {
  const matchesName = createToolNameMatcher(patterns);
  return (name) => matchesName(name) || (name === "sql.export" && matchesName("sql.query"));
}

/** Converts `invoices.list` to `invoices_list`, for clients that do not accept a dot in a tool name. */
export function toUnderscoreName(toolName: string): string {
  return toolName.replace(".", "_");
}
