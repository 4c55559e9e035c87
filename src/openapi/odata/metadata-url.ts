const METADATA_PATH_PATTERN = /\/(\$|%24)metadata\/?$/i;

/** Whether `url` is the `$metadata` endpoint of a service, as opposed to a local file or another document. */
export function isODataMetadataUrl(url: URL): boolean {
  return url.protocol !== "file:" && METADATA_PATH_PATTERN.test(url.pathname);
}

/** Returns the service root, which is `url` without `/$metadata`, or `undefined` if `url` is not that endpoint. */
export function getODataServiceRoot(url: URL): string | undefined {
  return isODataMetadataUrl(url) ? url.origin + url.pathname.replace(METADATA_PATH_PATTERN, "") : undefined;
}
