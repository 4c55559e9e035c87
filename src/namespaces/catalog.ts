import { SQL_TOOL_NAMES } from "../core/built-in-tools.ts";
import { SetupError } from "../core/errors.ts";
import type { JsonObject } from "../core/json/lossless.ts";
import type { JsonSchema } from "../core/json/schema.ts";
import { memoize } from "../core/memoize.ts";
import { formatSuggestion } from "../core/text/suggestions.ts";
import { createRestrictionMatcher, createToolNameMatcher } from "../core/text/tool-patterns.ts";
import type { ApiSpec, Operation, WithheldOperation } from "../openapi/model.ts";
import { getODataInfo } from "../openapi/odata/model.ts";
import type { ToolSettings } from "../settings/file.ts";
import type { Settings } from "../settings/settings.ts";
import { ArgumentParser } from "./arguments/argument-parser.ts";
import { buildInputSchema, CURSOR_INPUT, FIELDS_INPUT, ROWS_INPUT } from "./arguments/input-schema.ts";
import { buildParameterInputs, getImpliedDefaults } from "./arguments/parameter-inputs.ts";
import type { Catalog, Endpoint, ParameterInput } from "./endpoint.ts";
import { assignToolNames, type ToolNameInput } from "./naming/tool-names.ts";
import {
  applyNamespaceRenames,
  assertNoUnusedDefaults,
  getConfiguredDefaults,
  getPaginationOverride,
  getToolNamespace,
  hasRowsOverride,
} from "./overrides.ts";
import {
  buildPaginationPlan,
  detectPaginationConvention,
  getRequiredPaginationDefaults,
  type PaginationPlan,
} from "./pagination/plan.ts";
import { analyzeResponseSchema } from "./pagination/response-schema.ts";
import { RouteMatcher } from "./route-matcher.ts";
import { getWithheldReason } from "./safety/withheld-operations.ts";
import { shortenDescription } from "./short-description.ts";

type ExposedOperation = Omit<ToolNameInput, "kind">;

const MAX_SUMMARY_LENGTH = 200;
const MAX_DESCRIPTION_LENGTH = 600;

/** Compiles the operations of `spec` into tools: withholds unsafe GETs, names the rest, and applies `settings`. */
export function buildCatalog(spec: ApiSpec, settings: Settings): Catalog {
  const { exposedOperations, withheldOperations } = partitionOperations(spec.operations, settings.tools.allow);
  const allEndpoints = buildEndpoints(exposedOperations, spec, settings);
  assertNoUnusedDefaults(allEndpoints, settings.namespaces);

  const isToolIncluded = createToolFilter(settings.tools, [...allEndpoints.map(({ name }) => name), ...SQL_TOOL_NAMES]);
  const endpoints = allEndpoints.filter(({ name }) => isToolIncluded(name));
  const excludedEndpoints = allEndpoints.filter(({ name }) => !isToolIncluded(name));
  const withheld: WithheldOperation[] = [
    ...withheldOperations,
    ...excludedEndpoints.map(({ name, operation }) => ({
      method: "GET",
      path: operation.path,
      reason: `${name} is excluded by tools.include or tools.exclude.`,
    })),
    ...spec.unsupportedOperations,
  ];

  const routeMatcher = new RouteMatcher<Endpoint>();
  for (const endpoint of endpoints) routeMatcher.add({ template: endpoint.operation.path, endpoint });
  for (const { method, path } of withheld) if (method === "GET") routeMatcher.add({ template: path });
  return { spec, endpoints, excludedEndpoints, withheld, routeMatcher, isToolIncluded };
}

/** Splits `operations` into exposed and withheld ones. A path in `allowedPaths` (`tools.allow`) is always exposed. */
function partitionOperations(
  operations: Operation[],
  allowedPaths: string[],
): { exposedOperations: ExposedOperation[]; withheldOperations: WithheldOperation[] } {
  const paths = operations.map(({ path }) => path);
  const unknownPath = allowedPaths.find((path) => !paths.includes(path));
  if (unknownPath !== undefined) {
    throw new SetupError(
      "unmatchedSetting",
      `tools.allow: the spec has no usable GET ${unknownPath}.${formatSuggestion(unknownPath, paths)}`,
    );
  }
  const exposedOperations: ExposedOperation[] = [];
  const withheldOperations: WithheldOperation[] = [];
  for (const operation of operations) {
    const withheldReason = getWithheldReason(operation);
    if (withheldReason && !allowedPaths.includes(operation.path)) {
      withheldOperations.push({ method: "GET", path: operation.path, ...withheldReason });
    } else {
      exposedOperations.push({ operation, isAllowlisted: withheldReason !== undefined });
    }
  }
  return { exposedOperations, withheldOperations };
}

