import { h, setChildren } from "../../components/dom.ts";
import { highlightSql } from "../../components/highlight.ts";
import type { Completions } from "./completion.ts";
import { createCompletionList } from "./completion-list.ts";
import { UndoStack } from "./undo-stack.ts";

export interface SqlEditor {
  node: HTMLElement;
  getText(): string;
  /** Replaces the text as one step that can be undone. It does not call `onChange`. */
  setText(sql: string): void;
  /** Replaces the selection with `text`, and focuses the editor. */
  insertText(text: string): void;
  undo(): void;
}

export interface SqlEditorCallbacks {
  /** Called for Ctrl+Enter and Cmd+Enter. */
  onSubmit(): void;
  onChange(): void;
  findCompletions(sql: string, caretOffset: number): Promise<Completions>;
}

/** Matches the last character of a typed name, after which completions open. */
const NAME_END_PATTERN = /[\p{L}\p{N}_.]$/u;

/** Creates a transparent textarea over a highlighted copy of its text, which also determines its height. */
export function createSqlEditor({ onSubmit, onChange, findCompletions }: SqlEditorCallbacks): SqlEditor {
  const undoStack = new UndoStack();
  const highlightLayer = h("pre", { "aria-hidden": "true" });
  const textArea = h("textarea", {
    "aria-label": "SQL",
    "aria-autocomplete": "list",
    placeholder: "SELECT …",
    spellcheck: "false",
    autocapitalize: "off",
    oninput: handleInput,
    onkeydown: handleKeyDown,
    onblur: hideCompletions,
    onpointerdown: hideCompletions,
    // The browser's Edit menu, and gestures on a touch screen.
    onbeforeinput(event: InputEvent) {
      if (!event.inputType.startsWith("history")) return;
      event.preventDefault();
      moveInHistory(event.inputType === "historyUndo" ? -1 : 1);
    },
  });
  const completionList = createCompletionList(textArea);
  let completionRequestId = 0;

  function handleInput({ inputType = "", data }: Partial<InputEvent>): void {
    const isTyping = inputType === "insertCompositionText" || (inputType === "insertText" && data?.length === 1);
    const isInName = isTyping && NAME_END_PATTERN.test(data ?? "");
    const shouldComplete = isInName || (inputType === "deleteContentBackward" && !completionList.node.hidden);
    recordChange(isInName || inputType.startsWith("deleteContent") ? inputType : undefined);
    onChange();
    if (shouldComplete) void showCompletions();
  }

  function handleKeyDown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    const shortcut = (event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : undefined;
    if (shortcut === "enter") {
      hideCompletions();
      onSubmit();
    } else if (shortcut === "z" || shortcut === "y") moveInHistory(shortcut === "z" && !event.shiftKey ? -1 : 1);
    else if (shortcut === " ") void showCompletions();
    else if (!completionList.handleKey(event.key)) {
      if (/^(Arrow|Home|End|Page)/.test(event.key)) hideCompletions();
      return;
    }
    event.preventDefault();
  }

  function hideCompletions(): void {
    completionRequestId++;
    completionList.hide();
  }

  async function showCompletions(): Promise<void> {
    const requestId = ++completionRequestId;
    const caretOffset = textArea.selectionEnd;
    const { start, items } = await findCompletions(textArea.value, caretOffset);
    if (requestId !== completionRequestId) return;
    completionList.show(items, getCharacterRect(highlightLayer, start), ({ text }) => {
      textArea.setSelectionRange(start, caretOffset);
      insertText(text);
    });
  }

  function recordChange(undoGroup?: string): void {
    undoStack.record({ text: textArea.value, caretOffset: textArea.selectionEnd }, undoGroup);
    hideCompletions();
    // Without the extra line break, an empty last line would have no height.
    setChildren(highlightLayer, highlightSql(textArea.value), "\n");
  }

  function moveInHistory(step: -1 | 1): void {
    const state = undoStack.move(step);
    if (!state) return;
    textArea.value = state.text;
    textArea.setSelectionRange(state.caretOffset, state.caretOffset);
    recordChange();
    onChange();
  }

  function insertText(text: string): void {
    textArea.setRangeText(text, textArea.selectionStart, textArea.selectionEnd, "end");
    textArea.focus();
    recordChange();
    onChange();
  }

  return {
    node: h(
      "div",
      { class: "editor", onscroll: hideCompletions },
      h("div", {}, highlightLayer, textArea),
      completionList.node,
    ),
    getText: () => textArea.value,
    setText(sql) {
      textArea.value = sql;
      recordChange();
    },
    insertText,
    undo: () => moveInHistory(-1),
  };
}

/** Returns the position in the viewport of the character at `offset` in the text of `container`. */
function getCharacterRect(container: HTMLElement, offset: number): DOMRect {
  const walker = document.createTreeWalker(container, NodeFilter.SHOW_TEXT);
  let remainingOffset = offset;
  while (walker.nextNode()) {
    const textNode = walker.currentNode as Text;
    if (remainingOffset < textNode.length) {
      const range = new Range();
      range.setStart(textNode, remainingOffset);
      range.setEnd(textNode, remainingOffset + 1);
      return range.getBoundingClientRect();
    }
    remainingOffset -= textNode.length;
  }
  return container.getBoundingClientRect();
}
