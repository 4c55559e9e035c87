/** Converts rows that a response holds in an object, as a map by date or id or as one lone record, to an array. */
import type { JsonMember, JsonText, Span } from "../../core/json/json-text.ts";
import { scanJson } from "../../core/json/scanner.ts";
import { isSameNoun, normalizeName } from "../../core/text/words.ts";
import type { PaginationPlan } from "../../namespaces/pagination/plan.ts";
import {
  isConventionalRowsPath,
  isMetadataPath,
  isRecordKey,
  isSummaryKey,
  selectKeyColumnName,
} from "../../namespaces/pagination/row-array.ts";
import type { ResponseField } from "./envelope-fields.ts";

export interface ConvertedRows {
  /** The response with an array at `rowsPath`. Its secret fields are already masked. */
  json: JsonText;
  rowsPath: string[];
}

interface ObjectNode {
  span: Span;
  path: string[];
  members: JsonMember[];
}

const MAX_OBJECT_DEPTH = 2;
const ERROR_FIELD_PATTERN = /^(errors?|message|fault)$/i;

/**
 * Returns `json` with its rows as an array, if it holds them in an object. `rowsField` is the array that would
 * otherwise be taken as the rows: it is overruled only if it is inside that object, or has no conventional name.
 */
export function convertKeyedRows(
  json: JsonText,
  fields: ResponseField[],
  rowsField: ResponseField | undefined,
  plan: PaginationPlan,
): ConvertedRows | undefined {
  const knownRowsPath = plan.rowsPathOverride ?? plan.declaredRowsPath?.join(".");
  const isRowsPath = (path: string[]): boolean =>
    path.length > 0 && (path.join(".") === knownRowsPath || isConventionalRowsPath(path, plan.pathNouns));
  if (rowsField?.path.length === 1 && rowsField.path[0] === knownRowsPath) return undefined;
  if (rowsField && isRowsPath(rowsField.path) && !mayBeInLoneRecord(rowsField.path, knownRowsPath)) return undefined;
  const countOneFields = fields.filter(({ role, text }) => text === "1" && /total|^count$/i.test(role ?? ""));
  const nodes = findObjectNodes(json, json.root, []).filter(({ path }) =>
    plan.rowsPathOverride === undefined ? !isMetadataPath(path) : path.join(".") === plan.rowsPathOverride,
  );
  const candidates = nodes.flatMap((node) => {
    const { path, span } = node;
    // A report is returned as it is, unless the operator names its rows.
    if (path.length > 0 && !isRowsPath(path) && !isConventionalRowsPath([], plan.pathNouns)) return [];
    const containsRowsField = path.every((name, index) => rowsField?.path[index] === name);
    if (rowsField && !containsRowsField && !isRowsPath(path)) return [];
    const isCountOne = countOneFields.some((field) => path.some((name, index) => field.path[index] !== name));
    const isListDeclared = path.length > 0 && path.join(".") === knownRowsPath;
    const mayBeLoneRecord = isListDeclared || isItemElementPath(path, plan) || (isCountOne && isRowsPath(path));
    const rowTexts =
      getMapRowTexts(json, node, !rowsField && (path.length === 0 || isRowsPath(path))) ??
      (mayBeLoneRecord && isRecord(node, plan, rowsField !== undefined) ? [json.getMaskedJson(span)] : undefined);
    return rowTexts ? { node, rowTexts } : [];
  });
  // Of several maps with unconventional names, none is known to be the rows.
  const [outermost] = candidates;
  const isOnlyCandidate = candidates.every(({ node }) => node.span.end <= (outermost?.node.span.end ?? 0));
  const selected = isOnlyCandidate ? outermost : candidates.find(({ node }) => isRowsPath(node.path));
  if (!selected) return undefined;
  const { span, path } = selected.node;
  const prefix = json.getMaskedJson({ start: 0, end: span.start });
  const suffix = json.getMaskedJson({ start: span.end, end: json.root.end });
  return { json: scanJson(Buffer.from(`${prefix}[${selected.rowTexts.join(",")}]${suffix}`)), rowsPath: path };
}

/** Whether the array at `path` is inside the object at `knownRowsPath`, where the spec declares the row array. */
function mayBeInLoneRecord(path: string[], knownRowsPath: string | undefined): boolean {
  return path.join(".").startsWith(`${knownRowsPath}.`);
}

/** Returns the object at `span` and the objects nested in it, outermost first. The records of a map are not visited. */
function findObjectNodes(json: JsonText, span: Span, path: string[]): ObjectNode[] {
  if (json.getType(span) !== "object" || json.isSecret(span)) return [];
  const members = json.getMembers(span);
  const innerMembers = path.length < MAX_OBJECT_DEPTH ? members.filter(({ name }) => !isRecordKey(name)) : [];
  return [
    { span, path, members },
    ...innerMembers.flatMap((member) => findObjectNodes(json, member, [...path, member.name])),
  ];
}

/**
 * Returns the JSON of each row of `node`, with its key as the first field, or `undefined` if `node` is not a map.
 * If `acceptsAnyKey` is set, keys such as `EUR` qualify too, provided that several records have the same fields.
 */
function getMapRowTexts(json: JsonText, { members }: ObjectNode, acceptsAnyKey: boolean): string[] | undefined {
  // As a row, an entry that sums the others would double every sum.
  if (members.some(({ name }) => isSummaryKey(name))) return undefined;
  const [firstMember] = members;
  if (!firstMember) return undefined;
  const getFieldNames = (value: Span): string[] => json.getMembers(value).map(({ name }) => name);
  const firstShape = getFieldNames(firstMember).join();
  const hasUniformRecords = (): boolean =>
    members.length > 1 && firstShape !== "" && members.every((member) => getFieldNames(member).join() === firstShape);
  if (!members.every(({ name }) => isRecordKey(name)) && !(acceptsAnyKey && hasUniformRecords())) return undefined;
  if (members.every(({ name }, index) => name === String(index)))
    return members.map((member) => json.getMaskedJson(member));
  const entries = members.flatMap((member) =>
    (json.getType(member) === "array" ? json.getElements(member) : [member]).map((value) => ({
      key: member.name,
      value,
    })),
  );
  const keyName = selectKeyColumnName(entries.flatMap(({ value }) => getFieldNames(value)));
  return entries.map(({ key, value }) => {
    const text = json.getMaskedJson(value);
    const remainingText = text === "{}" ? "}" : text.startsWith("{") ? `,${text.slice(1)}` : `,"value":${text}}`;
    return `{"${keyName}":${JSON.stringify(key)}${remainingText}`;
  });
}

/** Whether `path` is an XML item element, as in `orders.order` and `data.item`. */
function isItemElementPath(path: string[], { pathNouns }: PaginationPlan): boolean {
  const [listName, elementName] = path;
  if (listName === undefined || elementName === undefined || !isConventionalRowsPath([listName], pathNouns))
    return false;
  return elementName === "item" || isSameNoun(elementName, pathNouns.at(-1) ?? "");
}

/** Whether `node` is a record. If `containsArray`, it may be an envelope around that array, so it needs an id. */
function isRecord({ members }: ObjectNode, { pathNouns }: PaginationPlan, containsArray: boolean): boolean {
  const isIdName = (name: string): boolean =>
    /^(uu)?id$/i.test(name) ||
    (isSameNoun(normalizeName(name).replace(/id$/, "s"), pathNouns.at(-1) ?? "") && /id$/i.test(name));
  if (members.some(({ name }) => isIdName(name))) return true;
  return !containsArray && members.length > 1 && !members.some(({ name }) => ERROR_FIELD_PATTERN.test(name));
}
