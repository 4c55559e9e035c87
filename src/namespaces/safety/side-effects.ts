/**
 * Classifies whether a GET may have a side effect. The rules are ordered tables, and the first match decides:
 * `SIDE_EFFECT_RULES` here, whose first two entries apply `PARAMETER_RULES` to each parameter and `SEGMENT_RULES` to
 * each path segment. To support a new convention, add one rule to a table and one row to that table's test.
 */
import { truncateText } from "../../core/text/words.ts";
import type { Operation } from "../../openapi/model.ts";
import { type PathSegment, parsePathSegments } from "../path-segments.ts";
import { findParameterRule, isCollectionPath } from "./parameter-rules.ts";
import { findBaseVerb, findWriteVerb, tokenizeFirstSentence, tokenizeOperationId } from "./phrases.ts";
import { findSegmentRule } from "./segment-rules.ts";
import { READ_VERBS, RECORD_NOUNS, WRITE_VERBS } from "./verb-lists.ts";

/** An operation with its text split into lowercase words. */
export interface TokenizedOperation extends Pick<Operation, "parameters" | "mediaTypes" | "hasWriteMethod"> {
  segments: PathSegment[];
  /** The first sentence of the summary, from its main verb. */
  summaryWords: string[];
  /** The first sentence of the description, from its main verb. */
  descriptionWords: string[];
  operationIdWords: string[];
  /** The first of the three word arrays above that starts with a read verb, such as "get" or "list". */
  readPhrase?: string[];
}

interface SideEffectRule {
  name: string;
  /** Returns a clause that cites the evidence, or `undefined` if the rule does not match. */
  findEvidence(operation: TokenizedOperation): string | undefined;
}

/** Captures the verb of a second clause, as in "… and removes it", or the `mark` of "marks the message as read". */
const SECONDARY_ACTION_PATTERN =
  /\b(?:and|also|then) (?:then |also )?(\w+) (?:the|it|them|a|an|all|this|each|its)\b|\b(mark)s? (?:\w+ ){1,4}as (?:read|sent|paid|seen|viewed|exported|printed)\b/g;

export const SIDE_EFFECT_RULES: readonly SideEffectRule[] = [
  {
    name: "actionParameter",
    findEvidence: ({ parameters, segments }) => {
      for (const parameter of parameters) {
        const rule = findParameterRule(parameter, segments);
        if (rule) return `its parameter "${truncateText(parameter.name, 60)}" ${rule.explanation}`;
      }
      return undefined;
    },
  },
  {
    name: "actionSegment",
    findEvidence: (operation) => {
      const segment = operation.segments.find((_, index) => findSegmentRule(operation, index)?.hasSideEffect);
      return segment && `its path contains "${truncateText(segment.text, 60)}"`;
    },
  },
  {
    name: "writeVerbInSummary",
    findEvidence: ({ summaryWords, segments, operationIdWords }) => {
      const verb = findWriteVerbInSentence(summaryWords, segments);
      // If both the path and the operationId name a listing, the summary was copied from the POST.
      const isListing = [segments.at(-1)?.words, operationIdWords].every((words) => /^(all|list)$/.test(`${words}`));
      return verb && !(verb === "create" && isListing) ? `its summary has the verb "${verb}"` : undefined;
    },
  },
  {
    name: "writeVerbInDescription",
    findEvidence: ({ descriptionWords, segments, readPhrase, hasWriteMethod }) => {
      const verb = findWriteVerbInSentence(descriptionWords, segments);
      // The description of a list often covers the whole resource: "Create and manage invoices".
      const describesResource =
        /^(create|add|update|register|share)$/.test(verb ?? "") &&
        !findBaseVerb(READ_VERBS, descriptionWords[0]) &&
        // Unlike "list" and "read", "get" may only repeat the HTTP method.
        (/^(list|read)$/.test(readPhrase?.[0] ?? "") ||
          (isCollectionPath(segments) && (readPhrase !== undefined || hasWriteMethod === true)));
      return verb && !describesResource ? `its description has the verb "${verb}"` : undefined;
    },
  },
  {
    // `deleteThing`, but not `cancelOrderReasons` or `notifyGetList`.
    name: "writeVerbInOperationId",
    findEvidence: ({ operationIdWords: words }) => {
      const [verb = ""] = words;
      const isPrefix = /^(get|list)$/.test(words[1] ?? "") && !/^(create|delete|remove|update|add)$/.test(verb);
      const isAction =
        WRITE_VERBS.has(verb) && !isPrefix && !RECORD_NOUNS.has(words.at(-1) ?? "") && findWriteVerb(words);
      return isAction ? `its operationId has the verb "${verb}"` : undefined;
    },
  },
];

export function tokenizeOperation(operation: Operation): TokenizedOperation {
  const summaryWords = tokenizeFirstSentence(operation.summary);
  const descriptionWords = tokenizeFirstSentence(operation.description);
  const operationIdWords = tokenizeOperationId(operation.operationId);
  return {
    parameters: operation.parameters,
    mediaTypes: operation.mediaTypes,
    hasWriteMethod: operation.hasWriteMethod,
    segments: parsePathSegments(operation.path),
    summaryWords,
    descriptionWords,
    operationIdWords,
    readPhrase: [summaryWords, descriptionWords, operationIdWords].find((words) => findBaseVerb(READ_VERBS, words[0])),
  };
}

/** Returns the first rule that matches `operation` with its evidence, or `undefined` if the operation only reads. */
export function findSideEffect(operation: TokenizedOperation): { ruleName: string; evidence: string } | undefined {
  for (const rule of SIDE_EFFECT_RULES) {
    const evidence = rule.findEvidence(operation);
    if (evidence) return { ruleName: rule.name, evidence };
  }
  return undefined;
}

/** Returns the write verb at the start of the sentence `words`, or else the first one in a later clause. */
function findWriteVerbInSentence(words: string[], segments: PathSegment[]): string | undefined {
  // On `/refunds`, "Refunds the company has issued" starts with the resource name, not with a verb.
  const startsWithResourceName =
    words[0] === segments.at(-1)?.text && words.some((word) => /^(has|have|had)$/.test(word));
  const mainVerb = startsWithResourceName ? undefined : findWriteVerb(words);
  if (mainVerb) return mainVerb;
  for (const [, clauseVerb, markVerb] of words.join(" ").matchAll(SECONDARY_ACTION_PATTERN)) {
    // The pattern has established that an object follows, which "the" stands for.
    const verb = findWriteVerb([clauseVerb ?? markVerb ?? "", "the"]);
    if (verb) return verb;
  }
  return undefined;
}
