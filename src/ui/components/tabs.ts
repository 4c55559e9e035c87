import { type DomChild, h, setChildren } from "./dom.ts";

/** Maps each tab's label to the function that renders its panel. */
export type TabPanelRenderers = Record<string, () => DomChild>;

/**
 * Renders a result card with one tab for each entry of `panels`. A panel is rendered each time its tab is selected.
 * `toolbarItems` are shown beside the tabs, and `notices` above the panel.
 */
export function renderTabs(panels: TabPanelRenderers, toolbarItems?: DomChild, notices?: DomChild): HTMLElement {
  const panel = h("div", { class: "tab-panel", role: "tabpanel" });
  const labels = Object.keys(panels);
  const tabs = labels.map((label, index) =>
    h("button", { type: "button", role: "tab", onclick: () => selectTab(index) }, label),
  );

  function selectTab(selectedIndex: number): void {
    for (const [index, tab] of tabs.entries()) {
      tab.setAttribute("aria-selected", String(index === selectedIndex));
      tab.tabIndex = index === selectedIndex ? 0 : -1;
    }
    const label = labels[selectedIndex] as string;
    panel.setAttribute("aria-label", label);
    setChildren(panel, panels[label]?.());
  }

  function handleKeyDown({ key, target }: KeyboardEvent): void {
    if (key !== "ArrowRight" && key !== "ArrowLeft") return;
    const step = key === "ArrowRight" ? 1 : -1;
    const nextIndex = (tabs.indexOf(target as HTMLButtonElement) + step + tabs.length) % tabs.length;
    selectTab(nextIndex);
    tabs[nextIndex]?.focus();
  }

  selectTab(0);
  const tabList = h("div", { role: "tablist", onkeydown: handleKeyDown }, tabs);
  const toolbar = h("div", { class: "toolbar" }, tabList, toolbarItems);
  return h("section", { class: "card result", "aria-label": "Result" }, toolbar, notices, panel);
}
