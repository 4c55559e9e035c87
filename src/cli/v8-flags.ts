import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { createRequire } from "node:module";

const V8_FLAGS = [
  // Optimizes WebAssembly only under sustained load. By default V8 optimizes undici's HTTP parser after the first
  // responses, which competes with the first calls for CPU time and delays the exit of the process.
  "--wasm-tiering-budget=2000000000",
  // Always uses V8's largest growth factor. Response buffers count against the limit of the small heap, so with a
  // smaller factor they start a full collection before a minor one can free them.
  "--heap-growing-percent=300",
  // Objects that V8 allocates directly in the old generation keep their response's buffer until a full collection.
  "--no-allocation-site-pretenuring",
];
const REQUEST_CHANNEL_NAME = "undici:request:create";

/**
 * Sets `V8_FLAGS` at the first request, just before undici compiles its parser. Setting a flag invalidates the code
 * cache of the built-in modules that are not loaded yet. Flags apply to the whole process, so the library sets none.
 */
export function setV8FlagsOnFirstRequest(): void {
  subscribe(REQUEST_CHANNEL_NAME, function setV8Flags() {
    unsubscribe(REQUEST_CHANNEL_NAME, setV8Flags);
    const v8: typeof import("node:v8") = createRequire(import.meta.url)("node:v8");
    v8.setFlagsFromString(V8_FLAGS.join(" "));
  });
}
