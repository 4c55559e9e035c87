/**
 * Returns an unsigned 32-bit checksum of the bytes of `view` from `start` to `end`, with the mixing step of MurmurHash3.
 * For a few hundred bytes, it is several times faster than a call of the native `crc32`.
 */
export function computeChecksum(view: DataView, start: number, end: number): number {
  let checksum = end - start;
  let offset = start;
  for (; offset + 4 <= end; offset += 4) checksum = mixWord(checksum, view.getInt32(offset, true));
  for (; offset < end; offset++) checksum = mixWord(checksum, view.getUint8(offset));
  return checksum >>> 0;
}

function mixWord(checksum: number, word: number): number {
  const product = Math.imul(word, 0xcc9e2d51);
  const mixed = checksum ^ Math.imul((product << 15) | (product >>> 17), 0x1b873593);
  return (Math.imul((mixed << 13) | (mixed >>> 19), 5) + 0xe6546b64) | 0;
}
