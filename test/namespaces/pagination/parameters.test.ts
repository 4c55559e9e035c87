import { expect, test } from "vitest";
import { detectPaginationParameters } from "../../../src/namespaces/pagination/parameters.ts";
import { detectTimeBoundParameters } from "../../../src/namespaces/pagination/time-bounds.ts";
import { buildQueryParameter } from "../../support/api.ts";

test.each([
  ["searchCriteria[currentPage]", "", "page"],
  ["search_criteria[page_size]", "", "size"],
  ["paging.offset", "", "offset"],
  ["pagination[start]", "", "offset"],
  ["filter[size]", "", undefined],
  ["offset", "Journals whose JournalNumber is greater than this", "lastId"],
  ["offset", "Returns the entries after this entry number.", "lastId"],
  ["offset", "The number of rows to skip. Must be greater than 0.", "offset"],
  ["offset", "Returns the rows after this number of rows.", "offset"],
])("the integer parameter %s, described as %j, has the role %s", (name, description, role) => {
  const parameter = buildQueryParameter(name, "integer", { description });
  expect(Object.keys(detectPaginationParameters([parameter]))[0]).toBe(role);
});

test.each([
  ["before", "string", { bound: "upper", valueFormat: "text" }],
  ["created[gte]", "integer", { bound: "lower", valueFormat: "unixTime" }],
  ["to", { type: "string", format: "date" }, { bound: "upper", valueFormat: "date" }],
  ["max_amount", "integer", undefined],
])("the parameter %s of type %j is the time bound %j", (name, type, expected) => {
  const [parameter] = detectTimeBoundParameters([buildQueryParameter(name, type)]);
  expect(parameter).toEqual(expected && expect.objectContaining(expected));
});
