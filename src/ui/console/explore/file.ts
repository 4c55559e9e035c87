/** Renders a file that a tool returned, with a download button. An image or a text file is also displayed. */
import { FILE_NAME_META_KEY } from "../../../core/mcp-meta.ts";
import { type DomChild, h } from "../../components/dom.ts";
import { renderIcon } from "../../components/icons.ts";
import { renderTabs, type TabPanelRenderers } from "../../components/tabs.ts";
import type { UiToolContent } from "../../components/tool-call.ts";
import {
  downloadFile,
  renderBadge,
  renderButton,
  renderEmptyState,
  renderNotice,
  renderSnippet,
} from "../../components/widgets.ts";
import { decodeBase64 } from "../base64.ts";

const MAX_PREVIEW_BYTES = 100_000;
const MAX_BASE_NAME_CHARS = 150;
const TEXT_MEDIA_TYPE_PATTERN = /^text\/|csv|xml$|json|yaml/;
const OFFICE_PREFIX = "application/vnd.openxmlformats-officedocument";
/** The extensions that a file may be saved with, by media type. The first is added to a name that has none of them. */
const EXTENSIONS_BY_MEDIA_TYPE = new Map([
  ["application/pdf", ["pdf"]],
  ["application/zip", ["zip"]],
  [`${OFFICE_PREFIX}.spreadsheetml.sheet`, ["xlsx"]],
  [`${OFFICE_PREFIX}.wordprocessingml.document`, ["docx"]],
  ["application/xml", ["xml"]],
  ["text/xml", ["xml"]],
  ["text/csv", ["csv"]],
  ["text/tab-separated-values", ["tsv"]],
  ["text/plain", ["txt"]],
  ["image/png", ["png"]],
  ["image/jpeg", ["jpg", "jpeg"]],
  ["image/gif", ["gif"]],
  ["image/webp", ["webp"]],
  ["image/tiff", ["tiff", "tif"]],
]);

export function renderFileResult(
  content: Exclude<UiToolContent, { type: "text" }>,
  extraPanels: TabPanelRenderers,
): HTMLElement {
  const { mimeType, blob } = content.type === "image" ? { ...content, blob: content.data } : content.resource;
  const bytes = decodeBase64(blob);
  const fileName = buildFileName(String(content._meta?.[FILE_NAME_META_KEY] ?? ""), mimeType);

  function renderPreview(): DomChild {
    if (content.type === "image") return h("img", { alt: "The result", src: `data:${mimeType};base64,${blob}` });
    if (!TEXT_MEDIA_TYPE_PATTERN.test(mimeType))
      return renderEmptyState("download", "No preview", h("p", {}, mimeType));
    const notice =
      bytes.length > MAX_PREVIEW_BYTES &&
      renderNotice("warning", "Partial: only the start is displayed. The download is complete.");
    return [notice, renderSnippet(new TextDecoder().decode(bytes.subarray(0, MAX_PREVIEW_BYTES)))];
  }

  // With its real media type, an HTML or SVG blob could be opened as a page of this origin.
  const downloadButton = renderButton([renderIcon("download"), "Download"], () =>
    downloadFile(fileName, bytes, "application/octet-stream"),
  );
  const badge = renderBadge("neutral", `${fileName}, ${bytes.length.toLocaleString("en")} bytes`);
  return renderTabs({ File: renderPreview, ...extraPanels }, [badge, downloadButton]);
}

/**
 * Makes the API's `name` safe to save. Its extension stays only if it is on an allowlist, and `mediaType` supplies one
 * otherwise, so that the API cannot make the browser save an executable or an HTML page.
 */
export function buildFileName(name: string, mediaType: string): string {
  const safeName =
    name
      .replace(/[\p{Cc}\p{Cf}/\\:*?"<>|]/gu, "_")
      .trim()
      .slice(-MAX_BASE_NAME_CHARS) || "file";
  const typeExtensions = EXTENSIONS_BY_MEDIA_TYPE.get(mediaType.replace(/;.*/, ""));
  const isGenericType = !typeExtensions || typeExtensions.includes("txt");
  const allowedExtensions = isGenericType ? [...EXTENSIONS_BY_MEDIA_TYPE.values()].flat() : typeExtensions;
  const hasAllowedExtension = allowedExtensions.some((extension) => safeName.toLowerCase().endsWith(`.${extension}`));
  return hasAllowedExtension ? safeName : `${safeName}.${typeExtensions?.[0] ?? "bin"}`;
}
