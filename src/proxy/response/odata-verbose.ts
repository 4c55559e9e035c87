import { BYTE } from "../../core/json/bytes.ts";
import { scanJson } from "../../core/json/scanner.ts";
import { findValueEnd } from "../../core/json/skip.ts";
import type { ODataInfo } from "../../openapi/odata/model.ts";

const { COMMA } = BYTE;
const VERBOSE_WRAPPER_PATTERN = /^\s*\{\s*"d"\s*:/;
/**
 * Matches, in minified JSON, the key `"__metadata":`, or the start of a `{"__deferred":` stub, whose own key is
 * captured in group 1. Neither can match inside a string, where a quote is preceded by a backslash. Each lookbehind
 * comes after its literal (13 and 14 characters), so it runs only on a match, which is much faster than testing every
 * key.
 */
const METADATA_MEMBER_PATTERN = /"__metadata":(?<=[{,].{13})|\{"__deferred":(?<=[{,]("[^"]{1,512}":).{14})/g;

/**
 * Removes from OData verbose JSON (before version 4) the `__metadata` members, the `__deferred` stubs of navigation
 * properties, and the `d` wrapper of a single record. They are often most of the response. Returns other `bytes`
 * unchanged.
 */
export function stripODataVerboseMetadata(bytes: Buffer, odata: ODataInfo | undefined): Buffer {
  if (!odata || odata.version === 4 || !VERBOSE_WRAPPER_PATTERN.test(bytes.toString("latin1", 0, 64))) return bytes;
  const json = scanJson(bytes);
  const [wrapper, secondMember] = json.getMembers(json.root);
  const content = odata.responseKind === "record" && wrapper && !secondMember ? wrapper : json.root;
  return removeMetadataMembers(json.getMaskedBytes(content));
}

function removeMetadataMembers(json: Buffer): Buffer {
  const output = Buffer.allocUnsafe(json.length);
  let outputLength = 0;
  let readOffset = 0;
  for (const { 0: matchedText, 1: stubKey, index } of json.toString("latin1").matchAll(METADATA_MEMBER_PATTERN)) {
    const memberStart = index - (stubKey?.length ?? 0);
    // Skip a match inside a member that was already removed.
    if (memberStart < readOffset) continue;
    outputLength += json.copy(output, outputLength, readOffset, memberStart);
    readOffset = findValueEnd(json, stubKey ? index : index + matchedText.length);
    // Remove the comma after the member or, for the last member, the comma before it.
    if (json[readOffset] === COMMA) readOffset++;
    else if (output[outputLength - 1] === COMMA) outputLength--;
  }
  return output.subarray(0, outputLength + json.copy(output, outputLength, readOffset));
}
