/** Builds the action: the part of a tool name after the dot. */
import { toSingular } from "../../core/text/words.ts";
import type { Operation } from "../../openapi/model.ts";
import type { Endpoint } from "../endpoint.ts";
import {
  hasPlaceholders,
  isPluralNoun,
  isSingletonNoun,
  isVersionSegment,
  type PathSegment,
  tokenizeName,
  toSingularNoun,
} from "../path-segments.ts";
import { removeRepeatedWords } from "./name-format.ts";
import type { NamespaceAssignment } from "./namespace-inference.ts";

/** An operation with its inferred namespace. */
export interface AssignedOperation extends NamespaceAssignment {
  operation: Operation;
  kind: Endpoint["kind"];
}

/** The words of an action, in order. `getPartyAddress` has the verb `get`, the parent `party` and the noun `address`. */
export interface ActionNameParts {
  verbWords: string[];
  /** From the segments between the namespace and the last one. They are dropped first if the name is too long. */
  parentWords: string[];
  nounWords: string[];
}

/** Verbs that add no information, and are removed from a segment such as `getPositions`. */
const FETCH_VERB_PATTERN = /^(get|fetch|retrieve|list)$/;
/** Verbs that remain in the action. */
const PRESERVED_VERB_PATTERN = /^(search|find|lookup|query|download|export|compare|check)$/;
/** A last segment that only means "list" or "get", as in `/accounts/pagination` and `/users/show`. */
const LIST_SEGMENT_PATTERN = /^(pagination|paginated|paged|list|all|index|getall|getlist|listall)$/;
const GET_SEGMENT_PATTERN = /^(get|show|read|retrieve)$/;
/** A `by…` suffix names at most this many parameters. */
const MAX_SUFFIX_PARAMETER_COUNT = 2;

export function inferActionName(assignedOperation: AssignedOperation): ActionNameParts {
  const [namespaceSegment, ...childSegments] = assignedOperation.segments;
  const explicitVerb = parseVerbSegment(childSegments.at(-1));
  if (explicitVerb) childSegments.pop();
  const lastSegment = childSegments.pop();
  if (!lastSegment) {
    const verbWords = explicitVerb ? [explicitVerb] : inferDefaultVerb(assignedOperation, namespaceSegment);
    return { verbWords, parentWords: [], nounWords: [] };
  }

  const [firstWord = "", ...remainingWords] = lastSegment.words;
  const isFetchVerb = FETCH_VERB_PATTERN.test(firstWord);
  const isPreservedVerb = PRESERVED_VERB_PATTERN.test(firstWord);
  const isVerbPhrase = remainingWords.length > 0 && (isFetchVerb || isPreservedVerb);
  // A verb phrase, as in `/Factory/getNextNumber`, is descriptive enough without the static segments before it.
  const parentSegments = isVerbPhrase ? childSegments.filter(hasPlaceholders) : childSegments;
  const parentWords = parentSegments.flatMap((segment) =>
    hasPlaceholders(segment) ? toSingularNoun(segment.words) : segment.words,
  );
  const nounWords = isVerbPhrase && isFetchVerb ? remainingWords : lastSegment.words;
  // `/orders/listOrders` becomes `orders.list`.
  if (isVerbPhrase && !hasPlaceholders(lastSegment) && nounWords.join() === namespaceSegment?.words.join()) {
    return { verbWords: [firstWord], parentWords, nounWords: [] };
  }
  // `/accounts/search/{key}` becomes `accounts.search`, and `/invoices/{id}/lines` becomes `invoices.lines`.
  if ((isPreservedVerb && !isPluralNoun(nounWords)) || (!hasPlaceholders(lastSegment) && explicitVerb !== "get")) {
    return { verbWords: [], parentWords, nounWords };
  }
  // `/invoices/{id}/lines/{lineId}` becomes `invoices.getLine`.
  const singularWords = toSingularNoun(nounWords);
  const endsWithRecordId =
    tokenizeName(lastSegment.placeholders.at(-1) ?? "").join(" ") === `${singularWords.join(" ")} id`;
  if (assignedOperation.kind !== "list" || endsWithRecordId) {
    return { verbWords: ["get"], parentWords, nounWords: singularWords };
  }
  // A list at `/invoices/byCustomer/{id}` becomes `invoices.listByCustomer`.
  return { verbWords: /^(by|for)$/.test(firstWord) ? ["list"] : [], parentWords, nounWords };
}

function parseVerbSegment(segment: PathSegment | undefined): "list" | "get" | undefined {
  const text = segment?.words.join("") ?? "";
  if (LIST_SEGMENT_PATTERN.test(text)) return "list";
  return GET_SEGMENT_PATTERN.test(text) ? "get" : undefined;
}

