import { buffer as readAllBytes } from "node:stream/consumers";
import yauzl from "yauzl";
import { CallError } from "../../../core/errors.ts";
import { MIB } from "../../../core/units.ts";

const MAX_ENTRY_COUNT = 10_000;
/** The parts that hold cells, their formats and the names of the sheets. Images and pivot caches are not expanded. */
const REQUIRED_PART_PATTERN = /^xl\/(?:[^/]+\.xml|_rels\/workbook\.xml\.rels|(?:work|chart)sheets\/[^/]+\.xml)$/;

/**
 * Returns the XML parts of the workbook `bytes` by path. Throws before it expands any if their declared sizes exceed
 * `maxBytes`. The library stops at the first byte beyond a declared size, so a false size does not evade the limit.
 */
export async function expandWorkbook(bytes: Buffer, fileName: string, maxBytes: number): Promise<Map<string, Buffer>> {
  const archive = await yauzl.fromBufferPromise(bytes, { validateEntrySizes: true });
  const entries: yauzl.Entry[] = [];
  if (archive.entryCount > MAX_ENTRY_COUNT)
    throw new CallError(
      "fileTooLarge",
      `${fileName} has ${archive.entryCount} parts. The limit is ${MAX_ENTRY_COUNT}.`,
    );
  for await (const entry of archive.eachEntry()) if (REQUIRED_PART_PATTERN.test(entry.fileName)) entries.push(entry);
  const expandedBytes = entries.reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0);
  if (expandedBytes > maxBytes)
    throw new CallError(
      "fileTooLarge",
      `${fileName} expands to ${Math.ceil(expandedBytes / MIB)} MB, and the limit is ${maxBytes / MIB} MB, four times limits.sqlFileMb. Split the workbook, or save it as CSV.`,
    );
  const partsByPath = new Map<string, Buffer>();
  for (const entry of entries)
    partsByPath.set(entry.fileName, await readAllBytes(await archive.openReadStreamPromise(entry)));
  return partsByPath;
}
