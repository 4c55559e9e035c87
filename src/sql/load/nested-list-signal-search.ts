import { mayBeSignal, mayDescribeRowArray } from "../tables/list-signals.ts";
import { matchNestedPathPrefix } from "../tables/nested-lists.ts";

/** Bounds the pattern for rows whose field names are data. Such rows are parsed instead. */
const MAX_MEMBER_COUNT = 300;

/**
 * Tells from the member names in minified JSON whether a list on `nestedPath` can have a count, a flag or a link. One
 * regular expression skips all known names, which takes a small fraction of the time of parsing the rows.
 */
export class ListSignalSearch {
  /** The pattern source of each known member: its name, and whether its value is an object. */
  readonly #memberSources: string[] = [];
  #unknownMemberPattern = this.#compilePattern();
  readonly #candidateNames: string[] = [];
  /** The spellings of the list's name. Its words, and thus its signals, depend on the letter case. */
  readonly #listNames: string[] = [];
  #hasRowArraySignal = false;
  /** The list may be inside an object or another list, where names such as `total` describe it too. */
  #mayBeNested = false;

  constructor(readonly nestedPath: string) {}

  /** Whether `bytes`, or the bytes of an earlier call, may have a signal. */
  mayHaveSignal(bytes: Buffer): boolean {
    const text = this.#isSignalPossible ? "" : bytes.toString("latin1");
    for (let offset = 0; !this.#isSignalPossible; ) {
      this.#unknownMemberPattern.lastIndex = offset;
      const match = this.#unknownMemberPattern.exec(text);
      if (!match) return false;
      this.#addMember(match[1] as string, match[2] !== undefined);
      offset = match.index + 1;
    }
    return true;
  }

  get #isSignalPossible(): boolean {
    const isNestedSignalPossible = this.#mayBeNested && this.#candidateNames.length > 0;
    return this.#hasRowArraySignal || isNestedSignalPossible || this.#memberSources.length > MAX_MEMBER_COUNT;
  }

  /** `encodedName` has the bytes of the name as Latin-1 characters, with its JSON escapes. */
  #addMember(encodedName: string, isObjectValue: boolean): void {
    const name = JSON.parse(`"${Buffer.from(encodedName, "latin1")}"`) as string;
    const [, remainingPath] = matchNestedPathPrefix([name], this.nestedPath)[0] ?? [];
    this.#mayBeNested ||= remainingPath !== undefined && (remainingPath !== "" || isObjectValue);
    if (remainingPath === "") this.#listNames.push(name);
    if (mayBeSignal(name)) this.#candidateNames.push(name);
    this.#hasRowArraySignal = [this.nestedPath, ...this.#listNames].some((listName) =>
      this.#candidateNames.some((candidateName) => mayDescribeRowArray(candidateName, listName)),
    );
    this.#memberSources.push(`${encodedName.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}":${isObjectValue ? "" : "[^{]"}`);
    this.#unknownMemberPattern = this.#compilePattern();
  }

  #compilePattern(): RegExp {
    const knownMembers = this.#memberSources.join("|") || "$";
    return new RegExp(String.raw`[{,]"(?!${knownMembers})([^"\\]*(?:\\.[^"\\]*)*)":(\{)?`, "g");
  }
}
