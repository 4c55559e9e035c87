/** Analyzes a phrase: an array of lowercase words from a path segment, a summary, a description or an operationId. */
import { toAscii } from "../../core/text/transliterate.ts";
import { splitWords } from "../../core/text/words.ts";
import { shortenDescription } from "../short-description.ts";
import { MULTIWORD_WRITE_VERB_PATTERN } from "./translated-verbs.ts";
import {
  AMBIGUOUS_WRITE_VERBS,
  CLAUSE_FINAL_WRITE_VERBS,
  DESCRIPTION_ONLY_WRITE_VERBS,
  READ_VERBS,
  RECORD_NOUNS,
  SENTENCE_INITIAL_WRITE_VERBS,
  WRITE_VERBS,
} from "./verb-lists.ts";

/** A verb of this list has no side effect if its object matches `COMPUTED_RESULT_PATTERN`: "Generate a report". */
const COMPUTE_VERB_PATTERN =
  /^(create|generate|execute|perform|run|print|erstell(en|t)|erzeugen|creer?|crear?|criar?|emitir|ejecutar|executar)$/;
const COMPUTED_RESULT_PATTERN =
  /^(reports?|search|query|lookup|preview|pdf|csv|statements?|summary|calculation|list|overview|check|sheet|age?ing|forecast|loss|zip|bericht|auswertung|rapport|informe|reporte|relatorio)$/;
/** These are computed, and not stored, by "generate" and "perform". "Create an image" may store one. */
const RENDERED_RESULT_PATTERN =
  /^(images?|qr|qrcode|barcodes?|html|screenshots?|thumbnails?|text|names?|uuid|content|svg|form|match|introspection|analysis|detection|recognition|validation|suggestions|chart|graph|random)$/;
/** With one of these as an object, a verb of computation stores or issues something. */
const STORED_RESULT_PATTERN = /^(job|tokens?|keys?|passwords?|login|enroll?)$/;
/** Converting an amount is a computation. Converting an asset, such as a balance or a quote, is a side effect. */
const CONVERTED_VALUE_PATTERN =
  /^(amounts?|currency|currencies|rates?|prices?|values?|units?|numbers?|dates?|time|timestamp|codes?|coordinates|format|text|string|pdf|html|json|xml)$/;
const ASSET_NOUN_PATTERN =
  /^(accounts?|balances?|wallets?|funds|invoices?|quotes?|orders?|payments?|leads?|estimates?|drafts?|contacts?)$/;
/** Verifying one of these is a lookup. Verifying a token, an e-mail address or a phone number confirms it. */
const VERIFIED_IDENTIFIER_PATTERN = /^(vat|tax|tin|ein|iban|bic|gstin|abn|nip|that|whether|if)$/;
/** Two-word nouns whose first word is a write verb, without the separator: `add-ons`, `cancel-fee`. */
const COMPOUND_NOUN_PATTERN =
  /^(addons?|markups?|markprices?|set(off|aside)s?|(cancel|withdraw|settle|redeem)(fee|amount|quote)s?)$/;
/** The first words of two-word verbs, as in "log out", "re-send" and "shuts down". */
const VERB_PREFIX_PATTERN = /^(logs?|signs?|re|un|shuts?)$/;
/** A word before one of these is a verb: "Refunds a payment". */
const DETERMINER_PATTERN = /^(a|an|the|this|all|it|them|one|your|new|una?|uma?|el|la|il|o)$/;
/** A word before one of these is a noun: "Updates since a date". */
const NOUN_FOLLOWER_PATTERN = /^(for|of|by|in|on|from|with|since|and|or|that|which|are|is|can)$/;
/** After one of these, a final infinitive qualifies a noun: "Rechnungen zum Versenden", "Facturen te betalen". */
const INFINITIVE_MARKER_PATTERN = /^(zu|zum|zur|te|om|voor|fur)$/;
/** Matches a sentence that refers to another operation: "To create an invoice, use POST /invoices". */
const INSTRUCTION_PATTERN = /^(in order )?to \w+ .*\b(use|call|see|visit|refer|go|post|put|patch)\b(?! this)/i;
/** Matches a phrase whose first verb only introduces a read: "Enables an app to find", "Send a term to receive". */
const INDIRECT_READ_PATTERN =
  /^enables .*\b(to|retriev\w+|access|fetching|listing|viewing)\b|^enable (the )?retrieval\b|^enable .*\bto (return|retrieve|get|list|view|page|find)\b|^send (an? )?(\w+ ){1,2}to (receive|retrieve) |^apply filters?\b/;
/** The words that precede the main verb, as in "Use this endpoint to manually …". Every group is optional. */
const BOILERPLATE_PREFIX_PATTERN =
  /^(deprecated )?((use |call |calling )?(this|the) (api |get )?(endpoint|operation|method|call|route|request|api) )?(will |is used to |can be used to |to |allows (you )?to |lets you |attempts to |tries to |used to |permet de? |permite |permette di |consente di )?((manually|immediately|permanently|asynchronously) )?/;
