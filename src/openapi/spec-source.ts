import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { getErrorMessage, SetupError } from "../core/errors.ts";
import { MIB } from "../core/units.ts";

/** These limits apply to all files of a spec together. */
const MAX_SPEC_BYTES = 64 * MIB;
const MAX_SPEC_FILES = 5000;
const SPEC_FETCH_TIMEOUT_MS = 120_000;

/** Downloads a public document, and returns its URL after redirects. It sends no credential and stays on the origin. */
export type DocumentDownloader = (url: URL, maxBytes: number) => Promise<{ url: URL; body: Buffer }>;

/**
 * Reads the files of a spec. It rejects any file outside the directory, or the origin, of the root file.
 * The lowercase error messages are clauses, which the caller appends to the name of the file or reference.
 */
export class SpecSource {
  #remainingBytes = MAX_SPEC_BYTES;
  #remainingFileCount = MAX_SPEC_FILES;
  readonly #deadline = Date.now() + SPEC_FETCH_TIMEOUT_MS;

  private constructor(
    /** The URL of the root file. It is updated if the download is redirected. */
    public rootUrl: URL,
    readonly download: DocumentDownloader,
  ) {}

  /** Creates the source for `location`: an HTTP(S) URL, a `file:` URL or a file path. */
  static async open(location: string, download: DocumentDownloader): Promise<SpecSource> {
    if (/^https?:\/\//i.test(location)) {
      // The message omits `location`, which may contain a credential.
      if (!URL.canParse(location)) throw new SetupError("unreadableSpec", "The spec setting is not a valid URL.");
      return new SpecSource(new URL(location), download);
    }
    const path = await realpath(location.startsWith("file://") ? fileURLToPath(location) : location).catch(
      (error: unknown) => {
        throw new SetupError("unreadableSpec", `Cannot read the spec: ${getErrorMessage(error)}`, { cause: error });
      },
    );
    return new SpecSource(pathToFileURL(path), download);
  }

  async read(url: URL): Promise<Buffer> {
    if (--this.#remainingFileCount < 0) {
      throw new SetupError("specTooLarge", `a spec may have at most ${MAX_SPEC_FILES} files`);
    }
    const bytes = await (this.rootUrl.protocol === "file:" ? this.#readFile(url) : this.#fetchUrl(url));
    this.#remainingBytes -= bytes.length;
    return bytes;
  }

  async #readFile(url: URL): Promise<Buffer> {
    const rootDirectory = join(dirname(fileURLToPath(this.rootUrl)), sep);
    // The path is checked before any file system access, and again after symbolic links are resolved.
    const isInsideRoot = url.protocol === "file:" && !url.host && fileURLToPath(url).startsWith(rootDirectory);
    const path = isInsideRoot ? await realpath(url) : undefined;
    if (!path?.startsWith(rootDirectory)) {
      throw new SetupError("referenceOutsideSpec", "it is outside the spec's directory");
    }
    const stats = await stat(path);
    if (!stats.isFile()) throw new SetupError("unreadableSpec", "it is not a file");
    if (stats.size > this.#remainingBytes) {
      throw new SetupError("specTooLarge", `a spec may be at most ${MAX_SPEC_BYTES / MIB} MiB`);
    }
    return readFile(path);
  }

  async #fetchUrl(url: URL): Promise<Buffer> {
    if (url.origin !== this.rootUrl.origin) {
      throw new SetupError("referenceOutsideSpec", "it is outside the spec's origin");
    }
    if (Date.now() > this.#deadline) {
      throw new SetupError(
        "unreadableSpec",
        `downloading the spec's files exceeded the timeout of ${SPEC_FETCH_TIMEOUT_MS / 1000} s`,
      );
    }
    const response = await this.download(url, this.#remainingBytes);
    if (url === this.rootUrl) this.rootUrl = response.url;
    return response.body;
  }
}

/** Formats `url` for a message. The query is omitted, because it may contain an API key. */
export function formatSpecLocation(url: URL): string {
  return url.protocol === "file:" ? fileURLToPath(url) : url.origin + url.pathname;
}
