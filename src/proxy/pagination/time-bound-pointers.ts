/**
 * Builds page pointers from the time of a row, such as `before=<time>`. A bound at the time of the last row would skip
 * the unread rows that share it, so the bound is the preceding distinct time on the page. The next page then repeats
 * the end of this page, and the deduplicator accepts it only if it does.
 */
import { decodeQueryComponent } from "../../core/text/percent-encoding.ts";
import { splitWords } from "../../core/text/words.ts";
import type { TimeBoundParameter } from "../../namespaces/pagination/time-bounds.ts";
import { findCursorPointers } from "./cursor-pointers.ts";
import type { Envelope } from "./envelope.ts";
import { findLinkPointers, getChangedPairs } from "./link-pointers.ts";
import type { PageContext } from "./page-context.ts";
import { createPagePointer, getPointerParameterName, type PagePointer } from "./page-pointer.ts";

/** A time field by which the rows of a page are sorted. */
interface SortedTimeField {
  name: string;
  /** The distinct values, in the order of the rows. */
  values: string[];
  isDescending: boolean;
}

const ISO_TIME_PATTERN = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?$/;
/** Seconds or milliseconds since 1970, from 2001 on. */
const UNIX_TIME_PATTERN = /^1\d{9}(\d{3})?(\.\d+)?$/;
const MAX_TIME_BOUND_CANDIDATES = 2;
const MS_PER_DAY = 86_400_000;

/** Continues pagination by a time bound, or replaces a next link or cursor that holds the time of the last row. */
export function findNextTimeBoundPointers(context: PageContext): PagePointer[] {
  const { pointer, envelope, plan } = context;
  if (pointer.style !== "timeBound") return replaceApiTimeBound(context);
  const field = readSortedTimeField(envelope, pointer.sourceFieldPath ?? "");
  const parameterName = getPointerParameterName(pointer, "timeBound") as string;
  const parameter = plan.timeBoundParameters?.find(({ name }) => name === parameterName);
  return field ? buildTimeBoundPointers(parameterName, field, parameter?.valueFormat) : [];
}

/** Returns speculative pointers for the declared time filters that match the sort order of the page. */
export function findDeclaredTimeBoundPointers({ plan, envelope }: PageContext): PagePointer[] {
  const parameters = plan.timeBoundParameters ?? [];
  if (parameters.length === 0) return [];
  return findSortedTimeFields(envelope)
    .filter(({ values }) => values.length > 1)
    .flatMap((field) =>
      parameters
        .filter(({ bound }) => (bound === "upper") === field.isDescending)
        .map((parameter) => ({ field, parameter, score: countSharedWords(field, parameter) })),
    )
    .sort((left, right) => right.score - left.score)
    .slice(0, MAX_TIME_BOUND_CANDIDATES)
    .flatMap(({ field, parameter }) => buildTimeBoundPointers(parameter.name, field, parameter.valueFormat))
    .map((pointer) => ({ ...pointer, isSpeculative: true }));
}

function countSharedWords({ name }: SortedTimeField, { words }: TimeBoundParameter): number {
  return splitWords(name).filter((word) => words.includes(word.toLowerCase())).length;
}

function replaceApiTimeBound(context: PageContext): PagePointer[] {
  const { envelope, pointer, request } = context;
  // Tested first, because this runs for the first page of every list.
  const mayHoldTime = envelope.fields.some(
    ({ role, text }) => (role === "next" || role === "cursor") && /(^|=)(\d{4}-\d\d-|1\d{9})/.test(text),
  );
  if (pointer.style !== "first" || !mayHoldTime || envelope.rows.length < 2) return [];
  const [apiPointer] = [...findLinkPointers(context), ...findCursorPointers(context)];
  const changedPairs = getChangedPairs(apiPointer?.query ?? [], request).filter(([name]) => !/limit|size/i.test(name));
  // A further parameter, such as `before_id`, distinguishes rows that share a time.
  if (changedPairs.length !== 1) return [];
  const [name = "", value] = changedPairs.flat().map(decodeQueryComponent);
  const field = findSortedTimeFields(envelope).find(({ values }) => values.at(-1) === value);
  // A numeric id can resemble a Unix time.
  return field && !/id$/i.test(field.name) ? buildTimeBoundPointers(name, field) : [];
}

/** The second pointer, at the time of the last row, makes progress if the bound is inclusive and the first does not. */
function buildTimeBoundPointers(
  parameterName: string,
  { name, values, isDescending }: SortedTimeField,
  valueFormat: TimeBoundParameter["valueFormat"] = "text",
): PagePointer[] {
  const bounds = values.slice(-2).map((value) => formatBound(value, valueFormat, isDescending));
  return [...new Set(bounds)].map((bound) => ({
    ...createPagePointer("timeBound", parameterName, bound),
    sourceFieldPath: name,
  }));
}

/** Converts the time `value` of a row to `valueFormat`, rounding toward the rows that were already read. */
function formatBound(value: string, valueFormat: TimeBoundParameter["valueFormat"], isDescending: boolean): string {
  if (valueFormat === "text" || !ISO_TIME_PATTERN.test(value)) return value;
  const round = isDescending ? Math.ceil : Math.floor;
  if (valueFormat === "unixTime") return String(round(parseTime(value) / 1000));
  return new Date(round(parseTime(value) / MS_PER_DAY) * MS_PER_DAY).toISOString().slice(0, 10);
}

function findSortedTimeFields(envelope: Envelope): SortedTimeField[] {
  const { json, rows } = envelope;
  return (rows[0] ? json.getMembers(rows[0]) : [])
    .filter((member) => !json.isSecret(member) && !Number.isNaN(parseTime(json.getUnmaskedText(member))))
    .flatMap(({ name }) => readSortedTimeField(envelope, name) ?? []);
}

/** Returns the field `name`, if every row has a time in it and the rows are sorted by that time. */
function readSortedTimeField({ json, rows }: Envelope, name: string): SortedTimeField | undefined {
  const texts = rows.map((row) => {
    const member = json.findMember(row, name);
    return member ? json.getUnmaskedText(member) : "";
  });
  const times = texts.map(parseTime);
  const isDescending = (times[0] as number) > (times.at(-1) as number);
  const isSorted = times.every((time, index) => {
    const previousTime = times[index - 1] ?? time;
    return isDescending ? time <= previousTime : time >= previousTime;
  });
  return isSorted ? { name, values: [...new Set(texts)], isDescending } : undefined;
}

/** Returns a number that orders times of the same format, or NaN if `text` is not a time. */
function parseTime(text: string): number {
  if (UNIX_TIME_PATTERN.test(text)) return Number(text);
  return ISO_TIME_PATTERN.test(text) ? Date.parse(text) : Number.NaN;
}
