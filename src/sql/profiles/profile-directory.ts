/** The contract through which the service gives the SQL tools access to the caller's profiles. */
import type { Caller } from "../../core/caller.ts";
import type { SqlContext } from "../context.ts";

/** One API as one caller sees it. */
export interface SqlProfile {
  /** Absent if the settings define no profiles. */
  name?: string;
  sqlContext: SqlContext;
  /** The caller with the credential, headers and `identityKey` of this profile. */
  caller: Caller;
  /** The profile's `tools` settings exclude the directory's `queryToolName`. */
  isSqlExcluded?: boolean;
}

/** The profiles that one call may read. It contains no trace of any other profile. */
export interface SqlProfileDirectory {
  names: string[];
  /** The profile of unqualified names: the one in `_profile`, or the only one. */
  selectedName?: string;
  /** The tool that a profile must include to be read by this call: `sql.query` or `sql.export`. */
  queryToolName: string;
  /** Opens the profile `name`, one of `names`. Rejects with an error that names it if it cannot be opened. */
  openProfile(name: string): Promise<SqlProfile>;
  /** Adds `name` to the audit entry of the call. */
  recordUse(name: string): void;
}
