/** The elements that the sections of the SQL view's sidebar share. */
import { type DomChild, h } from "../../components/dom.ts";
import { createAsyncPanel } from "../async-panel.ts";

export function renderSidebarSection(title: string, entries: HTMLElement[]): DomChild {
  return entries.length > 0 && h("section", {}, h("h3", {}, title), entries);
}

export function renderSidebarEntry(
  label: string,
  tooltip: string | undefined,
  onclick: () => void,
  detail?: DomChild,
): HTMLElement {
  return h(
    "button",
    { type: "button", class: "schema-entry", title: tooltip, onclick },
    h("span", {}, label),
    detail && h("small", {}, detail),
  );
}

/** Renders an expandable entry. `loadContent` runs each time that it is expanded, until it succeeds. */
export function renderLazyEntry(
  label: string,
  tooltip: string | undefined,
  loadContent: () => Promise<DomChild>,
): HTMLElement {
  const panel = createAsyncPanel();
  let isLoaded = false;

  async function handleToggle(): Promise<void> {
    if (node.open && !isLoaded) isLoaded = await panel.loadContent("Reading…", loadContent);
  }

  const node = h("details", { ontoggle: handleToggle }, h("summary", { title: tooltip }, label), panel.node);
  return node;
}