function buildEndpoints(exposedOperations: ExposedOperation[], spec: ApiSpec, settings: Settings): Endpoint[] {
  const overrides = settings.namespaces;
  const analyzedOperations = exposedOperations.map((exposedOperation) => ({
    ...exposedOperation,
    ...analyzeResponseSchema(exposedOperation.operation, spec.resolveRef),
  }));
  const toolNames = applyNamespaceRenames(assignToolNames(analyzedOperations, spec.operations), overrides);
  const getPaginationConvention = memoize(() => detectPaginationConvention(spec.operations));

  return analyzedOperations.map((analyzedOperation, index): Endpoint => {
    const { operation, kind, recordSchema } = analyzedOperation;
    const name = toolNames[index] as string;
    const inputs = buildParameterInputs(operation, spec, settings.upstream);
    const paginationOverride = getPaginationOverride(name, overrides);
    const isList = kind === "list" || (kind === "other" && hasRowsOverride(name, overrides));
    const defaults = {
      ...getImpliedDefaults(inputs),
      ...(isList && getPaginationDefaults(inputs)),
      ...getConfiguredDefaults(name, inputs, overrides),
    };
    // These are computed on first use, because a spec can have hundreds of tools and most are never called.
    const getDescription = memoize(() => buildToolDescription(operation));
    const getInputSchema = memoize(() =>
      buildInputSchema([...inputs, ...(isList ? [ROWS_INPUT, CURSOR_INPUT] : []), FIELDS_INPUT], defaults),
    );
    const getPaginationPlan = memoize(() =>
      buildPaginationPlan(
        { ...analyzedOperation, inputs },
        getPaginationConvention(),
        kind === "get" ? undefined : paginationOverride,
      ),
    );
    // An invalid `paging` setting must fail at start-up, not on the first call.
    if (paginationOverride) getPaginationPlan();
    return {
      name,
      namespace: getToolNamespace(name),
      kind: isList ? "list" : kind,
      get description(): string {
        return getDescription();
      },
      operation,
      inputs,
      get inputSchema(): JsonSchema {
        return getInputSchema();
      },
      defaults,
      get pagination(): PaginationPlan {
        return getPaginationPlan();
      },
      odata: getODataInfo(operation),
      recordSchema,
    };
  });
}

/** Returns defaults for required pagination parameters such as `limit` and `page`. An SQL query cannot supply them. */
function getPaginationDefaults(inputs: ParameterInput[]): JsonObject {
  const defaults = getRequiredPaginationDefaults(inputs);
  return Object.keys(defaults).length > 0 ? new ArgumentParser(inputs).normalizeArguments(defaults) : {};
}

/** Returns the predicate for `tools.include` and `tools.exclude`. Throws if a pattern matches none of `toolNames`. */
function createToolFilter(toolSettings: ToolSettings, toolNames: string[]): (toolName: string) => boolean {
  for (const key of ["include", "exclude"] as const) {
    const unmatchedPattern = toolSettings[key].find((pattern) => !toolNames.some(createToolNameMatcher([pattern])));
    if (unmatchedPattern === undefined) continue;
    const candidates = unmatchedPattern.endsWith("*")
      ? toolNames.map((name) => `${getToolNamespace(name)}.*`)
      : toolNames;
    throw new SetupError(
      "unmatchedSetting",
      `tools.${key}: "${unmatchedPattern}" matches no tool.${formatSuggestion(unmatchedPattern, candidates)}`,
    );
  }
  const matchesInclude = createToolNameMatcher(toolSettings.include);
  const matchesExclude = createRestrictionMatcher(toolSettings.exclude);
  return (toolName) => matchesInclude(toolName) && !matchesExclude(toolName);
}

function buildToolDescription({ summary = "", description = "", path, deprecated }: Operation): string {
  const shortSummary = shortenDescription(summary, MAX_SUMMARY_LENGTH).replace(/\.$/, "");
  const shortDescription = shortenDescription(description, MAX_DESCRIPTION_LENGTH);
  const text = shortDescription.startsWith(shortSummary)
    ? shortDescription
    : `${shortSummary}. ${shortDescription}`.trim();
  return `${deprecated ? "Deprecated. " : ""}${text || `Reads ${path}.`}`;
}
