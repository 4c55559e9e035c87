import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { listSettingsReferenceEntries } from "../../scripts/settings-reference.ts";
import { createCliProgram } from "../../src/cli/program.ts";
import { parseDataFile } from "../../src/core/formats/yaml.ts";
import { resolvePackagePath } from "../../src/package.ts";
import { validateSettings } from "../../src/settings/schema-validation.ts";

const PAGES = [
  ...["README.md", "CONTRIBUTING.md", "SECURITY.md", "CHANGELOG.md", "skills/vitrine/SKILL.md"],
  ...readdirSync(resolvePackagePath("docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const CODE_BLOCK_PATTERN = /^```(\w*)\n(.*?)^```/gms;

const readPage = (page) => readFileSync(resolvePackagePath(page), "utf8");
const findCodeBlocks = (language) =>
  PAGES.flatMap((page) =>
    [...readPage(page).matchAll(CODE_BLOCK_PATTERN)]
      .filter((block) => block[1] === language)
      .map((block) => [page, block[2]]),
  );

/** Returns the anchors that GitHub generates for the headings of `file`. */
function getHeadingAnchors(file) {
  const headings =
    readFileSync(file, "utf8")
      .replace(CODE_BLOCK_PATTERN, "")
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((text) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

test.each(PAGES)("each link in %s points to an existing file and heading", (page) => {
  const pagePath = resolvePackagePath(page);
  const links =
    readPage(page)
      .replace(CODE_BLOCK_PATTERN, "")
      .match(/(?<=]\()(?!https?:)[^)]+/g) ?? [];
  const brokenLinks = links.filter((link) => {
    const [path, anchor] = link.split("#");
    const file = path ? resolve(dirname(pagePath), path) : pagePath;
    return !existsSync(file) || (anchor !== undefined && !getHeadingAnchors(file).includes(anchor));
  });
  expect(brokenLinks).toEqual([]);
});

test("the README links to every page", () => {
  const readme = readPage("README.md");
  expect(PAGES.filter((page) => page.startsWith("docs/") && !readme.includes(`](${page})`))).toEqual([]);
});

describe("settings", () => {
  test("every key has a description", () => {
    const keys = listSettingsReferenceEntries(JSON.parse(readPage("public/settings.schema.json")));
    expect(keys.map(({ key }) => key)).toContain("namespaces.<name>.columns.<name>.filters.eq");
    expect(keys.filter(({ description }) => !description).map(({ key }) => key)).toEqual([]);
  });

  test.each(findCodeBlocks("yaml"))("snippet %# in %s passes validation", async (page, text) => {
    const settingsFile = await parseDataFile(Buffer.from(text), page);
    expect(() => validateSettings(settingsFile, page)).not.toThrow();
  });
});

test("every documented command and flag exists", () => {
  const documentedCommands = findCodeBlocks("sh").flatMap(([page, text]) =>
    [...text.matchAll(/\bvitrine ([a-z]+)(?![\w:])([^#\n]*)/g)].map(([, name, rest]) => ({ page, name, rest })),
  );
  const { commands } = createCliProgram();
  const invalidCommands = documentedCommands.filter(({ name, rest }) => {
    const command = commands.find((candidate) => candidate.name() === name);
    const subcommand = command?.commands.find((candidate) => candidate.name() === rest.trim().split(" ")[0]);
    const knownFlags = (subcommand ?? command)?.options.map(({ long }) => long);
    return !knownFlags || (rest.match(/--[a-z-]+/g) ?? []).some((flag) => !knownFlags.includes(flag));
  });
  expect(documentedCommands.length).toBeGreaterThan(10);
  expect(invalidCommands).toEqual([]);
});
