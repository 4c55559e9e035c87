/** Yields the chunks of `source`, and throws `createError()` as soon as their total length exceeds `maxBytes`. */
export async function* limitBytes(
  source: AsyncIterable<Buffer>,
  maxBytes: number,
  createError: () => Error,
): AsyncGenerator<Buffer> {
  let byteCount = 0;
  for await (const chunk of source) {
    byteCount += chunk.length;
    if (byteCount > maxBytes) throw createError();
    yield chunk;
  }
}
