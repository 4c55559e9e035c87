/** Splits a path segment that joins a verb and a noun without a separator or a capital: `addwebhook`. */
import { TRANSLATED_OBJECT_PATTERN_SOURCE } from "./translated-verbs.ts";
import { WRITE_VERBS } from "./verb-lists.ts";

/** The objects that identify a short verb, which is also the start of other words: `address`, `settlement`. */
const OBJECT_PATTERN_SOURCE =
  "account|address|alert|all$|attachment|bill|booking|cache|card|cart|client|comment|company|contact|customer|data|device|document|domain|draft|email|employee|entry|event|expense|file|folder|group|invitation|invite|invoice|item|job|journal|key|line|link|mail|member|message|money|note|notification|order|password|payment|payout|product|project|quote|receipt|record|refund|reminder|report|request|role|session|sms|statement|status|subscri|supplier|tag|task|ticket|token|transaction|transfer|tx|user|vendor|voucher|webhook";
const STARTS_WITH_OBJECT_PATTERN = new RegExp(
  `^(${OBJECT_PATTERN_SOURCE}|${TRANSLATED_OBJECT_PATTERN_SOURCE}|(as)?(paid|read|sent)$|to(customer|client))`,
);
/** Captures a verb that is also a noun, and an object with which it is an action: `payinvoice`, but not `payitem`. */
export const AMBIGUOUS_VERB_PHRASE_PATTERN: RegExp =
  /^(archive|capture|close|lock|pay|post|refund|run|sync)(account|bill|charge|invoice|journal|order|payment|payroll|(?<!pay|run)period)$/;
const IS_OBJECT_PATTERN = new RegExp(`^(${OBJECT_PATTERN_SOURCE}|bulk|batch|force)s?$`);
/** Matches what follows a verb in a derived word: `deleted`, `cancellation`, `stornierende`, `cancelaciones`. */
const DERIVATION_PATTERN =
  /^([dnrs]|[lmnpt]?(e[drs]|ing|ion|ment|a[blnt]|[ao]d[ao]|a?[cmz][aei]|or|ee|ure|ive|t[aeio]))/;
/** A verb of this length is unlikely to start an unrelated word. */
const MIN_DISTINCT_VERB_LENGTH = 6;
/** A verb of this length is unlikely to end an unrelated word. */
const MIN_DISTINCT_SUFFIX_LENGTH = 9;
const MAX_WORD_LENGTH = 40;

/** Returns the two words of `word` if one is a write verb, or else `word` alone. */
export function splitRunTogetherWord(word: string): string[] {
  if (word.length > MAX_WORD_LENGTH || WRITE_VERBS.has(word)) return [word];
  for (let index = 3; index <= word.length - 2; index++) {
    const [head, tail] = [word.slice(0, index), word.slice(index)];
    const isVerbFirst =
      (WRITE_VERBS.has(head) || head === "sync") &&
      (STARTS_WITH_OBJECT_PATTERN.test(tail) ||
        (head.length >= MIN_DISTINCT_VERB_LENGTH && tail.length > 3 && !DERIVATION_PATTERN.test(tail)));
    const isVerbLast =
      (tail === "sync" || (WRITE_VERBS.has(tail) && tail !== "set")) &&
      (tail.length >= MIN_DISTINCT_SUFFIX_LENGTH || IS_OBJECT_PATTERN.test(head));
    if (isVerbFirst || isVerbLast) return [head, tail];
  }
  return [word];
}
