import { writeFile } from "node:fs/promises";
import { dirname, relative, resolve } from "node:path";
import { getErrorMessage, SetupError } from "../../core/errors.ts";
import { SecretFieldMatcher } from "../../core/json/secret-fields.ts";
import { toAscii } from "../../core/text/transliterate.ts";
import { escapeControlCharacters, splitWords } from "../../core/text/words.ts";
import type { Catalog } from "../../namespaces/endpoint.ts";
import type { ApiSpec, OperationParameter, ParameterLocation } from "../../openapi/model.ts";
import { FINANCE_SPEC_PATH } from "../../package.ts";
import { loadCatalog } from "../../service/api-instance.ts";
import { applySettingsOverrides, type SettingsFlags } from "../../settings/load.ts";
import { resolveSettings, type Settings } from "../../settings/settings.ts";
import { MAX_LISTED_TOOLS } from "../../tools/discovery/discovery-tools.ts";
import { buildPresetTemplate } from "../preset-template.ts";

/** Printable ASCII except `$`. With `${NAME}`, a spec could have any environment variable sent to its API. */
const SAFE_HEADER_VALUE_PATTERN = /^[ -#%-~]+$/;

export async function runInitCommand(flags: SettingsFlags & { preset?: string }): Promise<void> {
  const settingsPath = flags.config ?? "vitrine.yaml";
  if (flags.preset !== undefined) {
    const { text, nextSteps } = await buildPresetTemplate(flags.preset, flags, dirname(resolve(settingsPath)));
    await writeNewSettingsFile(settingsPath, text);
    console.log([`Wrote ${settingsPath} for the preset ${flags.preset}.`, ...nextSteps].join("\n"));
    return console.log(`Then run: vitrine check${flags.config ? ` --config ${settingsPath}` : ""}`);
  }
  const settings = resolveSettings(applySettingsOverrides({}, flags));
  const catalog = await loadCatalog(settings);
  const requiredHeaders = findCommonRequiredHeaders(catalog);
  const secretHeaders = requiredHeaders.filter(({ name }) => new SecretFieldMatcher().isSecretName(name));
  const fixedHeaders = requiredHeaders.filter((header) => !secretHeaders.includes(header));
  const authExample = formatAuthExample(catalog.spec, secretHeaders);
  const template = formatSettingsTemplate(settings, catalog, fixedHeaders, authExample, dirname(resolve(settingsPath)));
  await writeNewSettingsFile(settingsPath, template);
  const variableNames = fixedHeaders
    .filter((header) => findConstantHeaderValue(header) === undefined)
    .map(toEnvironmentVariableName);
  console.log(
    `Wrote ${settingsPath}: ${catalog.endpoints.length} tools for ${escapeControlCharacters(catalog.spec.title)}.`,
  );
  if (catalog.settings.appliedPreset)
    console.log(
      `The preset ${catalog.settings.appliedPreset.name} applies. --preset writes its credential settings too.`,
    );
  if (catalog.endpoints.length > MAX_LISTED_TOOLS)
    console.log("That is more than many clients accept, so it sets tools.discovery: search.");
  if (!settings.upstream.url) console.log(`Set upstream.url in ${settingsPath}.`);
  if (variableNames.length > 0) console.log(`Set ${variableNames.join(" and ")} in the environment.`);
  console.log(`Then run: vitrine serve${flags.config ? ` --config ${settingsPath}` : ""}`);
}

async function writeNewSettingsFile(settingsPath: string, template: string): Promise<void> {
  await writeFile(settingsPath, template, { flag: "wx", mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
    throw new SetupError(
      "unwritableFile",
      error.code === "EEXIST"
        ? `${settingsPath} already exists. Move it, or pass another path with --config.`
        : getErrorMessage(error),
      { cause: error },
    );
  });
}

/**
 * Returns the headers that more than half of `endpoints` require. They belong in the settings; others remain tool
 * arguments.
 */
function findCommonRequiredHeaders({ endpoints }: Catalog): OperationParameter[] {
  const requiredHeaders = endpoints
    .flatMap(({ inputs }) => inputs.map(({ parameter }) => parameter))
    .filter((parameter) => parameter.in === "header" && parameter.required);
  const countUses = (name: string): number =>
    requiredHeaders.filter((header) => header.name.toLowerCase() === name).length;
  const headersByName = new Map(requiredHeaders.map((header) => [header.name.toLowerCase(), header]));
  return [...headersByName].filter(([name]) => countUses(name) * 2 > endpoints.length).map(([, header]) => header);
}

/**
 * Returns the header's default or its only enum value. An `example` is usually a fictitious id, so it is used only for
 * headers that are normally constant: `X-Requested-With` and version headers.
 */
function findConstantHeaderValue({ name, schema, example }: OperationParameter): string | undefined {
  const constantExample = /requested-with|version/i.test(name) ? example : undefined;
  const value = schema.default ?? (schema.enum?.length === 1 ? schema.enum[0] : constantExample);
  if (value === undefined || typeof value === "object") return undefined;
  return SAFE_HEADER_VALUE_PATTERN.test(String(value)) ? String(value) : undefined;
}

/** Formats an example of `upstream.auth`: `headers` if the API needs several keys or `secretHeaders`, else `bearer`. */
function formatAuthExample(
  { credentialLocations, tokenLocation }: ApiSpec,
  secretHeaders: OperationParameter[],
): string {
  const keyHeaders = tokenLocation ? credentialLocations.filter((location) => location.in === "header") : [];
  const authHeaders = [...(keyHeaders.length > 1 ? keyHeaders : []), ...secretHeaders];
  if (authHeaders.length === 0) return `{ bearer: "\${API_KEY}" }`;
  const entries = authHeaders.map((header) => `${quoteYamlString(header.name)}: "${formatVariableReference(header)}"`);
  return `{ headers: { ${entries.join(", ")} } }`;
}

/** Converts a header name such as `X-Tenant-Id` to `TENANT_ID`. */
function toEnvironmentVariableName({ name }: ParameterLocation): string {
  return splitWords(toAscii(name).replace(/^x-/i, "")).join("_").toUpperCase();
}

function formatVariableReference(header: ParameterLocation): string {
  return `\${${toEnvironmentVariableName(header)}}`;
}

/** A JSON string is also a valid double-quoted YAML scalar. */
function quoteYamlString(text: string): string {
  return JSON.stringify(text);
}

function formatHeaderLine(name: string, value: string): string {
  return `    ${/^[a-z][\w-]*$/i.test(name) ? name : quoteYamlString(name)}: ${quoteYamlString(value)}`;
}

/** Formats the settings file. A local spec path is written relative to `settingsDirectory`. */
function formatSettingsTemplate(
  settings: Settings,
  { spec, endpoints }: Catalog,
  fixedHeaders: OperationParameter[],
  authExample: string,
  settingsDirectory: string,
): string {
  const { upstream } = settings;
  const headerLines = [
    ...Object.entries(upstream.headers).map(([name, value]) => formatHeaderLine(name, value)),
    ...fixedHeaders.map((header) =>
      formatHeaderLine(header.name, findConstantHeaderValue(header) ?? formatVariableReference(header)),
    ),
  ];
  const specLocation = /^\w+:\/\//.test(settings.spec) ? settings.spec : relative(settingsDirectory, settings.spec);
  const exampleUrl = /^https?:/.test(spec.serverUrl) ? spec.serverUrl : "https://api.example.com";
  const usesSearch = endpoints.length > MAX_LISTED_TOOLS;
  const optionPrefix = usesSearch ? "  # " : "#   ";
  const exampleNamespace = endpoints[0]?.namespace ?? "invoices";
  return [
    `# Vitrine settings for ${escapeControlCharacters(spec.title)}. \${NAME} is an environment variable. Paths are relative to this file.`,
    settings.spec === FINANCE_SPEC_PATH ? "# spec: ./openapi.yaml" : `spec: ${quoteYamlString(specLocation)}`,
    "",
    "upstream:",
    ...(upstream.url
      ? [`  url: ${quoteYamlString(upstream.url)}`]
      : [
          "  # The base URL of the API. The first server in a spec is often a public demo, so check it.",
          `  # url: ${quoteYamlString(exampleUrl)}`,
        ]),
    "  # Sent with every request, and hidden from the tools.",
    `  headers:${headerLines.length > 0 ? "" : " {}"}`,
    ...headerLines,
    "  # The credential for stdio and the command line. Over HTTP, each caller sends their own token.",
    `  # auth: ${escapeControlCharacters(authExample)}`,
    "",
    "# server:",
    "#   publicUrl: https://mcp.example.com          # if clients connect from other machines",
    "#   allowedOrigins: [https://app.example.com]   # web pages that may call this server",
    "",
    usesSearch ? "tools:" : "# tools:",
    `${optionPrefix}include: ["${exampleNamespace}.*", "sql.*"]   # \`vitrine inspect\` lists all tools`,
    `${optionPrefix}names: underscore   # if a client that Vitrine does not recognize rejects a dot in a tool name`,
    `${usesSearch ? "" : "# "}  discovery: search   # list two discovery tools instead of all ${endpoints.length} tools`,
    "",
  ].join("\n");
}
