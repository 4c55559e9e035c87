import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { h } from "../../../src/ui/components/dom.ts";
import { renderMarkdown } from "../../../src/ui/components/markdown.ts";
import { lexMarkdown } from "../../../src/ui/components/markdown-lexer.ts";
import { createTextArbitrary, FUZZ_OPTIONS } from "../../support/fuzzing.ts";
import { stubDocument } from "../dom-stub.ts";

const ALLOWED_TAG_PATTERN = /^(pre|h3|p|code|strong|em|blockquote|hr|ol|ul|li|div|table|tr|th|td)$/;
const ALLOWED_ATTRIBUTE_PATTERN = /^(class=[a-z -]*|tabindex=0|value=\d+)$/;

const renderText = (source) => h("div", {}, renderMarkdown(source)).text;
const renderMarkup = (source) => h("div", {}, renderMarkdown(source)).markup.slice("<div>".length, -"</div>".length);

beforeEach(() => stubDocument(ALLOWED_TAG_PATTERN, ALLOWED_ATTRIBUTE_PATTERN));

describe("renderMarkdown", () => {
  test.each([
    ["emphasis", "*a* **b** `c`", "<p><em>a</em> <strong>b</strong> <code>c</code></p>"],
    ["a heading and a rule", "# a\n\n---", "<h3>a</h3><hr></hr>"],
    ["a rule directly below text", "a\n---", "<p>a</p><hr></hr>"],
    ["a quote", "> a", "<blockquote><p>a</p></blockquote>"],
    ["list numbers as in the source", "3. a\n7. b", "<ol><li value=3>a</li><li value=7>b</li></ol>"],
    ["a nested list", "- a\n  - b", "<ul><li>a<ul><li>b</li></ul></li></ul>"],
    ["a code block with no closing fence", "```sql\nSELECT 1", "<pre tabindex=0>SELECT 1</pre>"],
    [
      "a table without outer pipes",
      "a | b\n--- | ---\nEUR | -1.50",
      "<div class=table-scroll-area tabindex=0><table><tr><th>a</th><th class=number>b</th></tr><tr><td>EUR</td><td class=number>-1.50</td></tr></table></div>",
    ],
  ])("renders %s", (_title, source, expectedMarkup) => {
    expect(renderMarkup(source)).toBe(expectedMarkup);
  });

  test.each([
    "[pay](https://example.invalid/a)",
    "![x](https://example.invalid/b)",
    "<https://example.invalid> www.example.invalid a@example.invalid",
    '<img src=x onerror="alert(1)">',
    "<script>alert(1)</script>",
    "[a]: /1\n[a]: /2",
    "&lt; &#60; &",
    "2*3*4 and (1+2)*3*4",
    "~5 to 10~",
    ">90 days: 1,200",
    "+ 200 VAT",
    "2026. Revenue grew.",
    "| a |\n|---|\n| 1 | 2 |",
  ])("displays %j unchanged", (source) => {
    expect(renderText(source)).toBe(source);
  });

  test("preserves every amount, and creates only allowed elements and attributes", () => {
    const whitespace = ["\n", "\n", "\r\n", "\u2028", " "];
    const blockSyntax = ["|", "\\|", "- ", "\n```\n", "# ", "1. ", "|-|", "\n|-|\n", "> ", "---", "~~~", "[ ] "];
    const inlineSyntax = ["**", "*", "_", "`", "\\", "<b>", "[a](b)", "[a]: "];
    const sourceArbitrary = createTextArbitrary(...whitespace, ...blockSyntax, ...inlineSyntax, "€7", "€8", "€9");
    const findAmounts = (text) => text.match(/€\d/g) ?? [];
    const property = fc.property(sourceArbitrary, (source) => {
      expect(findAmounts(renderText(source))).toEqual(findAmounts(source));
    });
    fc.assert(property, { ...FUZZ_OPTIONS, numRuns: 2000 });
  });
});

describe("the lexer's limits", () => {
  test.each([
    ["more than 100,000 characters", "**a** b\n\n".repeat(12_000)],
    ["unmatched emphasis delimiters", `${"*a ".repeat(30_000)}b*`],
    ["deeply nested quotes", `${"> ".repeat(40_000)}a`],
    ["deeply nested lists", `${"- ".repeat(40_000)}a`],
    ["a wide table with many short rows", `${"|a".repeat(10_000)}\n${"|-".repeat(10_000)}\n${"b\n".repeat(20_000)}`],
  ])("a source with %s is displayed unformatted", (_title, source) => {
    expect(renderMarkup(source)).toBe(`<p>${source}</p>`);
  });

  test("a table of 1,000 rows and a list of 1,000 items are within the limits", () => {
    const table = `a | b | c | d\n-|-|-|-\n${"INV-1 | Client name | **1,200.50** | EUR\n".repeat(1000)}`;
    const list = "- **Client name** owes *1,200.50* EUR\n".repeat(1000);
    expect(lexMarkdown(`${table}\n${list}`).map(({ type }) => type)).toEqual(["table", "space", "list"]);
  });
});
