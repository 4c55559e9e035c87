import fc from "fast-check";
import { expect, test } from "vitest";
import { expandExponent } from "../../../src/core/text/numbers.ts";

/** Converts `digits` with `scale` decimal places to a BigInt with 100 decimal places. */
const toFixedPoint = (digits, scale) => BigInt(digits) * 10n ** BigInt(100 - scale);

test("expandExponent converts scientific notation without losing a digit", () => {
  const property = fc.property(
    fc.constantFrom("", "-"),
    fc.bigInt(0n, 10n ** 20n),
    fc.stringMatching(/^\d{0,20}$/),
    fc.integer({ min: -40, max: 40 }),
    (sign, integer, fraction, exponent) => {
      const input = `${sign}${integer}${fraction && `.${fraction}`}E${exponent}`;
      const [actualInteger, actualFraction = ""] = expandExponent(input).split(".");
      expect(toFixedPoint(actualInteger + actualFraction, actualFraction.length)).toBe(
        toFixedPoint(sign + integer + fraction, fraction.length - exponent),
      );
    },
  );
  fc.assert(property, { seed: 4, numRuns: 500 });
});
