/**
 * Loads the SQL files that define views and macros. Only the header of each statement is parsed here, without DuckDB.
 * The body is validated like any query, when a query uses it.
 */

import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { decodeTextFile } from "../core/text/encoding.ts";
import { quoteSqlIdentifier } from "../core/text/sql-quote.ts";
import { getIdentifier, isKeyword, removeComments, type SqlToken, tokenizeSql } from "../core/text/sql-tokenizer.ts";
import { truncateText } from "../core/text/words.ts";
import { FINANCE_SPEC_PATH, resolvePackagePath } from "../package.ts";
import type { Settings } from "../settings/settings.ts";
import { COLUMNS_BY_PRESET_RELATION, formatPresetRelationMarker } from "./preset-relations.ts";

export interface SqlView {
  /** In lowercase. */
  name: string;
  /** The name with the parameters of a macro: `ageing(as_of)`. */
  signature: string;
  /** The text of the comments above the statement. */
  description: string;
  /** A query calls it with arguments, and cannot use it as a table name. */
  isMacro: boolean;
  /** A view that only a preset's other views use, and whose name starts with `_`. `sql.schema` does not list it. */
  isInternal?: boolean;
  /** A macro that returns a value, and not a table. */
  isScalar: boolean;
  /** The parameters of a macro, or the column names that the header of a view lists. */
  parameters: SqlViewParameter[];
  /** The statement that creates it in a worker. */
  createStatement: string;
  /** Its body as a SELECT, for validation and display. */
  selectStatement: string;
}

export interface SqlViewParameter {
  name: string;
  hasDefault: boolean;
}

export interface SqlViewDefinitions {
  /** The built-in views and the operator's, by name. They replace a preset's views. */
  views: Map<string, SqlView>;
  /** In order of preference. A name may have a definition for each version of the API. */
  presetViews: SqlView[];
  /** The reason for each view that the API has no exact data for, by lowercase name. */
  omittedViews: Map<string, string>;
}

interface ViewStatement {
  description: string;
  /** The statement without its leading comments and its semicolon. */
  sql: string;
}

interface CreateStatement {
  name: string;
  isMacro: boolean;
  /** Includes the parentheses. Empty if the statement has no parameter list. */
  parameterList: string;
  hasTableKeyword: boolean;
  body: string;
}

