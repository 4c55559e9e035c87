/** Prevents an allowed tool from returning a forbidden tool's records through `expand`, `include` or a navigation path. */

import type { Caller, Permission } from "../../core/caller.ts";
import { CallError } from "../../core/errors.ts";
import { memoizeByKey } from "../../core/memoize.ts";
import { isToolAllowed } from "../../core/permissions.ts";
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { truncateText } from "../../core/text/words.ts";
import type { Catalog, Endpoint } from "../../namespaces/endpoint.ts";
import type { ApiRequest } from "../../proxy/request/api-request.ts";
import { getExcludedTools } from "./excluded-tools.ts";
import { parseParameterRelations, parsePathRelations, type RequestedRelations } from "./expansion-parser.ts";
import { findToolsForRelation } from "./relations.ts";
import { EXPAND_ALL_PATTERN, findWithheldPath, hasWithheldRecords } from "./withheld-relations.ts";

/** Returns a memoized test of whether a permission allows every tool in `catalog`. */
const getAllowsAllToolsPredicate = memoizeByKey((catalog: Catalog) =>
  memoizeByKey((permission: Permission) => catalog.endpoints.every(({ name }) => permission.allowsTool(name))),
);

/**
 * Throws if the path, query or headers of `request` name a relation that may lead to the records of a tool that
 * `caller` may not use, a tool that the settings exclude, or a withheld operation.
 */
export function authorizeExpansion(caller: Caller, request: ApiRequest, catalog: Catalog): void {
  const isCallerRestricted = !caller.permissions.every((permission) => getAllowsAllToolsPredicate(catalog)(permission));
  const excludedTools = getExcludedTools(catalog);
  const hasForbiddenTools = isCallerRestricted || excludedTools.endpoints.length > 0;
  if (!hasForbiddenTools && !hasWithheldRecords(catalog)) return;
  const { unfilteredCatalog, hasRecordEndpoints } = excludedTools;
  const canUseTool = (toolName: string): boolean => catalog.isToolIncluded(toolName) && isToolAllowed(caller, toolName);

  function findForbiddenRelation(relations: RequestedRelations, parentEndpoint?: Endpoint): string | undefined {
    const isForbiddenCandidate = (name: string): boolean =>
      name === "*" || !findToolsForRelation(unfilteredCatalog, name).every(canUseTool);
    const isForbiddenExpansion = (name: string): boolean => {
      const toolNames = findToolsForRelation(unfilteredCatalog, name, parentEndpoint?.namespace);
      if (toolNames.length > 0) return !toolNames.every(canUseTool);
      // An expanded name that resolves to no tool may lead to any records.
      return isCallerRestricted || hasRecordEndpoints || name === "*";
    };
    return relations.candidateNames.find(isForbiddenCandidate) ?? relations.expandedNames.find(isForbiddenExpansion);
  }

  /** `source` is the parameter or header that named `relations`, for the error message. */
  function authorizeRelations(source: string, relations: RequestedRelations): void {
    const { expandedNames, candidateNames, isNested } = relations;
    // Only a top-level name is certain to be a relation of the requested endpoint's record.
    const parentEndpoint =
      isNested || expandedNames.length === 0 ? undefined : catalog.routeMatcher.match(request.path)?.endpoint;
    const forbiddenName = hasForbiddenTools ? findForbiddenRelation(relations, parentEndpoint) : undefined;
    if (forbiddenName !== undefined) {
      const reason = isCallerRestricted ? "not allowed for this caller" : "excluded by tools.include or tools.exclude";
      throw createExpansionDeniedError(source, forbiddenName, `records that are ${reason}`);
    }
    // In `includeArchived=true` or `with_balance=100`, a boolean or a number is a value, and does not expand everything.
    const possibleRelations = candidateNames.filter((name) => name === "*" || !EXPAND_ALL_PATTERN.test(name));
    for (const name of [...expandedNames, ...possibleRelations]) {
      const withheldPath = findWithheldPath(catalog, name, parentEndpoint);
      if (withheldPath === undefined) continue;
      const recordsLabel = `the records of GET ${truncateText(withheldPath, 100)}, which is withheld`;
      throw createExpansionDeniedError(source, name, recordsLabel);
    }
  }

  if (request.path.includes("%")) authorizeRelations("The path", parsePathRelations(request.path));
  for (const [encodedName, encodedValue] of request.query) {
    const name = decodeQueryComponent(encodedName);
    authorizeRelations(name, parseParameterRelations(name, decodeQueryComponent(encodedValue)));
  }
  for (const [name, value] of Object.entries(request.headers)) {
    if (name !== "accept") authorizeRelations(name, parseParameterRelations(name.replace(/^x-/, ""), value));
  }
}

function createExpansionDeniedError(source: string, relationName: string, recordsLabel: string): CallError {
  const message = `${truncateText(source, 60)} names "${truncateText(relationName, 60)}", which may expand to ${recordsLabel} (403). Remove it.`;
  return new CallError("expansionDenied", message, { status: 403 });
}
