/** Derives the arguments of a request about one row, such as its `get` or its sub-collection, from that row. */
import { isObject, type JsonObject } from "../../core/json/lossless.ts";
import { isSameNoun, normalizeName, normalizeNoun } from "../../core/text/words.ts";
import type { Endpoint, ParameterInput } from "../../namespaces/endpoint.ts";
import { extractPathNouns } from "../../namespaces/pagination/row-array.ts";
import { extractPathParameters } from "../../namespaces/route-matcher.ts";
import { getPathInputs } from "../tables/related-endpoints.ts";
import { findKeyField } from "../tables/row-schema.ts";
import type { SqlTableSource } from "../tables/table-catalog.ts";
import { resolveTableArguments } from "./fetch-plan.ts";
import type { SourceRow } from "./snapshot.ts";
import type { TableFetcher } from "./table-fetcher.ts";

export interface RowRequestContext {
  source: SqlTableSource;
  fetcher: TableFetcher;
  /** Throws unless the caller may use the tool, and records that the snapshot has data from it. */
  authorizeTool(toolName: string): void;
}

const SELF_LINK_FIELDS = ["url", "@id", "self", "href"];
/** The fields of an object such as `owner` by which a path names it, most likely first. */
const PATH_NAME_FIELDS = ["login", "username", "slug", "key", "name"];
const FULL_NAME_FIELDS = ["full_name", "full_path", "path_with_namespace"];
/** Query parameters that select the tenant or the representation, and so apply to a request about one row too. */
const SHARED_PARAMETER_PATTERN = /tenant|company|organi[sz]ation|workspace|version|locale|language|^unitdp$/i;

/** Returns the arguments with which `endpoint` reads about `sourceRow`, or `undefined` if the row lacks a value. */
export function buildRowArguments(
  endpoint: Endpoint,
  sourceRow: SourceRow,
  { source }: Pick<RowRequestContext, "source">,
): JsonObject | undefined {
  const pathArgs = getPathArguments(endpoint, source, sourceRow);
  if (Object.values(pathArgs).includes(undefined)) return undefined;
  return resolveTableArguments(
    { name: source.name, endpoint },
    { ...getSharedArguments(endpoint, source, sourceRow.args), ...pathArgs },
  );
}

/** Returns those of `args`, the arguments of `source`, that a request to `endpoint` about one of its rows needs too. */
export function getSharedArguments(endpoint: Endpoint, source: SqlTableSource, args: JsonObject): JsonObject {
  const entries = endpoint.inputs.flatMap(({ name, required, parameter }) => {
    const isShared = parameter.in !== "path" && (required || SHARED_PARAMETER_PATTERN.test(parameter.name));
    const sourceInput = source.endpoint.inputs.find(
      (input) => input.parameter.name === parameter.name && input.parameter.in === parameter.in,
    );
    return isShared && sourceInput && sourceInput.name in args ? [[name, args[sourceInput.name]]] : [];
  });
  return Object.fromEntries(entries);
}

/**
 * Returns a value for each path parameter of `endpoint`, whose path lies below a record of `source`. The leading ones
 * come from the request for the row, and the others from its fields. A value that is not found is `undefined`.
 */
export function getPathArguments(endpoint: Endpoint, source: SqlTableSource, { row, args }: SourceRow): JsonObject {
  const inputs = getPathInputs(endpoint);
  const inheritedValues = getPathInputs(source.endpoint).map(({ name }) => args[name]);
  const rowInputs = inputs.slice(inheritedValues.length);
  const values = [...inheritedValues, ...findPathValues(rowInputs, endpoint, source, row)];
  return Object.fromEntries(inputs.map(({ name }, index) => [name, values[index] ?? undefined]));
}

function findPathValues(
  inputs: ParameterInput[],
  endpoint: Endpoint,
  source: SqlTableSource,
  row: JsonObject,
): unknown[] {
  const { path } = endpoint.operation;
  const lastPlaceholderIndex = path.indexOf(`{${inputs.at(-1)?.parameter.name}}`);
  const recordTemplate = path.slice(0, `${path}/`.indexOf("/", lastPlaceholderIndex));
  const collectionPath = path.slice(0, path.indexOf(`{${inputs[0]?.parameter.name}}`));
  const collectionName = extractPathNouns(collectionPath).at(-1) ?? "";
  const linkValues = SELF_LINK_FIELDS.map((name) => row[name])
    .map((link) => typeof link === "string" && extractPathParameters(link.replace(/[?#].*/s, ""), recordTemplate))
    .find(Boolean);
  const fullNameParts = inputs.length > 1 ? String(getField(row, FULL_NAME_FIELDS)).split("/") : [];
  return inputs.map(({ name, parameter }, index) => {
    const propertyName = endpoint.odata?.keyParts.get(parameter.name)?.propertyName ?? parameter.name;
    const field = getField(row, [propertyName]);
    if (field !== undefined && !isObject(field)) return field;
    if (linkValues) return linkValues[parameter.name];
    if (fullNameParts.length === inputs.length) return fullNameParts[index];
    // `repo_slug` and `issueNumber` name the fields `slug` and `number`.
    const ownName = normalizeName(parameter.name).replace(new RegExp(`^${normalizeNoun(collectionName)}s?`), "");
    if (index < inputs.length - 1) return findReferenceValue(row, parameter.name) ?? endpoint.defaults[name];
    const isNamedByPath =
      inputs.length > 1 && isSameNoun(parameter.name, collectionName) && parameter.schema.type !== "integer";
    const candidates = [
      ...(ownName === "index" ? ["number"] : ownName === "" || ownName === "id" ? [] : [ownName]),
      ...(isNamedByPath ? PATH_NAME_FIELDS : []),
      ...source.keyCandidates,
    ];
    return getField(row, candidates);
  });
}

/** Returns the value by which `row` refers to another record: `owner.login` for `owner`, `org.id` for `org_id`. */
function findReferenceValue(row: JsonObject, parameterName: string): unknown {
  const [, noun = "", suffix] = /^(.+?)(id|name|slug|key)?$/.exec(normalizeName(parameterName)) ?? [];
  const reference = getField(row, [noun]);
  const memberNames = suffix ? [suffix] : [...PATH_NAME_FIELDS, "id"];
  if (isObject(reference)) return getField(reference, memberNames);
  return (
    reference ??
    getField(
      row,
      memberNames.map((name) => noun + name),
    )
  );
}

function getField(object: JsonObject, candidateNames: string[]): unknown {
  const name = findKeyField(Object.keys(object), candidateNames);
  return name === undefined ? undefined : object[name];
}
