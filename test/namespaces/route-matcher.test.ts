import { expect, test } from "vitest";
import { extractPathParameters, RouteMatcher } from "../../src/namespaces/route-matcher.ts";

test("matches a composite key without catastrophic backtracking", () => {
  const template = "/Items(a='{a}',b='{b}',c='{c}',d='{d}',e='{e}')";
  const routeMatcher = new RouteMatcher();
  routeMatcher.add({ template });
  const unterminatedPath = `/Items(a='${"1',b='2',c='3',d='4',e='".repeat(300)}`;
  expect(routeMatcher.match(unterminatedPath)).toBeUndefined();
  expect(extractPathParameters(unterminatedPath, template)).toBeUndefined();
  const path = "/Items(a='1',b='2',c='3',d='4',e='5')";
  expect(routeMatcher.match(path)).toEqual({ template });
  expect(extractPathParameters(path, template)).toEqual({ a: "1", b: "2", c: "3", d: "4", e: "5" });
});
