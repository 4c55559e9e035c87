import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  serializeHeaderParameter,
  serializePathParameter,
  serializeQueryParameter,
} from "../../../src/proxy/request/parameter-styles.ts";
import { buildQueryParameter } from "../../support/api.ts";

describe("for any text", () => {
  const PROPERTY_OPTIONS = { seed: 3_1_1, numRuns: 400 };
  const textArbitrary = fc.oneof(
    fc.string(),
    fc.string({ unit: "grapheme" }),
    fc.string({ unit: fc.constantFrom(..."&=+%2C#?/;, []|.") }),
  );
  const listArbitrary = fc.array(textArbitrary, { minLength: 1 });
  const serializeQuery = (parameter, value) =>
    serializeQueryParameter(parameter, value)
      .map((pair) => pair.join("="))
      .join("&");
  const parseQuery = (search) => [...new URL(`http://localhost/?${search}`).searchParams];

  test("a standard URL parser returns exactly the serialized names and values", () => {
    const property = fc.property(textArbitrary, listArbitrary, fc.boolean(), (name, values, allowReserved) => {
      const parameter = { ...buildQueryParameter(name), style: "form", explode: true, allowReserved };
      expect(parseQuery(serializeQuery(parameter, values))).toEqual(values.map((value) => [name, value]));
      const fields = Object.fromEntries(values.map((value) => [value, value]));
      expect(parseQuery(serializeQuery(parameter, fields))).toEqual(Object.entries(fields));
      expect(parseQuery(serializeQuery({ ...parameter, style: "deepObject" }, fields))).toEqual(
        Object.entries(fields).map(([key, value]) => [`${name}[${key}]`, value]),
      );
    });
    fc.assert(property, PROPERTY_OPTIONS);
  });

  test("a delimited list splits into the original items, or is rejected", () => {
    const styleArbitrary = fc.constantFrom(["form", ","], ["spaceDelimited", "%20"], ["pipeDelimited", "%7C"]);
    const property = fc.property(
      listArbitrary,
      styleArbitrary,
      fc.boolean(),
      (values, [style, delimiter], allowReserved) => {
        const serializeList = () =>
          serializeQueryParameter({ name: "a", style, explode: false, allowReserved }, values)[0][1];
        if (style !== "form" && values.some((value) => value.includes(decodeURIComponent(delimiter))))
          expect(serializeList).toThrow(
            expect.objectContaining({
              code: "invalidArgument",
              message: expect.stringContaining(`"${decodeURIComponent(delimiter)}"`),
            }),
          );
        else expect(serializeList().split(delimiter).map(decodeURIComponent)).toEqual(values);
      },
    );
    fc.assert(property, PROPERTY_OPTIONS);
  });

  test("a path value contains no URL delimiter, and decodes to the input", () => {
    const property = fc.property(listArbitrary, fc.constantFrom("simple", "label", "matrix"), (values, style) => {
      const segment = serializePathParameter({ name: "a", style, explode: false }, values);
      expect(segment).toMatch(/^[\w.~%,;=-]*$/);
      const prefix = { simple: "", label: ".", matrix: ";a=" }[style];
      expect(segment.slice(prefix.length).split(",").map(decodeURIComponent)).toEqual(values);
    });
    fc.assert(property, PROPERTY_OPTIONS);
  });

  test("a header value is not percent-encoded", () => {
    const property = fc.property(
      textArbitrary,
      (value) => serializeHeaderParameter({ name: "a", style: "simple" }, value) === value,
    );
    fc.assert(property, PROPERTY_OPTIONS);
  });
});
