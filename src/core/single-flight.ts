/** Shares one execution of an asynchronous task among concurrent callers. Nothing is cached after the task settles. */
export class SingleFlight<Value> {
  readonly #pendingByKey = new Map<string, Promise<Value>>();

  /** Starts `task`, unless a task with the same `key` is in flight. Returns the promise of whichever runs. */
  run(task: () => Promise<Value>, key = ""): Promise<Value> {
    let pending = this.#pendingByKey.get(key);
    if (!pending) {
      pending = task().finally(() => this.#pendingByKey.delete(key));
      this.#pendingByKey.set(key, pending);
    }
    return pending;
  }

  /** Returns the promise of the task that is in flight under `key`, if there is one. */
  getPending(key = ""): Promise<Value> | undefined {
    return this.#pendingByKey.get(key);
  }
}
