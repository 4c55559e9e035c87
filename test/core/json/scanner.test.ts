import fc from "fast-check";
import { isLosslessNumber, parse, stringify } from "lossless-json";
import { expect, test } from "vitest";
import { embedJsonString } from "../../../src/core/json/escape.ts";
import { parseLosslessJson, stringifyLosslessJson } from "../../../src/core/json/lossless.ts";
import { JsonNestingError, scanJson } from "../../../src/core/json/scanner.ts";
import { SecretFieldMatcher } from "../../../src/core/json/secret-fields.ts";

const PROPERTY_OPTIONS = { seed: 2027, numRuns: 1500 };
const secretMatcher = new SecretFieldMatcher(["tax id", "ß"]);
const parseWithLibrary = (text) => parse(text, null, { onDuplicateKey: ({ newValue }) => newValue });

const whitespaceArbitrary = fc.constantFrom("", "", "", " ", "\n  ", "\r\n", "\t");
const numberArbitrary = fc.stringMatching(/^-?(0|[1-9]\d{0,25})(\.\d{1,25})?([eE][+-]?\d{1,3})?$/);
const toUnicodeEscapedJson = (text) =>
  `"${text
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("")}"`;
const buildJsonStringArbitrary = (textArbitrary) =>
  fc
    .tuple(textArbitrary, fc.nat(4))
    .map(([text, variant]) => (variant ? JSON.stringify(text) : toUnicodeEscapedJson(text)));
const anyTextArbitrary = fc.oneof(
  fc.string({ unit: "binary", maxLength: 12 }),
  fc.string({ unit: fc.constantFrom(...'"\\{}[],: a'), maxLength: 200 }),
);
const nameArbitrary = buildJsonStringArbitrary(
  fc.oneof(
    anyTextArbitrary,
    fc.constantFrom("id", "id", "password", "client_secret", "apiKey", "Tax_ID", "taxid", "ß", "keyword"),
  ),
);

/** Generates JSON with arbitrary whitespace and escapes, long numbers, and duplicate keys. */
const { value: jsonTextArbitrary } = fc.letrec((tie) => ({
  value: fc
    .tuple(
      whitespaceArbitrary,
      fc.oneof(
        { maxDepth: 4 },
        fc.oneof(numberArbitrary, buildJsonStringArbitrary(anyTextArbitrary), fc.constantFrom("null", "true", "false")),
        tie("array"),
        tie("object"),
      ),
      whitespaceArbitrary,
    )
    .map((parts) => parts.join("")),
  array: fc.array(tie("value"), { maxLength: 5 }).map((items) => `[${items}]`),
  object: fc
    .array(fc.tuple(whitespaceArbitrary, nameArbitrary, whitespaceArbitrary, tie("value")), { maxLength: 5 })
    .map(
      (members) =>
        `{${members.map(([leadingSpace, key, trailingSpace, value]) => `${leadingSpace}${key}${trailingSpace}:${value}`)}}`,
    ),
}));

/** Reconstructs the value at `span` using only the navigation methods of `json`. */
function rebuildValue(json, span) {
  if (json.getType(span) === "array") return json.getElements(span).map((element) => rebuildValue(json, element));
  if (json.getType(span) === "object")
    return Object.fromEntries(json.getMembers(span).map((member) => [member.name, rebuildValue(json, member)]));
  return parseWithLibrary(json.getMaskedBytes(span).toString());
}

function maskSecrets(value) {
  if (Array.isArray(value)) return value.map(maskSecrets);
  if (typeof value !== "object" || value === null || isLosslessNumber(value)) return value;
  const isMaskable = (field) => !["null", "true", "false", '""', "[]", "{}"].includes(stringify(field));
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      key,
      secretMatcher.isSecretName(key) && isMaskable(field) ? "[masked]" : maskSecrets(field),
    ]),
  );
}

test("reads the same values as lossless-json, with every digit", () => {
  fc.assert(
    fc.property(jsonTextArbitrary, (text) => {
      const json = scanJson(Buffer.from(text));
      expect(rebuildValue(json, json.root)).toEqual(parseWithLibrary(text));
      expect(parseWithLibrary(stringifyLosslessJson(parseLosslessJson(Buffer.from(text))))).toEqual(
        parseWithLibrary(text),
      );
    }),
    PROPERTY_OPTIONS,
  );
});

