import { describe, expect, test } from "vitest";
import {
  findNextPointers,
  findSpeculativePointers,
  NEXT_POINTER_RULES,
  SPECULATIVE_POINTER_RULES,
} from "../../../src/proxy/pagination/pointer-rules.ts";
import { buildIdRows, buildPageContext, formatPointer } from "../../support/pagination/page-context.ts";

const data = buildIdRows(3);
const datedRows = ["2026-03-09", "2026-03-05", "2026-03-05"].map((date, index) => ({ id: index, date }));
const getRuleNames = (rules) => rules.map(({ name }) => name);
const getTestedRuleNames = (cases) => [...new Set(cases.map(([ruleName]) => ruleName))];

describe("NEXT_POINTER_RULES", () => {
  // Rule name, description, page, expected pointers. A trailing `?` marks a speculative pointer.
  const CASES = [
    [
      "timeBound",
      "a link that holds the time of the last row",
      { body: { data: datedRows, next: "?before=2026-03-05" } },
      ["timeBound before=2026-03-09", "timeBound before=2026-03-05"],
    ],
    [
      "nextLink",
      "a link that holds a time and an id",
      { body: { data: datedRows, next: "?before=2026-03-05&id=2" } },
      ["link before=2026-03-05&id=2"],
    ],
    ["nextLink", "a link in the body", { body: { data, next: "/things?o=3" }, plan: { page: "page" } }, ["link o=3"]],
    ["nextLink", "a Link header", { body: data, headers: { link: '</things?p=2>; rel="next"' } }, ["link p=2"]],
    ["nextLink", "a changed filter", { body: { data, next: "?o=3&state=all" }, query: "state=open" }, ["link o=3"]],
    ["cursorField", "a declared cursor", { body: { data, next: "c2" }, plan: { cursor: "from" } }, ["cursor from=c2"]],
    ["cursorField", "a page number", { body: { data, next_page: 2 }, plan: { page: "page" } }, ["page page=2"]],
    [
      "cursorField",
      "an undeclared parameter",
      { body: { data, nextPageToken: "c2" } },
      ["cursor pageToken=c2 ?", "cursor nextPageToken=c2 ?"],
    ],
    [
      "nextOffsetField",
      "an offset that is the next position",
      { body: { data, hasMore: true, offset: 917 }, plan: { offset: "offset" } },
      ["cursor offset=917"],
    ],
    [
      "lastRowId",
      "a described key field",
      { body: [{ id: 1, Entry_No: 70 }], plan: { lastId: "offset", lastIdFieldNames: ["entryno"] } },
      ["lastId offset=70"],
    ],
    ["lastRowId", "forward pagination", { body: data, plan: { lastId: "after", offset: "skip" } }, ["lastId after=3"]],
    [
      "lastRowId",
      "backward pagination",
      { body: data, plan: { lastId: "after", firstId: "before" }, query: "before=9" },
      ["lastId before=1"],
    ],
    ["offsetParameter", "a skip count", { body: data, plan: { offset: "skip", page: "page" } }, ["offset skip=3"]],
    ["offsetParameter", "a caller's offset", { body: data, plan: { offset: "o" }, query: "o=10" }, ["offset o=13"]],
    ["offsetParameter", "an unknown base", { body: data, plan: { offset: "o" } }, ["offset o=3", "offset o=4"]],
    ["pageNumberParameter", "a known base", { body: data, plan: { page: "p", firstPageNumber: 1 } }, ["page p=2"]],
    ["pageNumberParameter", "an unknown base", { body: data, plan: { page: "p" } }, ["page p=1", "page p=2"]],
    [
      "pageNumberParameter",
      "a caller's page number",
      { body: data, plan: { page: "p", offset: "skip" }, query: "p=4" },
      ["page p=5"],
    ],
  ];

  test.each(CASES)("%s decides for %s", (ruleName, _, page, expectedPointers) => {
    const context = buildPageContext(page);
    expect(NEXT_POINTER_RULES.find((rule) => rule.findPointers(context).length > 0).name).toBe(ruleName);
    expect(findNextPointers(context).map(formatPointer)).toEqual(expectedPointers);
  });

  test("has a case for every rule", () => {
    expect(getTestedRuleNames(CASES)).toEqual(getRuleNames(NEXT_POINTER_RULES));
  });

  test.each([
    ["links to another operation", { body: { data, next: "/salaries?o=3" } }, []],
    ["echoes the cursor", { body: { data, next: "c" }, plan: { cursor: "from" }, query: "from=c" }, []],
    ["conflicts with paging.style none", { body: { data, next: "?o=3" }, plan: { style: "none" } }, []],
    [
      "conflicts with paging.style offset",
      { body: { data, next: "?o=3" }, plan: { style: "offset", offset: "skip" } },
      ["offset skip=3"],
    ],
  ])("ignores a pointer field that %s", (_, page, expectedPointers) => {
    expect(findNextPointers(buildPageContext(page)).map(formatPointer)).toEqual(expectedPointers);
  });
});

describe("SPECULATIVE_POINTER_RULES", () => {
  const CASES = [
    [
      "unclassifiedField",
      { body: { data, weiter: "c2", suivant: "/things?o=3" }, plan: { cursor: "cursor" } },
      ["link o=3 ?", "cursor cursor=c2 ?"],
    ],
    ["lastRowIdAsCursor", { body: data, plan: { cursor: "cursor" } }, ["lastId cursor=3 ?"]],
    ["reportedOffset", { body: { data, startAt: 1 } }, ["offset startAt=4"]],
    [
      "timeFilter",
      {
        body: datedRows,
        plan: {
          timeBoundParameters: [
            { name: "since", bound: "lower", valueFormat: "text", words: [] },
            { name: "until", bound: "upper", valueFormat: "unixTime", words: [] },
          ],
        },
      },
      ["timeBound until=1773014400 ?", "timeBound until=1772668800 ?"],
    ],
    [
      "parameterOfOtherOperations",
      { body: data, plan: { fallbackParameter: { style: "offset", name: "skip" } } },
      ["offset skip=3"],
    ],
    ["undeclaredPageParameter", { body: data }, ["page page=1 ?", "page page=2 ?"]],
    ["undeclaredPageParameter", { body: { data, page: 1 } }, ["page page=2"]],
    ["undeclaredOffsetParameter", { body: data }, ["offset offset=3 ?"]],
    ["undeclaredOffsetParameter", { body: data, plan: { sizeParameter: { name: "$top" } } }, ["offset $skip=3 ?"]],
  ];

  test.each(CASES)("%s finds pointers in %j", (ruleName, page, expectedPointers) => {
    const rule = SPECULATIVE_POINTER_RULES.find(({ name }) => name === ruleName);
    expect(rule.findPointers(buildPageContext(page)).map(formatPointer)).toEqual(expectedPointers);
  });

  test("has a case for every rule", () => {
    expect(getTestedRuleNames(CASES)).toEqual(getRuleNames(SPECULATIVE_POINTER_RULES));
  });

  test("combines the pointers of all rules, without duplicates", () => {
    const pointers = findSpeculativePointers(buildPageContext({ body: { data, offset: 0 } }));
    expect(pointers.map(formatPointer)).toEqual(["offset offset=3", "page page=1 ?", "page page=2 ?"]);
  });

  test.each([
    ["after the first page", { body: data, pointer: { style: "page", query: [["p", "2"]] } }],
    ["if paging.style is set", { body: data, plan: { style: "link" } }],
  ])("finds nothing %s", (_, page) => {
    expect(findSpeculativePointers(buildPageContext(page))).toEqual([]);
  });
});
