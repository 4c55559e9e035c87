/** The rules that decide whether one path segment names an action. See side-effects.ts. */
import { hasPlaceholders, isPluralNoun, type PathSegment } from "../path-segments.ts";
import { isComputationPhrase, joinLeadingCompound } from "./phrases.ts";
import { AMBIGUOUS_VERB_PHRASE_PATTERN, splitRunTogetherWord } from "./run-together.ts";
import { MULTIWORD_WRITE_VERB_PATTERN } from "./translated-verbs.ts";
import { AMBIGUOUS_WRITE_VERBS, RECORD_NOUNS, WRITE_VERBS } from "./verb-lists.ts";

/** The properties of an operation that the segment rules use. */
interface SegmentContext {
  segments: PathSegment[];
  mediaTypes: string[];
  hasWriteMethod?: boolean;
  summaryWords?: string[];
  /** The summary, description or operationId that starts with a read verb, if one does. */
  readPhrase?: string[];
}

interface SegmentRuleInput extends SegmentContext {
  segment: PathSegment;
  /** The index of `segment` in `segments`. */
  index: number;
  isLast: boolean;
  /** The words of `segment`, with `addwebhook` split, and a leading compound such as `log-out` joined. */
  words: string[];
  firstWord: string;
  lastWord: string;
}

interface SegmentRule {
  name: string;
  /** The result of a match. If false, the segment is exempt from the later rules; other segments are still checked. */
  hasSideEffect: boolean;
  matches(input: SegmentRuleInput): boolean;
}

/** After one of these words, a write verb is part of a noun: `last-update`, `can-delete`, `data-set`, `a-envoyer`. */
const NOUN_MODIFIER_PATTERN =
  /^(is|can|last|next|auto|to|data|result|rule|change|value|for|a|da|para|por|sem|sin|te|zu|zum)$/;
const MAINTENANCE_VERB_PATTERN = /^(sync|synchronize|refresh|cleanup|reload)$/;
/** Write verbs that also name a kind of record. */
const RECORD_VERB_PATTERN = /^(provision|upload|trigger|set|signin|signup|retry|restore)$/;

