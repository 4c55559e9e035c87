/** Reads the index of the built-in presets, and recognizes a spec by its rules. No preset's own file is read here. */
import { readFileSync } from "node:fs";
import { memoize } from "../core/memoize.ts";
import type { ApiSpec } from "../openapi/model.ts";
import { resolvePackagePath } from "../package.ts";

/** Matches a spec that satisfies every key. `title` and `serverUrl` are regular expressions, which ignore case. */
interface RecognitionRule {
  title?: string;
  serverUrl?: string;
  /** The spec has a GET at one or more of these paths. */
  paths?: string[];
}

const readRulesByPresetName = memoize(
  (): Record<string, RecognitionRule[]> =>
    JSON.parse(readFileSync(resolvePackagePath("public/presets/index.json"), "utf8")),
);

export function listBuiltInPresets(): string[] {
  return Object.keys(readRulesByPresetName());
}

/** Returns the name of the first built-in preset that has a rule that matches `spec`. */
export function recognizePreset(spec: Pick<ApiSpec, "title" | "serverUrl" | "operations">): string | undefined {
  const isMatch = ({ title = "", serverUrl = "", paths }: RecognitionRule): boolean =>
    new RegExp(title, "i").test(spec.title) &&
    new RegExp(serverUrl, "i").test(spec.serverUrl) &&
    (!paths || spec.operations.some(({ path }) => paths.includes(path)));
  return Object.entries(readRulesByPresetName()).find(([, rules]) => rules.some(isMatch))?.[0];
}
