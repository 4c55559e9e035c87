/** Builds the namespace: the part of a tool name before the dot. */
import { BUILT_IN_NAMESPACES } from "../../core/built-in-tools.ts";
import { toCamelCase } from "../../core/text/words.ts";
import { hasPlaceholders, isPluralNoun, toSingularNoun } from "../path-segments.ts";
import { createHashSuffix, joinWordsWithinLimit } from "./name-format.ts";
import type { NamespaceAssignment } from "./namespace-inference.ts";

const MAX_NAMESPACE_LENGTH = 36;

/** Returns the namespace name of each of `assignments`, which must cover all GETs of the API. */
export function assignNamespaceNames(assignments: NamespaceAssignment[]): Map<NamespaceAssignment, string> {
  const nouns = assignments.map(getNamespaceNoun);
  const pluralBySingular = new Map(nouns.filter(isPluralNoun).map((noun) => [toSingularNoun(noun).join(), noun]));
  const readableNouns = new Set(
    assignments
      .filter(({ segments }) => segments.length === 1 && !hasPlaceholders(segments[0]))
      .map(({ namespaceWords }) => namespaceWords.join()),
  );
  // `/invoice/{key}/download` joins the namespace of `/invoices`. `/account` has its own GET, so it stays separate
  // from `/accounts`.
  const wordLists = nouns.map((noun) =>
    toValidNamespaceWords(readableNouns.has(noun.join()) ? noun : (pluralBySingular.get(noun.join()) ?? noun)),
  );
  const names = shortenNamespaceNames(wordLists);
  return new Map(assignments.map((assignment, index) => [assignment, names[index] as string]));
}

/** Returns the namespace words without a leading read verb: in an RPC-style API, `/getInvoices` is about invoices. */
function getNamespaceNoun({ namespaceWords, hasRecordPath }: NamespaceAssignment): string[] {
  // With a record path, `list` is part of the noun: `/list-items/{id}`.
  const verbPattern = hasRecordPath ? /^(get|fetch)( all)? / : /^(get|fetch|list)( all)? /;
  return namespaceWords.join(" ").replace(verbPattern, "").split(" ");
}

/** Avoids a leading digit (`1099-forms` becomes `forms1099`) and a built-in namespace (`sql` becomes `apiSql`). */
function toValidNamespaceWords(words: string[]): string[] {
  const [firstWord = "", secondWord = ""] = words;
  if (/^\d/.test(firstWord)) return /^[a-z]{3}/.test(secondWord) ? [...words.slice(1), firstWord] : ["api", ...words];
  return BUILT_IN_NAMESPACES.includes(words.join("")) ? ["api", ...words] : words;
}

/**
 * Joins each of `wordLists` into a name of at most `MAX_NAMESPACE_LENGTH` characters. A shortened name that collides
 * gets a hash suffix: two resources must never share a namespace, because roles and SQL tables are defined by it.
 */
function shortenNamespaceNames(wordLists: string[][]): string[] {
  const candidates = wordLists.map((words) => ({
    words,
    fullName: toCamelCase(words),
    shortName: formatNamespaceName(words, []),
  }));
  const fullNamesByShortName = new Map(candidates.map(({ shortName }) => [shortName, new Set<string>()]));
  for (const { fullName, shortName } of candidates) fullNamesByShortName.get(shortName)?.add(fullName);
  return candidates.map(({ words, fullName, shortName }) => {
    const hasCollision = shortName !== fullName && fullNamesByShortName.get(shortName)?.size !== 1;
    return hasCollision ? formatNamespaceName(words, [createHashSuffix(fullName)]) : shortName;
  });
}

function formatNamespaceName(words: string[], suffixWords: string[]): string {
  return joinWordsWithinLimit(words.slice(0, 1), words.slice(1), suffixWords, MAX_NAMESPACE_LENGTH);
}