/** The first rule that matches decides. A segment that matches no rule has no side effect. */
export const SEGMENT_RULES: readonly SegmentRule[] = [
  {
    // `/cron`, `/webcron`
    name: "cronTrigger",
    hasSideEffect: true,
    matches: ({ isLast, lastWord, readPhrase }) => isLast && lastWord.endsWith("cron") && readPhrase?.[0] !== "list",
  },
  {
    // `/invoices/{id}/edit`
    name: "editForm",
    hasSideEffect: true,
    matches: ({ isLast, words, firstWord }) => isLast && words.length === 1 && firstWord === "edit",
  },
  {
    // `/upload-config` also has a POST, and its GET is "Get the configuration": the verb describes the POST.
    name: "verbOfWriteMethod",
    hasSideEffect: false,
    matches: (input) => input.hasWriteMethod === true && isVerbAbsentFromReadPhrase(input),
  },
  {
    // `/update-channels/{id}/members`, described as "List members".
    name: "compoundParentName",
    hasSideEffect: false,
    matches: (input) => !input.isLast && input.words.length > 1 && isVerbAbsentFromReadPhrase(input),
  },
  {
    // `/invoices/{id}/print`, if it returns PDF or HTML.
    name: "printableDocument",
    hasSideEffect: false,
    matches: ({ segment, mediaTypes }) =>
      segment.words[0] === "print" && mediaTypes.some((mediaType) => /pdf|html/.test(mediaType)),
  },
  {
    // `/reports/{id}/run`, `/rates/convert`
    name: "computation",
    hasSideEffect: false,
    matches: ({ segment, segments, firstWord }) =>
      segment.words.length === 1 &&
      /^(generate|run|print|convert)$/.test(firstWord) &&
      isComputationPhrase(
        firstWord,
        segments.flatMap(({ words }) => words),
      ),
  },
  {
    // `/duplicate-payments` described as a read, or `/invoices/void` described as "List void invoices".
    name: "verbUsedAsAdjective",
    hasSideEffect: false,
    matches: ({ words, firstWord, readPhrase }) =>
      readPhrase !== undefined &&
      /^(void|duplicate)$/.test(firstWord) &&
      (isPluralNoun(words) || readPhrase[0] === "list"),
  },
  {
    // `/provision/{id}` described as a read, or `/trigger/{name}` described as "Returns the specified trigger".
    name: "verbUsedAsNoun",
    hasSideEffect: false,
    matches: ({ segment, readPhrase }) => {
      const name = segment.words.join(" ");
      if (!readPhrase || !hasPlaceholders(segment) || !RECORD_VERB_PATTERN.test(name)) return false;
      // A phrase that is generated from the path has no article.
      const hasArticle = readPhrase.some((word) => /^(an?|the)$/.test(word));
      return /^(provision|upload)$/.test(name) || (hasArticle && readPhrase.includes(name));
    },
  },
  {
    // `/backups/{id}/restore`, described as "Get restore status".
    name: "statusOfAction",
    hasSideEffect: false,
    matches: ({ firstWord, readPhrase = [] }) =>
      readPhrase.includes(firstWord) &&
      /^(status|progress|history|state)$/.test(readPhrase[readPhrase.indexOf(firstWord) + 1] ?? ""),
  },
  {
    // `/cancel-reasons`, but not `/delete-logs`. `/update-settings` and `/login-config` depend on their description.
    name: "recordNounSuffix",
    hasSideEffect: false,
    matches: ({ words, firstWord, lastWord, readPhrase }) =>
      words.length > 1 &&
      (RECORD_NOUNS.has(lastWord) || (readPhrase !== undefined && /^login config/.test(words.join(" ")))) &&
      !/^(delete|purge|remove|reset|save|set)$/.test(firstWord) &&
      (readPhrase !== undefined || !/^(add|create) |^update (details|info|settings|status)$/.test(words.join(" "))),
  },
  {
    // The first segment of `/login/history` or `/void/reasons`.
    name: "parentOfRecordNoun",
    hasSideEffect: false,
    matches: ({ isLast, segments }) => !isLast && RECORD_NOUNS.has(segments.at(-1)?.words.at(-1) ?? ""),
  },
  {
    // `/invoices/{id}/delete`, `/invoices/sendReminders`, but not `/generate-report`.
    name: "leadingWriteVerb",
    hasSideEffect: true,
    matches: (input) =>
      (WRITE_VERBS.has(input.firstWord) || MULTIWORD_WRITE_VERB_PATTERN.test(input.words.join(" "))) &&
      !isDescribedAsCollection(input) &&
      !isComputationPhrase(input.firstWord, input.words),
  },
  {
    // `/meetings/{id}/start` with the summary "Start meeting", even if its description says what it returns.
    name: "verbRepeatedInSummary",
    hasSideEffect: true,
    matches: ({ isLast, words, firstWord, summaryWords = [] }) =>
      isLast && words.length === 1 && /^(start|stop|clear|close|pay)$/.test(firstWord) && summaryWords[0] === firstWord,
  },
  {
    // The remaining rules are weak evidence, which a description such as "Retrieve the refund" outweighs.
    name: "describedAsRead",
    hasSideEffect: false,
    matches: ({ readPhrase }) => readPhrase !== undefined,
  },
  {
    // The remaining rules apply only to the last segment.
    name: "parentSegment",
    hasSideEffect: false,
    matches: ({ isLast }) => !isLast,
  },
  {
    // `/bulk_delete`, but not `/last-update`.
    name: "trailingWriteVerb",
    hasSideEffect: true,
    matches: ({ words, lastWord }) => WRITE_VERBS.has(lastWord) && !NOUN_MODIFIER_PATTERN.test(words.at(-2) ?? ""),
  },
  {
    // `/payments/{id}/refund`, but not `/refund` or `/payments/refund/{id}`.
    name: "ambiguousVerbOnResource",
    hasSideEffect: true,
    matches: ({ segment, segments, index, words, firstWord }) =>
      AMBIGUOUS_WRITE_VERBS.has(firstWord) &&
      words.length === 1 &&
      !hasPlaceholders(segment) &&
      segments.slice(0, index).some(isResourceSegment),
  },
  {
    // `/payroll/run-now`, `/archive-all`, `/payInvoice`
    name: "ambiguousVerbWithModifier",
    hasSideEffect: true,
    matches: ({ words, firstWord }) =>
      (AMBIGUOUS_WRITE_VERBS.has(firstWord) && /^(now|all|to|as)$/.test(words[1] ?? "")) ||
      AMBIGUOUS_VERB_PHRASE_PATTERN.test(words.join("")),
  },
  {
    // `/sync`, `/cache/clear`, `/contactsSync`, `/sync-contacts`, but not `/last-sync`.
    name: "maintenanceVerb",
    hasSideEffect: true,
    matches: ({ words, firstWord, lastWord }) =>
      (words.length === 1 && /^(run|start|stop|clear)$/.test(firstWord)) ||
      (MAINTENANCE_VERB_PATTERN.test(lastWord) && !NOUN_MODIFIER_PATTERN.test(words.at(-2) ?? "")) ||
      (MAINTENANCE_VERB_PATTERN.test(firstWord) && isPluralNoun(words)),
  },
];

/** Returns the first rule that matches the segment of `context` at `index`. */
export function findSegmentRule(context: SegmentContext, index: number): SegmentRule | undefined {
  const { segments, mediaTypes, hasWriteMethod, summaryWords, readPhrase } = context;
  const segment = segments[index] as PathSegment;
  const words = joinLeadingCompound(
    segment.words.length === 1 ? segment.words.flatMap(splitRunTogetherWord) : segment.words,
  );
  const input: SegmentRuleInput = {
    segments,
    mediaTypes,
    hasWriteMethod,
    summaryWords,
    readPhrase,
    segment,
    index,
    isLast: index === segments.length - 1,
    words,
    firstWord: words[0] ?? "",
    lastWord: words.at(-1) ?? "",
  };
  return SEGMENT_RULES.find((rule) => rule.matches(input));
}

/**
 * Whether the operation is described as a read without repeating the segment's first word. A phrase that repeats it,
 * such as "Get invoices delete", is probably generated from the method and the path, and is not evidence of a read.
 * In "Retrieve the value to add", the verb only qualifies a noun.
 */
function isVerbAbsentFromReadPhrase({ readPhrase, firstWord }: SegmentRuleInput): boolean {
  return readPhrase?.every((word, index) => word !== firstWord || readPhrase[index - 1] === "to") === true;
}

/** Whether the segment is a plural noun that the spec describes as readable: `/update-channels`, "List channels". */
function isDescribedAsCollection(input: SegmentRuleInput): boolean {
  const { readPhrase, words, segment } = input;
  if (readPhrase === undefined || !isPluralNoun(words)) return false;
  return readPhrase.slice(0, 3).includes("list") || hasPlaceholders(segment) || isVerbAbsentFromReadPhrase(input);
}

/** Whether `segment` names a collection or a record, as opposed to a prefix such as `api` or `v1`. */
function isResourceSegment(segment: PathSegment): boolean {
  if (segment.text === "" || /^(api|v?\d)/i.test(segment.text)) return false;
  return hasPlaceholders(segment) || isPluralNoun(segment.words);
}