/** Returns `list`, `get` or `getBy…` for a path that ends at `namespaceSegment`. */
function inferDefaultVerb(
  { operation, kind, hasRecordPath }: AssignedOperation,
  namespaceSegment: PathSegment | undefined,
): string[] {
  if (!namespaceSegment || hasPlaceholders(namespaceSegment)) return ["get"];
  const { words, text } = namespaceSegment;
  const queryNames = operation.parameters.filter((parameter) => parameter.in === "query").map(({ name }) => name);
  // `kind` is also "list" if the response has no schema, which is wrong for singletons such as `/me` and `/health`.
  const hasListEvidence = words.length > 1 ? operation.responseSchema : text.endsWith("s") && queryNames.length > 0;
  if (isSingletonNoun(words) && !hasRecordPath && !(kind === "list" && hasListEvidence)) return ["get"];
  if (kind === "list" && words[0] !== "get") return ["list"];
  // `/accounts?externalKey=` returns one record, and `get` belongs to `/accounts/{id}`, so it is `getByExternalKey`.
  const hasSingleKeyParameter = queryNames.length === 1 && /(key|id|code|number)$/i.test(queryNames[0] ?? "");
  const keyNames = hasSingleKeyParameter ? queryNames : getRequiredQueryNames(operation);
  if (hasRecordPath && keyNames.length === 1 && kind === "other" && operation.responseSchema) {
    return ["get", "by", ...keyNames.flatMap(tokenizeName)];
  }
  return isPluralNoun(words) ? ["list"] : ["get"];
}

export function getRequiredQueryNames({ parameters }: Operation): string[] {
  return parameters.filter((parameter) => parameter.required && parameter.in === "query").map(({ name }) => name);
}

export function getAssignmentPlaceholders({ omittedSegments, segments }: NamespaceAssignment): string[] {
  return [...omittedSegments, ...segments].flatMap(({ placeholders }) => placeholders);
}

/** Returns the version in the path without its `v`, or an empty string. */
export function getPathVersion({ omittedSegments }: NamespaceAssignment): string {
  return omittedSegments.find(({ text }) => isVersionSegment(text))?.text.replace(/^v/i, "") ?? "";
}

/** Returns suffixes that distinguish `candidate` from `owner`, which has reserved its name. The best suffix is first. */
export function getDisambiguatingSuffixes(candidate: AssignedOperation, owner: AssignedOperation): string[][] {
  const { operation, segments } = candidate;
  const version = getPathVersion(candidate);
  const extension = getFileExtension(operation);
  const requiredNames = getRequiredParameterNames(candidate);
  const ownerRequiredNames = getRequiredParameterNames(owner);
  const distinctNames = requiredNames.filter((name) => !ownerRequiredNames.includes(name));
  const ownerWords = new Set(getPathWords(owner));
  const distinctPathWords = removeRepeatedWords(getPathWords(candidate).filter((word) => !ownerWords.has(word)));
  const resourceNoun = toSingular(segments.at(-1)?.words.at(-1) ?? "");
  const buildBySuffix = (names: string[]): string[] =>
    names.length > 0 ? ["by", ...names.flatMap((name) => tokenizeKeyName(name, resourceNoun))] : [];
  return [
    version && version !== getPathVersion(owner) ? tokenizeName(`v${version}`) : [],
    extension && extension !== getFileExtension(owner.operation) ? tokenizeName(extension) : [],
    distinctNames.length > MAX_SUFFIX_PARAMETER_COUNT ? [] : buildBySuffix(distinctNames),
    buildBySuffix(distinctNames.slice(-1)),
    distinctPathWords.map((word) => (word === "pagination" ? "paginated" : word)),
    operation.deprecated && !owner.operation.deprecated ? ["deprecated"] : [],
    candidate.kind === "list" && owner.kind !== "list" ? ["list"] : [],
    buildBySuffix(requiredNames.slice(-1)),
    tokenizeName(operation.operationId ?? "").filter((word) => !ownerWords.has(word) && !FETCH_VERB_PATTERN.test(word)),
  ].filter((suffixWords) => suffixWords.length > 0);
}

function getFileExtension({ path }: Operation): string | undefined {
  return /\.([a-z]+)$/i.exec(path)?.[1];
}

function getRequiredParameterNames(assignedOperation: AssignedOperation): string[] {
  return [...getAssignmentPlaceholders(assignedOperation), ...getRequiredQueryNames(assignedOperation.operation)];
}

function getPathWords({ omittedSegments, segments }: NamespaceAssignment): string[] {
  return [...omittedSegments, ...segments].flatMap(({ words }) => words);
}

/**
 * Returns the words of the parameter `name` that follow `resourceNoun`, without a trailing `id`. For a contact,
 * `ContactNumber` becomes `number`, and `location_id` becomes `location`.
 */
function tokenizeKeyName(name: string, resourceNoun: string): string[] {
  const allWords = tokenizeName(name);
  const wordsAfterNoun = allWords.slice(allWords.lastIndexOf(resourceNoun) + 1);
  const words = wordsAfterNoun.length > 0 ? wordsAfterNoun : allWords;
  return words.length > 1 && words.at(-1) === "id" ? words.slice(0, -1) : words;
}
