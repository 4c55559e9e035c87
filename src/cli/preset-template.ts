/** Builds the settings file that `vitrine init --preset` writes, from the preset's file in examples/. */
import { readFile } from "node:fs/promises";
import { relative } from "node:path";
import { escapeRegExp } from "../core/text/tool-patterns.ts";
import { resolvePackagePath } from "../package.ts";
import { assertBuiltInPreset } from "../presets/preset-file.ts";
import { applySettingsOverrides, type SettingsFlags } from "../settings/load.ts";
import { resolveSettings } from "../settings/settings.ts";

/**
 * Returns the `text` of the settings for `presetName` with the values of `flags`, and what the operator must still do.
 * A local `--spec` is written relative to `settingsDirectory`.
 */
export async function buildPresetTemplate(
  presetName: string,
  flags: SettingsFlags,
  settingsDirectory: string,
): Promise<{ text: string; nextSteps: string[] }> {
  assertBuiltInPreset(presetName, "--preset");
  const { spec, upstream } = resolveSettings(applySettingsOverrides({}, flags, {}));
  const specLocation = /^\w+:\/\//.test(spec) ? spec : relative(settingsDirectory, spec);
  // The lines are edited as text, because parsing the file would lose its comments. A JSON string is a YAML scalar.
  let text = await readFile(resolvePackagePath(`examples/${presetName}.yaml`), "utf8");
  if (flags.spec) text = text.replace(/^spec: .*/m, () => `spec: ${JSON.stringify(specLocation)}`);
  if (upstream.url) text = text.replace(/^ {2}url: .*/m, () => `  url: ${JSON.stringify(upstream.url)}`);
  for (const [name, value] of Object.entries(upstream.headers)) {
    text = text
      .replace(new RegExp(`^ {4}${escapeRegExp(name)}: .*\n`, "m"), "")
      .replace(
        /^ {2}url: .*\n( {2}headers:\n)?/m,
        (lines, headersLine) =>
          `${lines}${headersLine ? "" : "  headers:\n"}    ${JSON.stringify(name)}: ${JSON.stringify(value)}\n`,
      );
  }
  const variableNames = new Set(text.match(/(?<=\$\{)\w+(?=})/g));
  const missingSpec = flags.spec ? undefined : /^spec: (\.\/.*)/m.exec(text)?.[1];
  return {
    text,
    nextSteps: [
      ...(missingSpec ? [`Save the spec as ${missingSpec}. The file says where to get it.`] : []),
      `Set ${[...variableNames].join(", ")} in the environment.`,
    ],
  };
}
