/** Compresses the XML of the result sheet where it is encoded, so that far fewer bytes cross to the server process. */
import { promisify } from "node:util";
import { constants, crc32, deflateRaw } from "node:zlib";
import type { ExportBatch } from "../../export.ts";

/** Batches that end with a sync flush form one deflate stream when they are joined. */
const BATCH_DEFLATE_OPTIONS = { level: 3, finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 128 * 1024 };
const deflateInThreadPool = promisify(deflateRaw);

/** Returns a function that compresses `xmlBytes`, the next part of one sheet, in the thread pool. */
export function createSheetDeflater(): (xmlBytes: Uint8Array) => Promise<ExportBatch> {
  let uncompressed = { size: 0, crc: 0 };
  return async (xmlBytes) => {
    uncompressed = { size: uncompressed.size + xmlBytes.length, crc: crc32(xmlBytes, uncompressed.crc) };
    return { uncompressed, bytes: await deflateInThreadPool(xmlBytes, BATCH_DEFLATE_OPTIONS) };
  };
}