const VIEW_NAME_PATTERN = /^[a-z_]\w*$/i;
/** Allows names and literal defaults. A parameter list is not validated later, so it must not contain a call. */
const PARAMETER_LIST_PATTERN = /^\([\w\s,:='.-]*\)$/;

const BUILT_IN_OMITTED_VIEWS = {
  payables_ageing: "The API has no supplier invoices. contract_payments_due lists the scheduled payments.",
};

/** Reads every view file of `settings`. Each preset also gets the views of public/presets/finance.sql. */
export function loadViewDefinitions(settings: Settings): SqlViewDefinitions {
  const { appliedPreset, spec } = settings;
  const presetPaths = appliedPreset
    ? [...appliedPreset.viewPaths, resolvePackagePath("public/presets/finance.sql")]
    : [];
  const reasons = { ...(spec === FINANCE_SPEC_PATH && BUILT_IN_OMITTED_VIEWS), ...appliedPreset?.omittedViews };
  return {
    views: loadSqlViews(settings),
    presetViews: presetPaths.flatMap(loadViewFile).map(toPresetView),
    omittedViews: new Map(Object.entries(reasons).map(([name, reason]) => [name.toLowerCase(), reason])),
  };
}

function toPresetView(view: SqlView): SqlView {
  const { name, createStatement, selectStatement } = view;
  if (!COLUMNS_BY_PRESET_RELATION.has(name)) return { ...view, isInternal: name.startsWith("_") };
  const header = createStatement.slice(0, -`${selectStatement}\n`.length);
  return {
    ...view,
    isInternal: true,
    createStatement: `${header}${formatPresetRelationMarker(name)} ${selectStatement}\n`,
  };
}

/** Returns the built-in views and those in the `views` files, by name. An operator's view replaces a built-in one. */
export function loadSqlViews({ spec, views: operatorPaths }: Settings): Map<string, SqlView> {
  const builtInDirectory = resolvePackagePath("public/views");
  const builtInFileNames = spec === FINANCE_SPEC_PATH ? readdirSync(builtInDirectory) : [];
  const paths = [...builtInFileNames.map((fileName) => join(builtInDirectory, fileName)), ...operatorPaths];
  return new Map(paths.flatMap(loadViewFile).map((view) => [view.name, view]));
}

function loadViewFile(path: string): SqlView[] {
  const statements = splitStatements(decodeTextFile(readViewFile(path), `views: ${path}`));
  return statements.map(({ description, sql }) => {
    // A file that contains only a SELECT defines a view that is named after the file.
    const isSingleSelect = statements.length === 1 && isKeyword(tokenizeSql(sql)[0], "select", "with", "from");
    const defaultName = basename(path, ".sql").replace(/\W/g, "_");
    const statement = parseCreateStatement(isSingleSelect ? `CREATE VIEW ${defaultName} AS ${sql}` : sql);
    if (statement) return createView(statement, description);
    throw new SetupError(
      "invalidView",
      `views: ${path} contains the unsupported statement "${truncateText(sql, 60)}". Use CREATE VIEW name AS SELECT …, or CREATE MACRO name(…) AS [TABLE] ….`,
    );
  });
}

function readViewFile(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new SetupError("unreadableFile", `views: ${path} cannot be read: ${getErrorMessage(error)}`);
  }
}

/** Splits `fileText` at semicolons, and drops the statements that are empty or contain only comments. */
function splitStatements(fileText: string): ViewStatement[] {
  const tokenGroups: SqlToken[][] = [[]];
  for (const token of tokenizeSql(fileText)) {
    if (token.text === ";") tokenGroups.push([]);
    else tokenGroups.at(-1)?.push(token);
  }
  return tokenGroups.flatMap((tokens) => {
    const [firstToken] = removeComments(tokens);
    if (!firstToken) return [];
    const leadingComments = tokens.slice(0, tokens.indexOf(firstToken));
    return { description: joinComments(leadingComments), sql: fileText.slice(firstToken.start, tokens.at(-1)?.end) };
  });
}

/** Returns the text of `comments` on one line, without comment markers. */
function joinComments(comments: SqlToken[]): string {
  const texts = comments.map(({ text }) => (text.startsWith("--") ? text.slice(2) : text.slice(2, -2)));
  return texts.join(" ").replace(/\s+/g, " ").trim();
}

/**
 * Parses `CREATE [OR REPLACE] [TEMP] {VIEW | MACRO | FUNCTION} name [(parameters)] AS [TABLE] body`.
 * Returns `undefined` for any other `sql`.
 */
function parseCreateStatement(sql: string): CreateStatement | undefined {
  const tokens = removeComments(tokenizeSql(sql));
  let index = 0;

  function consumeKeyword(...keywords: string[]): boolean {
    const isMatch = isKeyword(tokens[index], ...keywords);
    if (isMatch) index++;
    return isMatch;
  }

  if (!consumeKeyword("create")) return undefined;
  if (consumeKeyword("or") && !consumeKeyword("replace")) return undefined;
  consumeKeyword("temp", "temporary");
  const isMacro = consumeKeyword("macro", "function");
  if (!isMacro && !consumeKeyword("view")) return undefined;
  const name = getIdentifier(tokens[index++]) ?? "";
  if (!VIEW_NAME_PATTERN.test(name)) return undefined;
  let parameterList = "";
  if (tokens[index]?.text === "(") {
    const closeIndex = tokens.findIndex(({ text }) => text === ")");
    parameterList = sql.slice(tokens[index]?.start, tokens[closeIndex]?.end);
    if (!PARAMETER_LIST_PATTERN.test(parameterList)) return undefined;
    index = closeIndex + 1;
  }
  if (!consumeKeyword("as")) return undefined;
  const hasTableKeyword = consumeKeyword("table");
  return { name, isMacro, parameterList, hasTableKeyword, body: sql.slice(tokens[index - 1]?.end).trim() };
}

function createView(
  { name, isMacro, parameterList, hasTableKeyword, body }: CreateStatement,
  description: string,
): SqlView {
  const header = `CREATE TEMP ${isMacro ? "MACRO" : "VIEW"} "${name}"${parameterList} AS ${hasTableKeyword ? "TABLE" : ""}`;
  const isScalarMacro = isMacro && !hasTableKeyword;
  return {
    name: name.toLowerCase(),
    signature: isMacro ? name + parameterList.replace(/\s+/g, " ") : name,
    description,
    isMacro,
    isScalar: isScalarMacro,
    parameters: parseParameters(parameterList),
    // The newline ends a trailing line comment, which would otherwise hide the separator before the next statement.
    createStatement: `${header} ${body}\n`,
    selectStatement: isScalarMacro ? `SELECT ${body}` : body,
  };
}

/** Returns the CREATE statement of `view` under `name`, with `selectStatement` in place of its own. */
export function renameView(view: SqlView, name: string, selectStatement: string): string {
  const getBody = (statement: string): string => `${view.isScalar ? statement.slice("SELECT ".length) : statement}\n`;
  const header = view.createStatement.slice(0, -getBody(view.selectStatement).length);
  return header.replace(/"\w+"/, () => quoteSqlIdentifier(name)) + getBody(selectStatement);
}

/** Parses a `parameterList` such as `(day, rate := 0.23)`. */
function parseParameters(parameterList: string): SqlViewParameter[] {
  const parameters: SqlViewParameter[] = [];
  const tokens = removeComments(tokenizeSql(parameterList));
  for (const [index, { kind, text }] of tokens.entries()) {
    const lastParameter = parameters.at(-1);
    if (kind === "word" && (index === 1 || tokens[index - 1]?.text === ","))
      parameters.push({ name: text, hasDefault: false });
    else if (text === "=" && lastParameter) lastParameter.hasDefault = true;
  }
  return parameters;
}
