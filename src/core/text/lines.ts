const NEWLINE = 0x0a;

/**
 * Yields the lines of `input`. For a line longer than `maxBytes`, it buffers no more than that and yields `undefined`.
 */
export async function* readLines(input: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer | undefined> {
  let parts: Buffer[] = [];
  let lineByteCount = 0;
  const appendPart = (part: Buffer): void => {
    lineByteCount += part.length;
    if (lineByteCount <= maxBytes) parts.push(part);
  };
  const flushLine = (): Buffer | undefined => {
    const line = lineByteCount <= maxBytes ? Buffer.concat(parts) : undefined;
    parts = [];
    lineByteCount = 0;
    return line;
  };
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      appendPart(chunk.subarray(start, end));
      start = end + 1;
      yield flushLine();
    }
    appendPart(chunk.subarray(start));
  }
  if (lineByteCount > 0) yield flushLine();
}
