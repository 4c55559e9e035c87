import type { Operation } from "../../openapi/model.ts";
import type { Endpoint } from "../endpoint.ts";
import {
  type ActionNameParts,
  type AssignedOperation,
  getAssignmentPlaceholders,
  getDisambiguatingSuffixes,
  getPathVersion,
  getRequiredQueryNames,
  inferActionName,
} from "./action-names.ts";
import { createHashSuffix, joinWordsWithinLimit, removeRepeatedWords } from "./name-format.ts";
import { compareOperationPaths, inferNamespaces, type NamespaceAssignment } from "./namespace-inference.ts";
import { assignNamespaceNames } from "./namespace-names.ts";

export interface ToolNameInput {
  operation: Operation;
  kind: Endpoint["kind"];
  /** True if the operation is exposed only through `tools.allow`. It is named last, so it renames no other tool. */
  isAllowlisted?: boolean;
}

export const MAX_TOOL_NAME_LENGTH = 48;

interface ToolNameCandidate extends AssignedOperation {
  isAllowlisted: boolean;
  namespaceName: string;
  action: ActionNameParts;
  /** If candidates have the same name, the one with the lowest key gets it without a suffix. */
  sortKey: number[];
  /** Set when the candidate has reserved a name. */
  name?: string;
}

/**
 * Returns a unique `namespace.action` name for each of `inputs`, in the same order. Names contain no `_`, so they
 * remain unique when `_` replaces the dot. Namespaces are inferred from `allOperations`, which is every GET of the
 * spec, so that withholding or allowing an operation does not change them.
 */
export function assignToolNames(inputs: readonly ToolNameInput[], allOperations: readonly Operation[]): string[] {
  const assignmentByOperation = inferNamespaces(allOperations);
  const namespaceNameByAssignment = assignNamespaceNames([...assignmentByOperation.values()]);
  const candidates = inputs.map(({ operation, kind, isAllowlisted = false }): ToolNameCandidate => {
    const assignment = assignmentByOperation.get(operation) as NamespaceAssignment;
    const assignedOperation = { ...assignment, operation, kind };
    return {
      ...assignedOperation,
      isAllowlisted,
      namespaceName: namespaceNameByAssignment.get(assignment) as string,
      action: inferActionName(assignedOperation),
      sortKey: getCandidateSortKey(assignedOperation),
    };
  });
  reserveUniqueNames(candidates.toSorted(compareCandidates));
  return candidates.map(({ name }) => name as string);
}

/** Sets `name` on each of `sortedCandidates`. A collision is resolved with a descriptive suffix, or else a hash. */
function reserveUniqueNames(sortedCandidates: ToolNameCandidate[]): void {
  // The keys are lowercase, because SQL table names are case-insensitive.
  const ownerByName = new Map<string, ToolNameCandidate>();
  const tryReserveName = (candidate: ToolNameCandidate, suffixWords: string[]): boolean => {
    const name = formatCandidateName(candidate, suffixWords);
    if (ownerByName.has(name.toLowerCase())) return false;
    ownerByName.set(name.toLowerCase(), candidate);
    candidate.name = name;
    return true;
  };
  for (const isAllowlisted of [false, true]) {
    const group = sortedCandidates.filter((candidate) => candidate.isAllowlisted === isAllowlisted);
    // Names without a suffix are reserved first, so that a suffixed name never displaces one.
    const collidingCandidates = group.filter((candidate) => !tryReserveName(candidate, []));
    for (const candidate of collidingCandidates) {
      const owner = ownerByName.get(formatCandidateName(candidate, []).toLowerCase()) as ToolNameCandidate;
      const suffixes = getDisambiguatingSuffixes(candidate, owner);
      if (suffixes.some((suffixWords) => tryReserveName(candidate, suffixWords))) continue;
      let hashInput = candidate.operation.path;
      while (!tryReserveName(candidate, [createHashSuffix(hashInput)])) hashInput += "/";
    }
  }
}

function formatCandidateName({ namespaceName, action }: ToolNameCandidate, suffixWords: string[]): string {
  // The first suffix word is included temporarily, so that a noun that it repeats is removed.
  const middleWords = removeRepeatedWords([...action.parentWords, ...action.nounWords, ...suffixWords.slice(0, 1)]);
  if (suffixWords.length > 0) middleWords.pop();
  const maxActionLength = MAX_TOOL_NAME_LENGTH - namespaceName.length - ".".length;
  return `${namespaceName}.${joinWordsWithinLimit(action.verbWords, middleWords, suffixWords, maxActionLength)}`;
}

/** Prefers, in order: not deprecated, fewer required parameters, a key ending in `id`, JSON, and a newer version. */
function getCandidateSortKey(assignedOperation: AssignedOperation): number[] {
  const { operation } = assignedOperation;
  const placeholders = getAssignmentPlaceholders(assignedOperation);
  const hasNonIdKey = !/id$/i.test(placeholders.at(-1) ?? "id");
  const hasNonJsonExtension = /\.(?!json$)[a-z]+$/i.test(operation.path);
  // A date version such as `2026-01-31` is compared as 20260131.
  const version = Number.parseFloat(getPathVersion(assignedOperation).replaceAll("-", ""));
  return [
    Number(operation.deprecated),
    placeholders.length + getRequiredQueryNames(operation).length,
    Number(hasNonIdKey),
    Number(hasNonJsonExtension),
    -version || 0,
  ];
}

function compareCandidates(left: ToolNameCandidate, right: ToolNameCandidate): number {
  const differenceIndex = left.sortKey.findIndex((value, index) => value !== right.sortKey[index]);
  if (differenceIndex < 0) return compareOperationPaths(left.operation, right.operation);
  return (left.sortKey[differenceIndex] as number) - (right.sortKey[differenceIndex] as number);
}
