import { CallError } from "../../core/errors.ts";
import type { ChatChunkEmitter } from "./types.ts";

const MAX_NOTICE_DELAY_MS = 15_000;

/** Tells the client when the model provider has sent nothing for 15 s, or for a quarter of `chat.timeoutMs` if that is less. */
export class ProviderSilenceMonitor {
  #timer?: NodeJS.Timeout;
  #silentIntervalCount = 0;
  readonly #intervalMs: number;

  constructor(
    private readonly timeoutMs: number,
    private readonly emit: ChatChunkEmitter,
  ) {
    this.#intervalMs = Math.min(MAX_NOTICE_DELAY_MS, timeoutMs / 4);
  }

  /** Starts to measure silence. Call it when a request is sent to the provider. */
  start(): void {
    this.#timer = setInterval(() => {
      this.#silentIntervalCount++;
      this.#emitStatus(`${this.#describeSilence()}. It may be overloaded, or still loading the model.`);
    }, this.#intervalMs);
  }

  /** Restarts the measurement, and withdraws the notice if one was sent. */
  recordActivity(): void {
    this.#timer?.refresh();
    if (this.#silentIntervalCount > 0) this.#emitStatus(null);
    this.#silentIntervalCount = 0;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.recordActivity();
  }

  /** Creates the error for an answer that exceeded `chat.timeoutMs`. It names the provider if that is silent. */
  createTimeoutError(): CallError {
    const hint =
      this.#silentIntervalCount > 0
        ? `${this.#describeSilence()}. Try again, or ask the operator to check the provider.`
        : "Ask a narrower question. If a table was still loading, that continues, so ask again.";
    const message = `The answer took longer than chat.timeoutMs, ${this.timeoutMs} ms (504). ${hint}`;
    return new CallError("chatTimeout", message, { status: 504 });
  }

  #describeSilence(): string {
    return `The model provider has sent nothing for ${Math.ceil((this.#silentIntervalCount * this.#intervalMs) / 1000)} s`;
  }

  #emitStatus(message: string | null): void {
    this.emit({ type: "data-provider-status", transient: true, data: { message } });
  }
}
