/** Decides who may read the files. No API checks a caller's token for them, so access must be granted by name. */
import type { Caller } from "../../core/caller.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { createToolNameMatcher } from "../../core/text/tool-patterns.ts";
import type { Settings } from "../../settings/settings.ts";
import { FILES_SCHEMA } from "./file-names.ts";

/** Whether `caller` may read the file whose table is `tableName`, with all its sheets. */
export function isFileAllowed(caller: Caller, tableName: string, settings: Settings): boolean {
  const qualifiedName = `${FILES_SCHEMA}.${tableName}`;
  const isGranted = caller.isLocal || createToolNameMatcher(getGrantedPatterns(caller, settings))(qualifiedName);
  // Scopes and agents restrict files as they restrict tools.
  return isGranted && isToolAllowed(caller, qualifiedName);
}

/** Whether `sql.files` is set, and `caller` is local or has a role that names files. It does not read the directory. */
export function canReadFiles(caller: Caller, settings: Settings): boolean {
  return Boolean(settings.sql.files) && (caller.isLocal || getGrantedPatterns(caller, settings).length > 0);
}

/** Returns the patterns of the roles of the remote `caller` that name files. `*` is not one of them. */
function getGrantedPatterns(caller: Caller, { roles = {}, sql }: Settings): string[] {
  // Under a tenant header, roles are those of a tenant that only an organization claim identifies.
  const hasUnknownTenant = caller.organization === undefined && Object.keys(caller.tenantHeaders).length > 0;
  if (caller.organization !== sql.filesOrganization || hasUnknownTenant) return [];
  return Object.entries(roles)
    .filter(([role]) => caller.roles?.includes(role))
    .flatMap(([, patterns]) => patterns.filter((pattern) => pattern.startsWith(`${FILES_SCHEMA}.`)));
}
