import { type DomChild, h, setChildren } from "../components/dom.ts";
import type { UiCallOptions } from "../components/tool-call.ts";
import {
  createLoadingIndicator,
  renderButton,
  renderEmptyState,
  renderErrorNotice,
  updateAges,
} from "../components/widgets.ts";

type ContentLoader = (callOptions: UiCallOptions) => Promise<DomChild>;

/** A container for content that loads asynchronously. Both methods abort the load that is in progress. */
export interface AsyncPanel {
  node: HTMLElement;
  /** Shows a progress bar labeled `loadingMessage`, and then the result or the error of `loader`. Resolves to whether it showed the result. */
  loadContent(loadingMessage: string, loader: ContentLoader): Promise<boolean>;
  showContent(...content: DomChild[]): void;
}

/** Creates a panel that discards the result of an aborted load, so a slow response never replaces a newer one. */
export function createAsyncPanel(...initialContent: DomChild[]): AsyncPanel {
  const node = h("div", { class: "async-panel" }, initialContent);
  let abortController: AbortController | undefined;

  function showContent(...content: DomChild[]): void {
    abortController?.abort();
    setChildren(node, content);
    // Restored content may have been out of the document when the ages were last updated.
    updateAges(node);
  }

  async function loadContent(loadingMessage: string, loader: ContentLoader): Promise<boolean> {
    const retryButton = renderButton("Run again", () => loadContent(loadingMessage, loader));
    const cancelLoad = (): void => showContent(renderEmptyState("close", "Cancelled", retryButton));
    const loadingIndicator = createLoadingIndicator(loadingMessage, cancelLoad);
    showContent(loadingIndicator.node);
    abortController = new AbortController();
    const { signal } = abortController;
    try {
      const content = await loader({ signal, onProgress: loadingIndicator.setProgress });
      if (!signal.aborted) setChildren(node, content);
      return !signal.aborted;
    } catch (error) {
      if (!signal.aborted) setChildren(node, renderErrorNotice(error));
      return false;
    }
  }

  return { node, showContent, loadContent };
}
