/** Runs everything that `sql.schema` lists, and compares it with the engine. */
import { formatSqlIdentifier } from "../../src/core/text/sql-quote.ts";

const JOIN_PATTERN = /^(\w+|"[^"]+")\.(.+) = (\w+|"[^"]+")\.(.+)$/;

/**
 * Checks the overview, and the description of each table and view in it. `call(name, args)` calls a tool.
 * `argumentsByTable` supplies required arguments, and `macroArgumentSql` is passed for each parameter of a macro.
 * Returns the `disagreements` as text, and what was checked.
 */
export async function checkSchemaAgainstEngine(
  call,
  { argumentsByTable = {}, macroArgumentSql = "'2026-06-30'" } = {},
) {
  const overview = (await call("sql.schema")).data;
  const details = [];
  for (const { name } of [...overview.tables, ...overview.views])
    if (!details.some(({ tables }) => tables.some((table) => table.name === name)))
      details.push((await call("sql.schema", { table: name })).data);
  const schemas = [overview, ...details];
  const disagreements = new Set();
  const resultsBySql = new Map();

  /** Returns the result of `sql`. If it fails, records that and returns undefined. */
  async function runQuery(sql) {
    const args = Object.fromEntries(Object.entries(argumentsByTable).filter(([table]) => sql.includes(table)));
    if (!resultsBySql.has(sql)) resultsBySql.set(sql, await call("sql.query", { sql, arguments: args }));
    const result = resultsBySql.get(sql);
    if (result.failed) disagreements.add(`${sql} fails: ${result.text}`);
    return result.failed ? undefined : result.data;
  }

  /** Compares the types of `columns` with the engine's, and returns the names of the engine's top-level columns. */
  async function checkColumnTypes(fromItem, columns = {}) {
    const nestedItems = Object.keys(columns)
      .filter((path) => path.includes("."))
      .map((path) => `${path.split(".").map(formatSqlIdentifier).join(".")} AS ${formatSqlIdentifier(path)}`);
    const result = await runQuery(`SELECT ${["*", ...nestedItems].join(", ")} FROM ${fromItem} LIMIT 0`);
    const engineTypes = new Map(result?.columns.map(({ name, type }) => [name, type]));
    for (const [name, type] of Object.entries(columns)) {
      const engineType = engineTypes.get(name) ?? "missing";
      if (engineType === "missing" || ![engineType, "unknown"].includes(type))
        disagreements.add(`${fromItem}.${name} is ${engineType}, not ${type}`);
    }
    return [...engineTypes.keys()].filter((name) => !name.includes("."));
  }

  async function checkTable({ name, columns, enums = {}, joins = [] }, isDetailed) {
    const table = formatSqlIdentifier(name);
    const engineNames = await checkColumnTypes(table, columns);
    const listedNames = Object.keys(columns ?? {}).map((path) => path.split(".")[0]);
    for (const engineName of isDetailed && columns ? engineNames : []) {
      // A note, and not `columns`, documents the id column of an IRI.
      if (!listedNames.includes(engineName) && !listedNames.includes(engineName.replace(/_id$/, "")))
        disagreements.add(`${name}.${engineName} is not listed`);
    }
    for (const [column, values] of Object.entries(enums)) {
      const result = await runQuery(`SELECT DISTINCT ${column} FROM ${table} WHERE ${column} IS NOT NULL`);
      for (const [value] of result?.rows ?? [])
        if (!values.includes(String(value))) disagreements.add(`${name}.${column} has the unlisted value ${value}`);
    }
    for (const join of joins) await checkJoin(join);
  }

  /** Each non-null reference must match exactly one row. */
  async function checkJoin(join) {
    const [, table, column, targetTable, key] = JOIN_PATTERN.exec(join);
    const referenceCountSql = `(SELECT count(${column}) FROM ${table})`;
    const result = await runQuery(
      `SELECT ${referenceCountSql}, count(*) FROM ${table} a JOIN ${targetTable} b ON a.${column} = b.${key}`,
    );
    const [referenceCount, matchCount] = result?.rows[0] ?? [];
    if (referenceCount !== matchCount) disagreements.add(`${join} matches ${matchCount} of ${referenceCount} rows`);
  }

  async function checkView({ name, columns, columnNames }) {
    const fromItem = name.replace(/\((.*)\)/, (_, list) => `(${list.split(",").map(() => macroArgumentSql)})`);
    const engineNames = await checkColumnTypes(fromItem, columns);
    const listedNames = columnNames ?? Object.keys(columns ?? {});
    if (String(listedNames) !== String(engineNames))
      disagreements.add(`${name} has ${engineNames}, not ${listedNames}`);
  }

  for (const schema of schemas) {
    for (const table of schema.tables) await checkTable(table, schema !== overview);
    for (const view of schema.views) await checkView(view);
    for (const example of schema.examples) await runQuery(example);
  }
  const collect = (getItems) => [...new Set(schemas.flatMap(getItems))];
  return {
    disagreements: [...disagreements],
    overview,
    details,
    tableNames: collect(({ tables }) => tables.map(({ name }) => name)),
    joins: collect(({ tables }) => tables.flatMap(({ joins = [] }) => joins)),
  };
}
