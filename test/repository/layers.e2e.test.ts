import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { resolvePackagePath } from "../../src/package.ts";
import { createTempDirectory } from "../support/files.ts";

/** Runs the layer check of `npm run lint` on a source tree that consists of `files`. */
function checkLayers(files) {
  const program = resolvePackagePath("node_modules/.bin/depcruise");
  const args = ["--config", resolvePackagePath(".dependency-cruiser.cjs"), "src"];
  return spawnSync(program, args, { cwd: createTempDirectory(files), encoding: "utf8" });
}

test("the layer check passes an import from a lower layer", () => {
  const { status, stdout } = checkLayers({
    "src/core/base.ts": "export const base = 1;",
    "src/service/top.ts": 'import { base } from "../core/base.ts"; export const top = base;',
  });
  expect(stdout).toContain("2 modules, 1 dependencies");
  expect(status).toBe(0);
});

test("the layer check fails on static, type-only and dynamic upward imports, and on a cycle", () => {
  const { status, stdout } = checkLayers({
    "src/service/top.ts": "export const top = 1; export type Top = number;",
    "src/core/static.ts": 'import { top } from "../service/top.ts"; export const value = top;',
    "src/proxy/type-only.ts": 'import type { Top } from "../service/top.ts"; export type Value = Top;',
    "src/sql/dynamic.ts": 'export const load = () => import("../service/top.ts");',
    "src/tools/first.ts": 'import "./second.ts";',
    "src/tools/second.ts": 'import "./first.ts";',
  });
  expect(stdout.match(/(?<=error\S* )[\w-]+(?=:)/g).sort()).toEqual([
    "layer-core",
    "layer-proxy",
    "layer-sql",
    "no-circular",
  ]);
  expect(status).not.toBe(0);
});
