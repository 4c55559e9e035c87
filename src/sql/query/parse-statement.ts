/** Parses and validates one SELECT with a worker's parser, and gives it the flat names that a worker uses. */
import { CallError } from "../../core/errors.ts";
import type { CallContext } from "../../core/tool.ts";
import { parseSingleStatement, type SqlAstNode } from "../parser/ast.ts";
import { type SqlStatementInfo, validateStatement } from "../parser/validate-statement.ts";
import type { SqlProfile } from "../profiles/profile-directory.ts";
import { getMacroNames, type SqlProfileResolver } from "../profiles/profile-resolver.ts";
import type { SqlView } from "../views.ts";
import type { SqlFlattenJob, SqlParseJob } from "../worker-protocol.ts";

/** Says what the unqualified names of a statement refer to. */
export interface NameScope {
  /** Absent if the call selects none of several profiles. */
  profile?: SqlProfile;
  /** Precedes those names in the worker. */
  prefix: string;
}

export interface ParsedStatement {
  /** The text with flat names. `statement` and `info` describe this text. */
  sql: string;
  statement: SqlAstNode;
  info: SqlStatementInfo;
}

/** Parses `sql` in `scope`. If `resultCache` is given, it keeps the results of the worker's jobs. */
export async function parseStatement(
  sql: string,
  { profile, prefix }: NameScope,
  resolver: SqlProfileResolver,
  call: CallContext,
  resultCache?: Map<string, string>,
): Promise<ParsedStatement> {
  async function runJob(job: SqlParseJob | SqlFlattenJob): Promise<string> {
    const key = JSON.stringify(job);
    const callerKey = (profile ?? call).caller.identityKey;
    const result = resultCache?.get(key) ?? (await resolver.hostContext.workerPool.run(callerKey, job, call));
    resultCache?.set(key, result);
    return result;
  }

  async function parseText(text: string, allowedMacroNames: string[]): Promise<ParsedStatement> {
    const statement = parseSingleStatement(await runJob({ type: "parse", sql: text }), text);
    return { sql: text, statement, info: validateStatement(statement, new Set(allowedMacroNames)) };
  }

  // Without a profile, the host's macros are accepted here, so that the error for one can ask for a profile.
  const macroNames = getMacroNames(profile?.sqlContext ?? resolver.hostContext);
  const original = await parseText(sql, macroNames);
  if (!prefix && !original.info.hasQualifiedName) return original;
  const flattened = await parseText(
    await runJob({ type: "flatten", sql, prefix, macroNames }),
    macroNames.map((name) => prefix + name),
  );
  // DuckDB would resolve a remaining qualified name in its own schemas.
  if (flattened.info.hasQualifiedName) throw new Error("The SQL worker did not flatten every qualified name.");
  return flattened;
}

/** Parses the body of `view` in `scope`. */
export async function parseView(
  view: SqlView,
  scope: Required<NameScope>,
  resolver: SqlProfileResolver,
  call: CallContext,
): Promise<ParsedStatement> {
  try {
    return await parseStatement(view.selectStatement, scope, resolver, call, scope.profile.sqlContext.parseResultCache);
  } catch (error) {
    const isInvalid = error instanceof CallError && !/^(cancelled|sqlBusy|sqlUnavailable)$/.test(error.code);
    throw isInvalid
      ? new CallError("invalidViewCall", `The view ${view.name} cannot be used. ${error.message}`)
      : error;
  }
}