test("masks exactly the secret fields, however their names are escaped", () => {
  fc.assert(
    fc.property(jsonTextArbitrary, (text) => {
      const json = scanJson(Buffer.from(text), secretMatcher);
      expect(parseWithLibrary(json.getMaskedBytes(json.root).toString())).toEqual(maskSecrets(parseWithLibrary(text)));
      for (const part of [json.root, ...json.getMembers(json.root), ...json.getElements(json.root)])
        expect(json.getMaskedJson(part)).toBe(json.getMaskedBytes(part).toString());
    }),
    PROPERTY_OPTIONS,
  );
});

test("accepts mutated JSON exactly when JSON.parse does", () => {
  const isAccepted = (parseJson) => {
    try {
      parseJson();
      return true;
    } catch (error) {
      expect(error).toBeInstanceOf(SyntaxError);
      return false;
    }
  };
  const garbageArbitrary = fc.string({ unit: fc.constantFrom(...'"\\{}[],:.-+eE0 1utn\n\0'), maxLength: 2 });
  fc.assert(
    fc.property(
      jsonTextArbitrary,
      fc.nat(),
      fc.nat(2),
      garbageArbitrary,
      (text, position, deleteCount, insertedText) => {
        const index = position % (text.length + 1);
        const bytes = Buffer.from(text.slice(0, index) + insertedText + text.slice(index + deleteCount));
        expect(isAccepted(() => scanJson(bytes, secretMatcher))).toBe(isAccepted(() => JSON.parse(bytes.toString())));
      },
    ),
    { ...PROPERTY_OPTIONS, numRuns: 6000 },
  );
});

test("rejects nesting deeper than 64 levels", () => {
  const buildNestedArrays = (depth) => Buffer.from("[".repeat(depth) + "]".repeat(depth));
  expect(scanJson(buildNestedArrays(64)).root.end).toBe(128);
  for (const depth of [65, 1e6]) {
    const scanNested = () => scanJson(buildNestedArrays(depth));
    expect(scanNested).toThrow(JsonNestingError);
    expect(scanNested).toThrow("64");
  }
});

test("embedJsonString round-trips any text through JSON.parse", () => {
  fc.assert(
    fc.property(
      fc.oneof(anyTextArbitrary, jsonTextArbitrary),
      fc.constantFrom("", "x".repeat(3000)),
      (suffix, padding) => {
        const text = padding + suffix;
        expect(JSON.parse(embedJsonString('{"ż":', [Buffer.from(text)], "}").toString())).toEqual({ ż: text });
      },
    ),
    PROPERTY_OPTIONS,
  );
});

test.each([
  ...[
    "password",
    "client_secret",
    "hosted_login_token",
    "apiKey",
    "api_keys",
    "X-API-KEY",
    "google_2fa_secret",
    "secretKey",
    "aws_secret_access_key",
    "password_hash",
    "refresh_token",
    "token",
    "db_pwd",
    "pass_phrase",
    "PASS-WORD",
    "PRIVATE_KEY",
  ].map((field) => [field, true]),
  ...[
    "amount",
    "key",
    "externalKey",
    "next_page_token",
    "SyncToken",
    "secret_id",
    "password_changed_at",
    "input_tokens",
    "secretary",
    "credit",
    "token_type",
  ].map((field) => [field, false]),
])("classifies the field %s as secret: %s", (field, isSecret) => {
  const json = scanJson(Buffer.from(JSON.stringify({ [field]: "value" })), new SecretFieldMatcher());
  expect(json.getMaskedBytes(json.root).toString()).toBe(JSON.stringify({ [field]: isSecret ? "[masked]" : "value" }));
});

test.each([65_535, 65_536, 65_537, 200_001])("embedJsonString escapes all of a %i-byte text", (length) => {
  const text = '"\\ż'.repeat(length >> 2) + '"'.repeat(length % 4);
  expect(JSON.parse(embedJsonString("", [Buffer.from(text)], "").toString())).toBe(text);
});

test("classifies two keys with the same hash independently", () => {
  const json = scanJson(
    Buffer.from('[{"keyBB":1,"keyAa":2},{"keyBB":3,"keyAa":4}]'),
    new SecretFieldMatcher(["keyAa"]),
  );
  expect(String(json.getMaskedBytes(json.root))).toBe(
    '[{"keyBB":1,"keyAa":"[masked]"},{"keyBB":3,"keyAa":"[masked]"}]',
  );
});
