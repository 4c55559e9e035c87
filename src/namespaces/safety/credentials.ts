/** Detects a GET that may return credentials, from its path or from the first sentence that describes it. */
import { toSingular } from "../../core/text/words.ts";
import type { PathSegment } from "../path-segments.ts";
import { findBaseVerb } from "./phrases.ts";
import { READ_VERBS } from "./verb-lists.ts";

// Every pattern is matched against lowercase singular words that are joined by spaces.
const KEY_PATTERN_SOURCE =
  "(api|access|secret|private|signing|encryption|auth|license|licence|master|client|service) ?key";
const CODE_PATTERN_SOURCE = "(activation|recovery|backup|auth|authorization|login|device|reset|otp) code";
const LINK_PATTERN_SOURCE =
  "(login|sign ?in|sso|magic|portal|auth|authorization|session|impersonation|reset) (url|link|uri)";
const CREDENTIAL_PATTERN_SOURCE = `secret|credential|password|jwt|otp|totp|${KEY_PATTERN_SOURCE}|${CODE_PATTERN_SOURCE}|${LINK_PATTERN_SOURCE}|connection string|kubeconfig`;
/**
 * Matches a credential noun at the end of a segment. `/password-policy` and `/token-usage` return no credential, and
 * neither do `page token`, `sync token` and `by token`.
 */
const PATH_CREDENTIAL_PATTERN = new RegExp(
  `(?:^| )(${CREDENTIAL_PATTERN_SOURCE}|(?<!(?:page|sync|by) )token|(?:access|auth|api)token)$`,
);
/**
 * Captures a credential noun that is the direct object of a sentence. Up to four words may precede it, none of them a
 * preposition, `ssh` or `public`. `token` needs a qualifier, because alone it may be a cryptocurrency or a stored card.
 */
const TEXT_CREDENTIAL_PATTERN = new RegExp(
  `^(?:(?!(?:by|for|with|using|of|from|to|in|if|whether|about|ssh|public) )\\w+ ){0,4}?(${CREDENTIAL_PATTERN_SOURCE}|(?:access|api|auth|bearer|refresh|session|login) token)(?= (?:for|of|to|that|which|by|from|used|with|and) |$)`,
);
const PUBLIC_KEY_PATTERN = /(^| )(public|ssh|gpg)( \w+)? key$/;
/** If a path ends in one of these, its `token` segment is a cryptocurrency: `/tokens/{symbol}/price`. */
const MARKET_NOUN_PATTERN = /^(price|quote|balance|transfer|holder|supply|trade)$/;
const AUTH_SEGMENT_PATTERN = /^(oauth2?|oidc|openid|saml2?|sso|auth|authentication)$/i;
/** These indicate a credential only in a path that also has an authentication segment: `/oauth/callback`. */
const AUTH_FLOW_NOUN_PATTERN = /^(access|callback|redirect|url|code|key|session)$/;

/** Returns the first of `segments` that names a credential. */
export function findCredentialSegment(segments: PathSegment[]): PathSegment | undefined {
  const nouns = segments.map(({ words }) => words.map(toSingular).join(" "));
  const lastNoun = nouns.at(-1) ?? "";
  if (PUBLIC_KEY_PATTERN.test(lastNoun)) return undefined;
  const isMarketPath = MARKET_NOUN_PATTERN.test(lastNoun);
  const isAuthPath = segments.some(({ text }) => AUTH_SEGMENT_PATTERN.test(text));
  return segments.find((_, index) => {
    const noun = nouns[index] as string;
    if (isMarketPath && noun === "token") return false;
    // `/devices/codes` is equivalent to `/device-codes`, but in `/api/keys` the parent is only a prefix.
    const parentNoun = nouns[index - 1] === "api" ? "" : (nouns[index - 1] ?? "");
    return PATH_CREDENTIAL_PATTERN.test(`${parentNoun} ${noun}`) || (isAuthPath && AUTH_FLOW_NOUN_PATTERN.test(noun));
  });
}

/** Returns the credential noun that a tokenized sentence says is returned: `api key` for "List all API keys". */
export function findCredentialNoun([verb, ...objectWords]: string[]): string | undefined {
  if (!findBaseVerb(READ_VERBS, verb) && verb !== "reveal") return undefined;
  const objectText = objectWords.map(toSingular).join(" ");
  return TEXT_CREDENTIAL_PATTERN.exec(objectText.replace(/^(a )?list of /, ""))?.[1];
}
