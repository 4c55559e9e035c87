/** Extracts the relation names from a request's parameters and path, in the syntaxes that APIs commonly use. */
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { splitWords } from "../../core/text/words.ts";

export interface RequestedRelations {
  /** Names that the request explicitly asks the API to expand. */
  expandedNames: string[];
  /** Names that may be relations or ordinary fields. Only the spec can tell which. */
  candidateNames: string[];
  /** Whether the expansion has more than one level, as in `client.address`. */
  isNested?: boolean;
}

/** Words that make a parameter an expansion wherever they occur in its name. */
const EXPAND_KEYWORD_PATTERN = /^(expand(ed)?|expansions?|embeds?|populate|sideloads?|relations|associations)$/;
/** Words that mean expansion as a parameter's entire name, but may be a filter in `includeArchived` or `starts_with`. */
const AMBIGUOUS_EXPAND_KEYWORD_PATTERN = /^(includes?|with|joins?|related)$/;
/** Parameters whose value may contain a navigation path to a related record. */
const NAVIGATION_KEYWORD_PATTERN = /^(select|fields?|filter|order|orderby|sort|compute)$/;
const RELATION_NAME_PATTERN = /[\p{L}\d_-]+|\*/gu;
/**
 * Matches the first name in `Customer/Name`, `client.name`, `clients(*)`, `clients!inner(*)` and `client{name}`.
 * The lookbehind starts a match only at the beginning of a name, which keeps matching linear on a long value.
 */
const NAVIGATION_SEGMENT_PATTERN = /(?:(?<![\p{L}\d_-])[\p{L}\d_-]+|\*)(?=\s*[/.({!])/gu;
/** An option nested in `$expand`, such as `$select=id,name`, with up to one level of parentheses in its value. */
const ODATA_OPTION_PATTERN = /\$(select|filter|orderby|top|skip|count)=(?:[^;()]|\([^;()]*\))*/gi;
/** The parentheses and separators that remain after the nested options are removed. */
const ODATA_EMPTY_OPTIONS_PATTERN = /\(;*\)/g;
const ODATA_STRING_PATTERN = /'[^']*'/g;
/**
 * Detects a JSON string or a search term. Inside those, an apostrophe or a parenthesis is not a delimiter, and
 * treating it as one could hide the relation names after it.
 */
const NON_ODATA_QUOTING_PATTERN = /["\\]|search\s*[=(]/i;
/** Words in an expansion that are not relation names. `data` is the envelope of a list response. */
const NON_RELATION_WORD_PATTERN = /^(expand|data|false|none|0)$/i;

/** A query parameter or header that requests an expansion. */
interface ExpansionParameter {
  /** The words of the name, up to the first bracket or dot. */
  nameWords: string[];
  /** The keys in the rest of the name: `client` in `expand[client]`. */
  nestedKeys: string[];
  value: string;
  isOData: boolean;
}

/** Returns the relations named by the query parameter or header `name` with the decoded value `rawValue`. */
export function parseParameterRelations(name: string, rawValue: string): RequestedRelations {
  if (/^(false|0)$/i.test(rawValue)) return { expandedNames: [], candidateNames: [] };
  // Strings and options are skipped only in OData syntax. Another API may split them at commas into relation names.
  const isOData = /^[$@]/.test(name) && !NON_ODATA_QUOTING_PATTERN.test(rawValue);
  const value = isOData ? rawValue.replace(ODATA_STRING_PATTERN, "''") : rawValue;
  // Splits `expand[0][client]` into its keys, and drops array indexes.
  const [baseName = "", ...nestedKeys] = name.split(/[[\].]+/).filter((key) => !/^\d*$/.test(key));
  const nameWords = splitWords(baseName);
  const [firstWord = "", ...remainingWords] = nameWords;
  const hasAmbiguousKeyword = AMBIGUOUS_EXPAND_KEYWORD_PATTERN.test(firstWord);

  const isExpansion =
    nameWords.some((word) => EXPAND_KEYWORD_PATTERN.test(word)) ||
    (hasAmbiguousKeyword && remainingWords.length === 0) ||
    baseName === "depth";
  if (isExpansion) return parseExpansion({ nameWords, nestedKeys, value, isOData });

  const mayBeExpansion = hasAmbiguousKeyword || nameWords.at(-1) === "include" || firstWord === "apply";
  if (mayBeExpansion) {
    const candidateNames = [remainingWords.join("_"), ...remainingWords, ...nestedKeys, ...extractRelationNames(value)];
    return { expandedNames: [], candidateNames };
  }

  // An OData parameter alias, such as `@p`, may hold any expression.
  const mayNavigate = NAVIGATION_KEYWORD_PATTERN.test(firstWord) || name.startsWith("@");
  return { expandedNames: [], candidateNames: mayNavigate ? extractNavigationSegments(value) : [] };
}

function parseExpansion({ nameWords, nestedKeys, value, isOData }: ExpansionParameter): RequestedRelations {
  const relationList = isOData
    ? value.replace(ODATA_OPTION_PATTERN, "").replace(ODATA_EMPTY_OPTIONS_PATTERN, "")
    : value;
  // In `expand[client]=true` and `expandClient=true`, the relation is in the parameter's name.
  const isFlag = /^(true|1)$/i.test(value);
  const hasRelationSuffix = isFlag && nestedKeys.length === 0 && nameWords.length > 1;
  const namesInKey = hasRelationSuffix ? [nameWords.slice(1).join("_")] : nestedKeys;
  const names = isFlag && namesInKey.length > 0 ? namesInKey : [...namesInKey, ...extractRelationNames(relationList)];
  return {
    expandedNames: names.filter((name) => !NON_RELATION_WORD_PATTERN.test(name) && !EXPAND_KEYWORD_PATTERN.test(name)),
    candidateNames: extractNavigationSegments(value),
    isNested: nestedKeys.length > 0 || /[./([{]/.test(relationList),
  };
}

/**
 * Returns the names that follow an encoded slash or backslash in a segment of `path`, such as `client` in `1%2Fclient`.
 * Some servers decode an id, even twice, and then route on the result.
 */
export function parsePathRelations(path: string): RequestedRelations {
  const embeddedSegments = path
    .split("/")
    .flatMap((segment) => decodeQueryComponent(decodeQueryComponent(segment)).split(/[/\\]/).slice(1));
  const candidateNames = embeddedSegments.flatMap((segment) => extractRelationNames(segment)[0] ?? []);
  return { expandedNames: [], candidateNames };
}

function extractRelationNames(text: string): string[] {
  return text.match(RELATION_NAME_PATTERN) ?? [];
}

function extractNavigationSegments(text: string): string[] {
  return text.match(NAVIGATION_SEGMENT_PATTERN) ?? [];
}
