/** The pop-up list of the editor's completions. */
import { h, setChildren } from "../../components/dom.ts";
import type { CompletionItem } from "./completion.ts";

const LIST_ID = "sql-completions";

export interface CompletionList {
  node: HTMLElement;
  /** Shows `items` below `anchor`, or hides the list if there are none. */
  show(items: CompletionItem[], anchor: DOMRect, onAccept: (item: CompletionItem) => void): void;
  hide(): void;
  /** Returns whether the list is open and handled `key`. */
  handleKey(key: string): boolean;
}

/** Creates the list for `textArea`, which keeps the focus. */
export function createCompletionList(textArea: HTMLElement): CompletionList {
  const node = h("div", {
    id: LIST_ID,
    class: "card completions",
    role: "listbox",
    "aria-label": "Completions",
    hidden: true,
    onmousedown: (event: Event) => event.preventDefault(),
  });
  let options: HTMLElement[] = [];
  let selectedIndex = 0;
  textArea.setAttribute("aria-controls", LIST_ID);

  function selectOption(index: number): void {
    selectedIndex = (index + options.length) % options.length;
    for (const [optionIndex, option] of options.entries()) option.ariaSelected = String(optionIndex === selectedIndex);
    textArea.setAttribute("aria-activedescendant", `${LIST_ID}-${selectedIndex}`);
    options[selectedIndex]?.scrollIntoView({ block: "nearest" });
  }

  function hide(): void {
    node.hidden = true;
    textArea.removeAttribute("aria-activedescendant");
  }

  return {
    node,
    hide,
    show(items, anchor, onAccept) {
      if (items.length === 0) return hide();
      options = items.map((item, index) =>
        h(
          "div",
          { id: `${LIST_ID}-${index}`, role: "option", class: "schema-entry", onclick: () => onAccept(item) },
          h("span", {}, item.text),
          h("small", {}, item.detail),
        ),
      );
      setChildren(node, options).hidden = false;
      node.style.top = `${anchor.bottom + 4}px`;
      node.style.left = `${Math.max(4, Math.min(anchor.left - 12, innerWidth - node.offsetWidth - 4))}px`;
      selectOption(0);
    },
    handleKey(key) {
      if (node.hidden) return false;
      if (key === "ArrowDown" || key === "ArrowUp") selectOption(selectedIndex + (key === "ArrowDown" ? 1 : -1));
      else if (key === "Enter" || key === "Tab") options[selectedIndex]?.click();
      else if (key === "Escape") hide();
      else return false;
      return true;
    },
  };
}
