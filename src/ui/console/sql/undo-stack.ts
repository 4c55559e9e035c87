export interface EditorState {
  text: string;
  caretOffset: number;
}

const MAX_STATES = 200;

/** The editor's undo history. A browser's own loses every change that a script makes, such as opening a view. */
export class UndoStack {
  #states: EditorState[] = [{ text: "", caretOffset: 0 }];
  #index = 0;
  #lastGroup?: string;

  /** Records `state`, and discards the undone states. Consecutive changes with the same `group` are undone together. */
  record(state: EditorState, group?: string): void {
    if (state.text === this.#states[this.#index]?.text) return;
    const retainedCount = group !== undefined && group === this.#lastGroup ? this.#index : this.#index + 1;
    this.#states = [...this.#states.slice(0, retainedCount), state].slice(-MAX_STATES);
    this.#index = this.#states.length - 1;
    this.#lastGroup = group;
  }

  /** Moves back (-1) or forward (1), and returns that state. Returns `undefined` at either end. */
  move(step: -1 | 1): EditorState | undefined {
    const state = this.#states[this.#index + step];
    if (state) this.#index += step;
    this.#lastGroup = undefined;
    return state;
  }
}
