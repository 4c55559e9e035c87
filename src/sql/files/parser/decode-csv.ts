/** Decodes a CSV file. A library detects a legacy encoding, and its confidence decides which text can be trusted. */
import { isUtf8 } from "node:buffer";
import { CallError } from "../../../core/errors.ts";
import { toUtf8 } from "../../../core/text/encoding.ts";
import type { CellSource } from "../../cells/cell.ts";
import { toTableName } from "../file-names.ts";

export interface DecodedCsv extends Pick<CellSource, "uncertainText"> {
  text: string;
  detectedEncoding?: string;
}

/** The encodings in which banks and spreadsheet programs save CSV, apart from those with a byte order mark. */
const DETECTED_ENCODINGS = [
  ...[1250, 1251, 1252, 1253, 1254, 1257].map((codePage) => `windows-${codePage}`),
  ...["ISO-8859-2", "cp932", "GB18030", "utf-16-le", "utf-16-be"],
];
/** The standard labels of the encodings that the detector names differently. */
const LABEL_BY_DETECTED_NAME: Record<string, string> = {
  CP932: "shift_jis",
  "utf-16-le": "utf-16le",
  "utf-16-be": "utf-16be",
};
const BOM_PATTERN = /^(efbbbf|fffe|feff)/;
/** The signatures of a zip archive, of an xls or encrypted workbook, and of a PDF document. */
const BINARY_FORMAT_PATTERN = /^(504b0304|d0cf11e0|25504446)/;
const MAX_CANDIDATE_COUNT = 6;
const MAX_SAMPLE_BYTES = 256 * 1024;
/** An encoding is plausible if its confidence is at least this share of the highest. */
const MIN_CONFIDENCE_RATIO = 0.85;
/** The same for the two Central European encodings. They differ in few letters, so their confidences are always close. */
const MIN_CENTRAL_EUROPEAN_RATIO = 0.97;

/** Decodes `bytes` by their byte order mark, as UTF-8, as `configuredEncoding`, or else as the detector decides. */
export async function decodeCsv(bytes: Buffer, fileName: string, configuredEncoding?: string): Promise<DecodedCsv> {
  const settingPath = `sql.fileSettings.${toTableName(fileName)}.encoding`;
  function decodeAs(encoding?: string): string {
    try {
      return toUtf8(bytes, encoding).toString();
    } catch {
      throw new CallError(
        "unreadableFile",
        `${fileName} cannot be decoded: its encoding is "${encoding}". Save it as UTF-8, or set ${settingPath} to a name such as windows-1252.`,
      );
    }
  }

  const signature = bytes.toString("hex", 0, 4);
  if (BINARY_FORMAT_PATTERN.test(signature))
    throw new CallError("unreadableFile", `${fileName} is not text. If it is a workbook, save it as xlsx.`);
  if (BOM_PATTERN.test(signature) || (isUtf8(bytes) && !bytes.subarray(0, 2).includes(0))) return { text: decodeAs() };
  if (configuredEncoding) return { text: decodeAs(configuredEncoding) };

  const encodings = await detectPlausibleEncodings(bytes);
  const allCandidates = encodings.map((encoding) => ({ encoding, text: decodeAs(encoding) }));
  // A byte that an encoding does not define becomes a C1 control character or a replacement character.
  const validCandidates = allCandidates.filter(({ text }) => !/[\x80-\x9f\ufffd]/.test(text));
  const candidates = validCandidates.length > 0 ? validCandidates : allCandidates;
  const readings = candidates.map(({ encoding, text }): DecodedCsv => {
    const alternatives = candidates.filter((other) => other.text !== text);
    const characters = alternatives.map((other) => findDifferingCharacters(text, other.text)).join("");
    // A currency symbol is a misread letter only inside a word.
    const pattern = new RegExp(`(?!(?<!\\p{L})\\p{Sc}(?!\\p{L}))[${characters}]`, "u");
    const problem = `is the text in ${encoding}, but the file may also be in ${alternatives.map((other) => other.encoding).join(" or ")}. Set ${settingPath} to the right one, or save the file as UTF-8.`;
    return { text, detectedEncoding: encoding, uncertainText: pattern.test(text) ? { pattern, problem } : undefined };
  });
  return readings.find(({ uncertainText }) => !uncertainText) ?? readings[0] ?? { text: decodeAs("unknown") };
}

/** Returns the labels of the encodings that `bytes` may have, the most likely first. */
async function detectPlausibleEncodings(bytes: Buffer): Promise<string[]> {
  const { detectAll } = await import("jschardet");
  const startOffset = Math.max(0, bytes.findIndex((byte) => byte > 127) - 1024) & ~1;
  const excerpt = bytes.subarray(startOffset, startOffset + MAX_SAMPLE_BYTES);
  // The detector has models of prose, which digits and repeated payees mislead. UTF-16 must keep its zero bytes.
  const words = new Set(excerpt.toString("latin1").match(/[@-\xff]+/g));
  const sample = excerpt.includes(0) ? excerpt : Buffer.from(` ${[...words].join(" ")} `, "latin1");
  const results = detectAll(sample, { detectEncodings: DETECTED_ENCODINGS, minimumThreshold: 0 });
  const isCentralEuropean = (name?: string | null): boolean => /1250|8859-2/.test(name ?? "");
  return results.slice(0, MAX_CANDIDATE_COUNT).flatMap(({ encoding, confidence }) => {
    const isSameScript = isCentralEuropean(encoding) && isCentralEuropean(results[0]?.encoding);
    const minRatio = isSameScript ? MIN_CENTRAL_EUROPEAN_RATIO : MIN_CONFIDENCE_RATIO;
    const isPlausible = encoding && confidence >= minRatio * (results[0]?.confidence ?? 0);
    return isPlausible ? (LABEL_BY_DETECTED_NAME[encoding] ?? encoding.toLowerCase()) : [];
  });
}

/** Returns the distinct non-ASCII characters of `text` whose position in `otherText` has another character. */
function findDifferingCharacters(text: string, otherText: string): string {
  const characters = new Set<string>();
  for (const { 0: character, index } of text.matchAll(/\P{ASCII}/gu))
    if (!otherText.startsWith(character, index)) characters.add(character);
  return [...characters].join("");
}
