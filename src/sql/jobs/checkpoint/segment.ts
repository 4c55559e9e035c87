/** The stored form of a batch of responses: the length of an index, the index as JSON, and the compressed bodies. */
import type { HttpResponse } from "../../../proxy/http/send.ts";
import { compressBytes, decompressBytes } from "../../../storage/blobs/caller-blobs.ts";

export interface RecordedResponse {
  /** The JSON of the `ApiRequest`. */
  requestKey: string;
  response: HttpResponse;
}

interface SegmentIndexEntry extends Omit<HttpResponse, "body"> {
  requestKey: string;
  byteLength: number;
}

const LENGTH_BYTES = 4;

export async function encodeSegment(responses: RecordedResponse[]): Promise<Buffer> {
  const index = responses.map(({ requestKey, response: { status, headers, body } }): SegmentIndexEntry => {
    return { requestKey, status, headers: { ...headers, "set-cookie": undefined }, byteLength: body.length };
  });
  const indexBytes = Buffer.from(JSON.stringify(index));
  const lengthBytes = Buffer.alloc(LENGTH_BYTES);
  lengthBytes.writeUInt32BE(indexBytes.length);
  const bodies = await compressBytes(Buffer.concat(responses.map(({ response }) => response.body)));
  return Buffer.concat([lengthBytes, indexBytes, bodies]);
}

export function decodeSegmentIndex(segment: Buffer): SegmentIndexEntry[] {
  return JSON.parse(segment.toString("utf8", LENGTH_BYTES, LENGTH_BYTES + segment.readUInt32BE()));
}

/** Returns the responses in `segment` by request key. */
export async function decodeSegment(segment: Buffer): Promise<Map<string, HttpResponse>> {
  const bodies = await decompressBytes(segment.subarray(LENGTH_BYTES + segment.readUInt32BE()));
  const responses = new Map<string, HttpResponse>();
  let offset = 0;
  for (const { requestKey, status, headers, byteLength } of decodeSegmentIndex(segment)) {
    responses.set(requestKey, { status, headers, body: bodies.subarray(offset, offset + byteLength) });
    offset += byteLength;
  }
  return responses;
}
