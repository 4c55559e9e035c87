import { LRUCache } from "lru-cache";
import { normalizeName, splitWords } from "../text/words.ts";
import { JsonKeyMatchCache } from "./key-cache.ts";
import { getValueDependentKind, type SensitiveFieldKind } from "./secret-values.ts";

export const MASK = "[masked]";
/** Matches values that disclose nothing, and are not masked even in a secret field. */
export const NON_SECRET_VALUE_PATTERN: RegExp = /^(null|true|false|""|\[]|{})$/;

/** Matches a normalized field name that ends in a secret, password, credential, key of a known kind, or token. */
const SECRET_NAME_PATTERN =
  /(secrets?|passw(or)?ds?|passphrase|passcode|credentials?)(key|hash|value|digest|data|\d+)?$|(api|private|access|signing|encryption|auth|license|licence|consumer|hmac|apimsubscription)key(s|value|pem)?$|tokens?(hash|value)$|(api|access|refresh|auth)tokens$|token$/;
/** Matches a normalized name of a password that is translated or abbreviated, or of a value that contains one. */
const PASSWORD_NAME_PATTERN =
  /(passwort|kennwort|wachtwoord|motdepasse|contrase[nñ]a|(smtp|s?ftp|imap|db|user|admin|proxy)pass|connectionstring)$/;
/** These are also the ends of other words, so they match only a name's whole last word. */
const SECRET_WORD_PATTERN = /^(pwd|jwt|senha|has[lł]o)$/;
/** Matches pagination, version and idempotency tokens, which grant no access, and prices per token. */
const NON_SECRET_TOKEN_PATTERN =
  /(page|paging|pagination|next|prev|previous|continuation|cursor|sync|skip|delta|version|idempotency|nextlink|start|offset|after|before|scroll|resume|concurrency|(price|cost|rate|fee)per)token$/;
/** Matches a normalized name of a card's security code. Gateways also report the result of its check under it. */
const VERIFICATION_CODE_PATTERN =
  /cv[cv]2?(code|number|value)?$|^(cvn|cv2(id)?|cscval|cryptogramme(visuel)?|c[oó]digo(de)?segur(idad|an[cç]a))$|card(securitycode|verification(code|value|number))$/;
/** Matches a normalized name of a card's PIN, or of a header that carries a credential. */
const PIN_OR_HEADER_PATTERN = /cardpin$|auth(ori[sz]ation)?header$|(proxy|http)authorization$|setcookie$/;

/** What a trigram in a key may indicate. A `contains` flag applies anywhere in the key, and the others at its end. */
export const KEY_FLAGS = {
  containsSecret: 1,
  containsContextual: 2,
  endsLikeCode: 4,
  endsLikeNumber: 8,
  endsLikeName: 16,
  endsLikeValue: 32,
  endsLikeColumns: 64,
  containsCard: 128,
} as const;
export const CONTAINS_KEY_FLAGS: number =
  KEY_FLAGS.containsSecret | KEY_FLAGS.containsContextual | KEY_FLAGS.containsCard;
/** Every built-in name of each kind has one of these trigrams. */
const TRIGRAMS_BY_FLAG: Record<keyof typeof KEY_FLAGS, string> = {
  containsSecret: "ecr csc pas tia key oke pwd cvc cvv cvn cv2 jwt sen eñ nnw htw asl sł tri ypt egu",
  containsContextual: "uth oki hea ecu fic ecc c_c ck1 ck2 ck3 k_1 k_2 k_3 ckd k_d gst g_s",
  containsCard: "ard pan",
  endsLikeCode: "pin csc cid",
  endsLikeNumber:
    "ber mer num pan ard dno dnr cno _no -no _nr nnr no nr tno ero ers rds ull ain raw ear rte eta tao ão rta rty dit ito",
  endsLikeName: "ame key eld bel der ype rty ute ing ter ble ode",
  endsLikeValue: "lue ues val",
  endsLikeColumns: "mns umn ols ers der lds mes",
};

/** The number of distinct trigram codes: three letters of five bits each. */
export const TRIGRAM_COUNT = 0x8000;

/** Shifts `byte` into `trigram`, a rolling code of the last three letters. Using five bits per letter ignores case. */
export function advanceTrigram(trigram: number, byte: number): number {
  return ((trigram << 5) | (byte & 31)) & 0x7fff;
}

