import type { Caller } from "../../core/caller.ts";
import { CallError, prefixErrorWithProfile } from "../../core/errors.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { quoteSqlIdentifier } from "../../core/text/sql-quote.ts";
import { truncateText } from "../../core/text/words.ts";
import type { SqlContext } from "../context.ts";
import { ALL_PROFILES_SCHEMA, splitQualifiedName } from "../parser/qualified-names.ts";
import type { SqlProfile, SqlProfileDirectory } from "./profile-directory.ts";

/** Resolves the schema names of one call to profiles. Each profile is opened once, when it is first needed. */
export class SqlProfileResolver {
  readonly names: string[];
  readonly selectedName?: string;
  readonly #directory?: SqlProfileDirectory;
  readonly #implicitProfile: SqlProfile;
  readonly #promisesByName = new Map<string, Promise<SqlProfile>>();

  /** `hostContext` supplies the worker pool and the result limit. Without `directory`, it is also the only profile. */
  constructor(
    readonly hostContext: SqlContext,
    caller: Caller,
    directory?: SqlProfileDirectory,
  ) {
    this.#directory = directory;
    this.#implicitProfile = { sqlContext: hostContext, caller };
    this.names = directory?.names ?? [];
    this.selectedName = directory?.selectedName;
  }

  /** Returns the profile of unqualified names, or `undefined` if the call selects none of several. */
  async getSelectedProfile(): Promise<SqlProfile | undefined> {
    if (!this.#directory) return this.#implicitProfile;
    return this.selectedName === undefined ? undefined : this.openProfile(this.selectedName);
  }

  /** Returns the name of the profile that `schemaName` matches, ignoring case. */
  findName(schemaName: string): string | undefined {
    return this.names.find((name) => name.toLowerCase() === schemaName.toLowerCase());
  }

  /** Whether `schemaName` stands for every profile. A profile that has this name takes precedence. */
  isUnionSchema(schemaName: string): boolean {
    return schemaName.toLowerCase() === ALL_PROFILES_SCHEMA && this.names.length > 0 && !this.findName(schemaName);
  }

  /** Returns the profiles that the schema of `name` stands for and the rest of `name`, or `undefined` for any other. */
  async resolveQualifiedName(
    name: string,
  ): Promise<{ profiles: SqlProfile[]; localName: string; isUnion: boolean } | undefined> {
    const [schemaName, localName] = splitQualifiedName(name);
    const isUnion = this.isUnionSchema(schemaName);
    const profileName = this.findName(schemaName);
    if (!isUnion && profileName === undefined) return undefined;
    const names = profileName === undefined ? this.names : [profileName];
    return { profiles: await Promise.all(names.map((member) => this.openProfile(member))), localName, isUnion };
  }

  openProfile(name: string): Promise<SqlProfile> {
    const promise = this.#promisesByName.get(name) ?? (this.#directory as SqlProfileDirectory).openProfile(name);
    this.#promisesByName.set(name, promise);
    return promise;
  }

  /** Records that the call reads `profile`. Throws if its settings exclude SQL. */
  useProfile({ name, isSqlExcluded }: SqlProfile): void {
    if (name === undefined) return;
    this.#directory?.recordUse(name);
    if (isSqlExcluded)
      throw new CallError(
        "unknownTool",
        `The profile "${name}" cannot be queried, because its tools settings exclude ${this.#directory?.queryToolName}. Name the other profiles individually.`,
      );
  }

  /** Creates the error for the unqualified `name` in a call that selects no profile. */
  createProfileRequiredError(name: string): CallError {
    const displayName = truncateText(name, 100);
    return new CallError(
      "profileRequired",
      `A profile is required for "${displayName}". Write ${formatSchemaName(this.names[0] ?? "")}.${displayName} or ${ALL_PROFILES_SCHEMA}.${displayName}, or select one with the argument "_profile": ${this.names.join(", ")}.`,
    );
  }
}

/** Returns `profileName` as a query must write it before a dot. */
export function formatSchemaName(profileName: string): string {
  return /^[a-z_]\w*$/i.test(profileName) ? profileName : quoteSqlIdentifier(profileName);
}

/** Returns `error` with the name of `profile` before its message, unless it is not about that profile. */
export function addProfileToError(error: unknown, { name }: SqlProfile): unknown {
  if (name === undefined || !(error instanceof CallError) || /^(tablesLoading|cancelled)$/.test(error.code))
    return error;
  return prefixErrorWithProfile(error, name);
}

/** Returns the lowercase names of the macros of an API, and of its omitted views, whose calls are rejected with the reason. */
export const getMacroNames: (sqlContext: SqlContext) => string[] = memoizeByKey(
  ({ views, omittedViews }: SqlContext) => [
    ...[...views.values()].filter(({ isMacro }) => isMacro).map(({ name }) => name),
    ...omittedViews.keys(),
  ],
);
