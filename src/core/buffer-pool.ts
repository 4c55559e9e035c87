/**
 * Reuses large output buffers. V8 starts a full garbage collection after every few dozen megabytes of buffers, which
 * costs a large response more than filling the buffer does.
 */
import { MIB } from "./units.ts";

const MAX_POOLED_BYTES = 16 * MIB;
const MAX_POOLED_BUFFERS = 64;

/** The released buffers, oldest first. */
const freeBuffers: Buffer[] = [];
let freeBytes = 0;
const acquiredMemory = new WeakSet<ArrayBufferLike>();

/**
 * Returns a buffer of at least `minBytes`. As with `Buffer.allocUnsafe`, it holds earlier data, so the caller must
 * expose only the part that it has written. A buffer that is never released is garbage collected.
 */
export function acquireBuffer(minBytes: number): Buffer {
  const index = freeBuffers.findLastIndex(({ length }) => length >= minBytes && length <= minBytes * 4);
  const buffer = index < 0 ? Buffer.allocUnsafeSlow(minBytes) : removeFreeBuffer(index);
  acquiredMemory.add(buffer.buffer);
  return buffer;
}

/** Makes the memory of `view` reusable, if it is from `acquireBuffer`. Nothing may read any view of it afterward. */
export function releaseBuffer({ buffer: memory }: Buffer): void {
  if (!acquiredMemory.delete(memory) || memory.byteLength > MAX_POOLED_BYTES) return;
  freeBuffers.push(Buffer.from(memory));
  freeBytes += memory.byteLength;
  while (freeBytes > MAX_POOLED_BYTES || freeBuffers.length > MAX_POOLED_BUFFERS) removeFreeBuffer(0);
}

function removeFreeBuffer(index: number): Buffer {
  const [buffer] = freeBuffers.splice(index, 1) as [Buffer];
  freeBytes -= buffer.length;
  return buffer;
}
