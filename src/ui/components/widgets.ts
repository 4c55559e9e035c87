/** Small components that all views share. */
import { type DomChild, h, setChildren } from "./dom.ts";
import { formatAge } from "./format-values.ts";
import { type IconName, renderIcon } from "./icons.ts";

const COPY_CONFIRMATION_MS = 1500;
const DOWNLOAD_URL_TTL_MS = 60_000;
const AGE_UPDATE_INTERVAL_MS = 15_000;
const BADGE_ICONS = { success: "check", warning: "warning", neutral: undefined } as const;

export function renderButton(label: DomChild, onclick: () => unknown, className = ""): HTMLButtonElement {
  return h("button", { type: "button", class: `button ${className}`, onclick }, label);
}

export function renderIconButton(iconName: IconName, label: string, onclick: () => unknown): HTMLButtonElement {
  return h(
    "button",
    { type: "button", class: "button subtle", "aria-label": label, title: label, onclick },
    renderIcon(iconName),
  );
}

export function renderBadge(variant: keyof typeof BADGE_ICONS, text: string): HTMLElement {
  const iconName = BADGE_ICONS[variant];
  return h("span", { class: `badge ${variant}`, role: "status" }, iconName && renderIcon(iconName), text);
}

export function renderNotice(severity: "warning" | "error", ...content: DomChild[]): HTMLElement {
  return h(
    "div",
    { class: `notice ${severity}`, role: severity === "error" && "alert" },
    renderIcon("warning"),
    h("div", {}, content),
  );
}

export function renderErrorNotice(error: unknown): HTMLElement {
  return renderNotice("error", error instanceof Error ? error.message : String(error));
}

export function renderEmptyState(iconName: IconName, title: string, ...content: DomChild[]): HTMLElement {
  return h("div", { class: "empty-state" }, renderIcon(iconName), h("h2", {}, title), content);
}

/** Formats `count` with the singular or plural of `noun`: "1 row", "5,000 rows". */
export function formatItemCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Renders how long ago `isoTime` was. `startAgeUpdates` keeps the text current. */
export function renderAge(isoTime: string): HTMLElement {
  const time = new Date(isoTime);
  return h("time", { datetime: isoTime, title: time.toLocaleString() }, formatAge(Date.now() - time.getTime()));
}

/** Updates every age in `root`. */
export function updateAges(root: ParentNode): void {
  for (const node of root.querySelectorAll("time"))
    setChildren(node, formatAge(Date.now() - Date.parse(node.dateTime)));
}

export function startAgeUpdates(): void {
  setInterval(() => updateAges(document), AGE_UPDATE_INTERVAL_MS);
}

export interface LoadingProgress {
  done: number;
  /** If omitted, the progress bar is indeterminate. */
  total?: number;
  message?: string;
}

/** Creates a progress bar labeled `defaultMessage`, with a Cancel button if `onCancel` is set. */
export function createLoadingIndicator(
  defaultMessage: string,
  onCancel?: () => void,
): { node: HTMLElement; setProgress(progress: LoadingProgress): void } {
  const progressBar = h("progress", { "aria-label": defaultMessage });
  const label = h("span", { role: "status" }, defaultMessage);
  return {
    node: h("div", { class: "loading" }, progressBar, label, onCancel && renderButton("Cancel", onCancel)),
    setProgress({ done, total, message }) {
      if (total) progressBar.value = done / total;
      else progressBar.removeAttribute("value");
      setChildren(label, message ?? defaultMessage);
    },
  };
}

/** Renders `content` as a code block, with a button that copies `text`, or the result of `getCopyText` if that is set. */
export function renderSnippet(text: string, content: DomChild = text, getCopyText?: () => string): HTMLElement {
  const codeBlock = h("pre", { tabindex: 0 }, content);
  const copyButton = renderIconButton("copy", "Copy", async () => {
    try {
      await navigator.clipboard.writeText(getCopyText?.() ?? text);
      setChildren(copyButton, renderIcon("check"));
      setTimeout(() => setChildren(copyButton, renderIcon("copy")), COPY_CONFIRMATION_MS);
    } catch {
      // The Clipboard API is unavailable outside a secure context, so select the text for the user to copy.
      getSelection()?.selectAllChildren(codeBlock);
    }
  });
  return h("div", { class: "snippet" }, codeBlock, copyButton);
}

export function downloadFile(fileName: string, content: BlobPart, mediaType: string): void {
  const objectUrl = URL.createObjectURL(new Blob([content], { type: mediaType }));
  h("a", { href: objectUrl, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(objectUrl), DOWNLOAD_URL_TTL_MS);
}

/** Opens a modal dialog, which is removed from the document when it closes. */
export function showDialog(title: string, ...content: DomChild[]): HTMLDialogElement {
  const closeButton = renderIconButton("close", "Close", () => dialog.close());
  const dialog: HTMLDialogElement = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), closeButton),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Creates a sidebar. On a narrow screen it collapses to a toggle button labeled `title`. */
export function createSidebar(title: string, ...content: DomChild[]): { node: HTMLElement; collapse(): void } {
  const isExpanded = (): boolean => toggleButton.getAttribute("aria-expanded") === "true";
  const setExpanded = (value: boolean): void => toggleButton.setAttribute("aria-expanded", String(value));
  const toggleButton = renderButton(title, () => setExpanded(!isExpanded()), "sidebar-toggle");
  toggleButton.ariaLabel = title;
  setExpanded(false);
  const node = h("aside", { "aria-label": title }, toggleButton, h("div", { class: "sidebar-content" }, content));
  return { node, collapse: () => setExpanded(false) };
}