/** The package or controller name that precedes the method name: `issues/list`, `Things_DeleteThing`. */
const OPERATION_ID_PREFIX_PATTERN = /^.*[/.]|^(?!READ_|List_)[A-Z][A-Za-z]*_(?=[A-Z])/;
const MARKDOWN_HEADINGS_PATTERN = /^\s*(#.*\n\s*)+/;
/** The number of words after a verb that are treated as its object. */
const MAX_OBJECT_WORD_COUNT = 6;

/** Returns the words of the first sentence of `text`, from its main verb. Only the start of `text` is examined. */
export function tokenizeFirstSentence(text = ""): string[] {
  const leadingText = shortenDescription(text.slice(0, 600).replace(MARKDOWN_HEADINGS_PATTERN, ""), 300);
  const sentence = leadingText.split(/[.!?](?: |$)/, 1)[0] ?? "";
  if (INSTRUCTION_PATTERN.test(sentence)) return [""];
  return joinLeadingCompound(
    splitWords(toAscii(sentence)).join(" ").replace(BOILERPLATE_PREFIX_PATTERN, "").split(" "),
  );
}

/** Returns the words of the method name in `operationId`. */
export function tokenizeOperationId(operationId = ""): string[] {
  return joinLeadingCompound(splitWords(operationId.replace(OPERATION_ID_PREFIX_PATTERN, "")));
}

/** Joins the first words of `phrase` if they form one verb (`log out`, `re-send`) or one noun (`add-ons`). */
export function joinLeadingCompound(phrase: string[]): string[] {
  const [firstWord = "", secondWord = ""] = phrase;
  if (firstWord === "mark" && secondWord === "to" && phrase[2] === "market")
    return ["marktomarket", ...phrase.slice(3)];
  if (COMPOUND_NOUN_PATTERN.test(firstWord + secondWord)) return [firstWord + secondWord, ...phrase.slice(2)];
  if (!VERB_PREFIX_PATTERN.test(firstWord)) return phrase;
  const compoundVerb = firstWord.replace(/s$/, "") + secondWord;
  return findBaseVerb(WRITE_VERBS, compoundVerb) ? [compoundVerb, ...phrase.slice(2)] : phrase;
}

/** Returns the member of `verbs` of which `word` is a form: `send` for `send`, `sends` and `sending`. */
export function findBaseVerb(verbs: ReadonlySet<string>, word = ""): string | undefined {
  if (verbs.has(word)) return word;
  const candidates = word.endsWith("s")
    ? [word.slice(0, -1), word.replace(/es$/, ""), word.replace(/ies$/, "y")]
    : [word.replace(/ing$/, ""), word.replace(/ing$/, "e")];
  return candidates.find((candidate) => verbs.has(candidate));
}

/** Whether `verb`, applied to `objectWords`, only computes a result: "generate a report", "convert an amount". */
export function isComputationPhrase(verb: string, objectWords: string[]): boolean {
  if (verb === "verify") return objectWords.slice(0, 2).some((word) => VERIFIED_IDENTIFIER_PATTERN.test(word));
  if (verb === "convert") {
    return (
      objectWords.some((word) => CONVERTED_VALUE_PATTERN.test(word)) &&
      !objectWords.some((word) => ASSET_NOUN_PATTERN.test(word))
    );
  }
  return (
    COMPUTE_VERB_PATTERN.test(verb) &&
    !objectWords.some((word) => STORED_RESULT_PATTERN.test(word)) &&
    objectWords.some(
      (word) =>
        COMPUTED_RESULT_PATTERN.test(word) || (/^(generate|perform)$/.test(verb) && RENDERED_RESULT_PATTERN.test(word)),
    )
  );
}

/**
 * Returns the base form of the first word of `phrase`, if it is used as a write verb. "Refunds a payment" returns
 * `refund`, and "Refunds of a payment" returns `undefined`.
 */
export function findWriteVerb(phrase: string[]): string | undefined {
  const [firstWord = "", secondWord = ""] = phrase;
  const verb =
    findBaseVerb(WRITE_VERBS, firstWord) ??
    findBaseVerb(AMBIGUOUS_WRITE_VERBS, firstWord) ??
    findBaseVerb(DESCRIPTION_ONLY_WRITE_VERBS, firstWord);
  if (firstWord === "force" && /^(an?|the|(re)?sync\w*|refresh|update)$/.test(secondWord)) return firstWord;
  if (!verb) return findTranslatedWriteVerb(phrase);
  const objectWords = phrase.slice(1, 1 + MAX_OBJECT_WORD_COUNT);
  const startsBackgroundJob =
    verb === "start"
      ? objectWords.includes("export")
      : /^(run|create|generate)$/.test(verb) && objectWords.includes("job");
  if (startsBackgroundJob) return verb;
  if (INDIRECT_READ_PATTERN.test(phrase.join(" ")) || isComputationPhrase(verb, objectWords)) return undefined;
  if (DETERMINER_PATTERN.test(secondWord)) return verb;
  // Without a determiner, only an unambiguous verb counts: in its base form, or in the third person with an object.
  const isNoun = NOUN_FOLLOWER_PATTERN.test(secondWord) || (phrase.length === 2 && RECORD_NOUNS.has(secondWord));
  const isVerbForm = firstWord === verb || (secondWord !== "" && !firstWord.endsWith("ing"));
  return WRITE_VERBS.has(verb) && !isNoun && isVerbForm ? verb : undefined;
}

/** Returns the write verb of a `phrase` such as "Supprime la facture" or "Rechnung stornieren". */
function findTranslatedWriteVerb(phrase: string[]): string | undefined {
  const [firstWord = "", secondWord = ""] = phrase;
  const lastWord = phrase.at(-1) ?? "";
  if (MULTIWORD_WRITE_VERB_PATTERN.test(phrase.join(" "))) return firstWord;
  const isVerbLast =
    CLAUSE_FINAL_WRITE_VERBS.has(lastWord) &&
    phrase.length <= MAX_OBJECT_WORD_COUNT &&
    !phrase.some((word) => READ_VERBS.has(word) || INFINITIVE_MARKER_PATTERN.test(word));
  const isVerbFirst = SENTENCE_INITIAL_WRITE_VERBS.has(firstWord) && secondWord !== "";
  const verb = isVerbFirst ? firstWord : isVerbLast ? lastWord : undefined;
  return verb && !isComputationPhrase(verb, phrase) ? verb : undefined;
}
