/** Configures marked's lexer for untrusted model output: a subset of Markdown, with a bound on the work. */
import { Lexer, type MarkedToken, type Token, Tokenizer, type Tokens } from "marked";

const MAX_SOURCE_CHARS = 100_000;
const MAX_NESTING_DEPTH = 16;
/**
 * The limit on the total cost of one source. A step costs `STEP_COST` plus the length of the text that it may scan.
 * marked takes quadratic time on some input, such as unmatched `*` delimiters, or a wide table with many short rows.
 */
const MAX_TOTAL_COST = 2_000_000;
const STEP_COST = 50;

/** Matches a comparison, such as ">90 days" or ">= 5", which Markdown would parse as a quote without its sign. */
const COMPARISON_PATTERN = /^ {0,3}>(=| ?\d)/;
/** Matches a signed number ("+ 200") or a number of four or more digits ("2026. "), which is not a list marker. */
const NUMBER_PREFIX_PATTERN = /^ {0,3}(\+ +\d|\d{4})/;

/**
 * Returns the block tokens of `source`, or `undefined` if it exceeds a limit of this file. Line breaks are normalized
 * to "\n". There are no tokens for HTML, links, images or strikethrough: that syntax stays in the text tokens.
 */
export function lexMarkdown(source: string): MarkedToken[] | undefined {
  if (source.length > MAX_SOURCE_CHARS) return undefined;
  try {
    return new BoundedLexer(new CostBudget()).lex(source) as MarkedToken[];
  } catch {
    return undefined;
  }
}

class CostBudget {
  #remainingCost = MAX_TOTAL_COST;
  #depth = 0;

  /** Runs `step`, which may scan all of `text`. Throws if that exceeds the total cost or the nesting depth. */
  runStep<Result>(text: string, step: () => Result): Result {
    this.#remainingCost -= STEP_COST + text.length;
    if (this.#remainingCost < 0) throw new RangeError(`The Markdown exceeds MAX_TOTAL_COST (${MAX_TOTAL_COST}).`);
    if (++this.#depth > MAX_NESTING_DEPTH)
      throw new RangeError(`The Markdown exceeds MAX_NESTING_DEPTH (${MAX_NESTING_DEPTH}).`);
    const result = step();
    this.#depth--;
    return result;
  }
}

/** Charges `budget` for each block container, table cell and run of inline text. */
class BoundedLexer extends Lexer {
  constructor(private readonly budget: CostBudget) {
    super({ gfm: true, tokenizer: new SubsetTokenizer(budget) });
  }

  override blockTokens<TokenList extends Token[]>(source: string, tokens?: TokenList, ...rest: [boolean?]): TokenList {
    return this.budget.runStep(source, () => super.blockTokens(source, tokens, ...rest) as TokenList);
  }

  override inline(source: string, tokens?: Token[]): Token[] {
    return this.budget.runStep(source, () => super.inline(source, tokens));
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    return this.budget.runStep(source, () => super.inlineTokens(source, tokens));
  }
}

const matchNothing = (): undefined => undefined;

/** Disables the syntax that the console does not render, and the syntax that would change how a number reads. */
class SubsetTokenizer extends Tokenizer {
  override html = matchNothing;
  override tag = matchNothing;
  override def = matchNothing;
  override link = matchNothing;
  override reflink = matchNothing;
  override autolink = matchNothing;
  override url = matchNothing;
  override del = matchNothing;
  /** Setext headings (text above "===" or "---") are disabled because matching them takes quadratic time. */
  override lheading = matchNothing;

  constructor(private readonly budget: CostBudget) {
    super();
  }

  override blockquote(source: string): Tokens.Blockquote | undefined {
    return COMPARISON_PATTERN.test(source) ? undefined : super.blockquote(source);
  }

  override list(source: string): Tokens.List | undefined {
    return NUMBER_PREFIX_PATTERN.test(source) ? undefined : super.list(source);
  }

  override emStrong(source: string, maskedSource: string, previousChar = ""): Tokens.Em | Tokens.Strong | undefined {
    if (!/^[*_]/.test(source)) return undefined;
    // A single "*" after an operand is a multiplication. As emphasis, "2*3*4" would read as "234".
    if (/[\p{L}\p{N})%]/u.test(previousChar) && !source.startsWith("**")) return undefined;
    return this.budget.runStep(source, () => super.emStrong(source, maskedSource, previousChar));
  }
}