/**
 * Decides which fields contain secrets: those in `tools.mask`, and those with a built-in secret name that is not in
 * `tools.unmask`.
 */
export class SecretFieldMatcher {
  /** The `KEY_FLAGS` of each trigram. The scanner decodes only the keys that have a flag. */
  readonly candidateTrigrams = new Uint8Array(TRIGRAM_COUNT);
  /** `isSecretName` for a JSON key that has not been decoded. */
  readonly jsonKeyCache = new JsonKeyMatchCache((name) => this.isSecretName(name));
  /** Whether an undecoded JSON key may have a value that is secret in some contexts. */
  readonly contextualKeyCache = new JsonKeyMatchCache(
    (name) => /headers?$/i.test(name) || this.getFieldKind(name) !== undefined,
  );
  /** Whether an undecoded JSON key names a card's security code. */
  readonly verificationCodeKeyCache = new JsonKeyMatchCache((name) => this.getFieldKind(name) === "verificationCode");
  readonly #maskedNames: Set<string>;
  readonly #unmaskedNames: Set<string>;
  readonly #kindByName = new LRUCache<string, SensitiveFieldKind | "none">({ max: 2000 });

  constructor(mask: readonly string[] = [], unmask: readonly string[] = []) {
    // `client.iban` masks every `iban` field, because masking too much is safer than masking too little.
    const maskedNames = mask.flatMap((name) => [name, name.slice(name.lastIndexOf(".") + 1)]);
    this.#maskedNames = new Set(maskedNames.map(normalizeName));
    this.#unmaskedNames = new Set(unmask.map(normalizeName));
    for (const [flagName, flag] of Object.entries(KEY_FLAGS))
      for (const trigram of TRIGRAMS_BY_FLAG[flagName as keyof typeof KEY_FLAGS].split(" "))
        this.#addCandidateTrigram(trigram, flag);
    for (const name of this.#maskedNames) this.#addNameTrigrams(name);
  }

  /** Whether a field called `name` is masked whatever its context is. */
  isSecretName(name: string): boolean {
    const kind = this.getFieldKind(name);
    return kind === "secret" || kind === "verificationCode";
  }

  /** Returns the kind of a field called `name` for `isSecretValue`, or `undefined` if it is never masked. */
  getFieldKind(name: string): SensitiveFieldKind | undefined {
    let kind = this.#kindByName.get(name);
    if (kind === undefined) {
      kind = this.#classifyName(name) ?? "none";
      if (name.length <= 100) this.#kindByName.set(name, kind);
    }
    return kind === "none" ? undefined : kind;
  }

  #classifyName(name: string): SensitiveFieldKind | undefined {
    const normalizedName = normalizeName(name);
    if (this.#maskedNames.has(normalizedName)) return "secret";
    if (this.#unmaskedNames.has(normalizedName)) return undefined;
    if (VERIFICATION_CODE_PATTERN.test(normalizedName)) return "verificationCode";
    const isSecret =
      SECRET_WORD_PATTERN.test(splitWords(name).at(-1) ?? "") ||
      PASSWORD_NAME_PATTERN.test(normalizedName) ||
      PIN_OR_HEADER_PATTERN.test(normalizedName) ||
      (SECRET_NAME_PATTERN.test(normalizedName) && !NON_SECRET_TOKEN_PATTERN.test(normalizedName));
    return isSecret ? "secret" : getValueDependentKind(name);
  }

  #addCandidateTrigram(trigram: string, flag: number = KEY_FLAGS.containsSecret): void {
    const code = Buffer.from(trigram).reduce(advanceTrigram, 0);
    this.candidateTrigrams[code] = (this.candidateTrigrams[code] as number) | flag;
  }

  /**
   * Adds the first trigram of the normalized `name`, and its variants with a separator after the first or second
   * letter. If `name` does not start with three ASCII letters or digits, every key becomes a candidate.
   */
  #addNameTrigrams(name: string): void {
    if (!/^[a-z\d]{3}/.test(name)) {
      this.candidateTrigrams.set(this.candidateTrigrams.map((flags) => flags | KEY_FLAGS.containsSecret));
      return;
    }
    const [first, second, third] = name;
    this.#addCandidateTrigram(`${first}${second}${third}`);
    for (const separator of "_-. ")
      for (const trigram of [`${first}${separator}${second}`, `${first}${second}${separator}`])
        this.#addCandidateTrigram(trigram);
  }
}
