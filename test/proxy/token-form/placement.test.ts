import { expect, test } from "vitest";
import { parseAuthorizationValue } from "../../../src/core/authorization-header.ts";
import {
  formatPrefixedToken,
  getTokenPlacement,
  type TokenSettings,
  type TokenSpec,
} from "../../../src/proxy/token-form/placement.ts";

const AUTHORIZATION_KEY: TokenSpec = { tokenLocation: { in: "header", name: "authorization" } };
const DESCRIBED_KEY: TokenSpec = { ...AUTHORIZATION_KEY, tokenPrefix: "Api-Key" };
const HEADER_KEY: TokenSpec = { tokenLocation: { in: "header", name: "x-key" } };
const COOKIE_KEY: TokenSpec = { tokenLocation: { in: "cookie", name: "session" } };

test.each<[string, TokenSpec, TokenSettings, string, string[]]>([
  ["bearer T", {}, {}, "authorization", ["Bearer T"]],
  ["Token T", {}, {}, "authorization", ["Token T"]],
  ["T", {}, {}, "authorization", ["T"]],
  ["Bearer Token T", {}, {}, "authorization", ["Token T"]],
  ["Bearer T", AUTHORIZATION_KEY, {}, "authorization", ["Bearer T", "T", "Token T"]],
  ["token T", AUTHORIZATION_KEY, {}, "authorization", ["token T", "Bearer T", "T"]],
  ["Basic T", AUTHORIZATION_KEY, {}, "authorization", ["Basic T"]],
  ["Bearer Token T", AUTHORIZATION_KEY, {}, "authorization", ["Token T"]],
  ["Bearer Custom T", DESCRIBED_KEY, {}, "authorization", ["Custom T"]],
  ["Bearer T", DESCRIBED_KEY, {}, "authorization", ["Api-Key T", "Bearer T", "T", "Token T"]],
  ["sk_T", { ...AUTHORIZATION_KEY, tokenPrefix: "sk" }, {}, "authorization", ["sk_T", "Bearer sk_T", "Token sk_T"]],
  ["Bearer T", HEADER_KEY, {}, "x-key", ["T"]],
  ["Token T", HEADER_KEY, {}, "authorization", ["Token T"]],
  ["Bearer Basic T", COOKIE_KEY, {}, "authorization", ["Basic T"]],
  ["Bearer T", {}, { tokenHeader: "Authorization" }, "authorization", ["T"]],
  ["Bearer T", DESCRIBED_KEY, { tokenPrefix: "" }, "authorization", ["T"]],
  ["Bearer T", {}, { tokenPrefix: "" }, "authorization", ["T"]],
  ["Bearer Token T", {}, { tokenPrefix: "" }, "authorization", ["Token T"]],
  ["Bearer T", {}, { tokenPrefix: "Token" }, "authorization", ["Token T"]],
  ["Bearer T", {}, { tokenPrefix: "Token " }, "authorization", ["Token T"]],
  ["Bearer Token T", AUTHORIZATION_KEY, { tokenPrefix: "Token" }, "authorization", ["Token T"]],
  ["Basic T", {}, { tokenPrefix: "Token" }, "authorization", ["Basic T"]],
  ["Bearer T", {}, { tokenPrefix: "Token token=" }, "authorization", ["Token token=T"]],
  ["Token token=T", {}, { tokenPrefix: "Token token=" }, "authorization", ["Token token=T"]],
  ["Bearer T", {}, { tokenHeader: "X-Auth", tokenPrefix: "Key" }, "x-auth", ["Key T"]],
  ["Bearer T", COOKIE_KEY, { tokenPrefix: "Token" }, "authorization", ["Token T"]],
])("places %j for the spec %j and the settings %j", (header, spec, settings, expectedName, expectedValues) => {
  const { location, token, prefixes } = getTokenPlacement(parseAuthorizationValue(header), settings, spec);
  expect(location.name).toBe(expectedName);
  expect(prefixes.map((prefix) => formatPrefixedToken(prefix, token))).toEqual(expectedValues);
});
