/** The `_meta` keys and the extension that the server shares with its console and its App. */
export const APP_EXTENSION_NAME = "io.modelcontextprotocol/ui";
export const APP_MEDIA_TYPE = "text/html;profile=mcp-app";

/** On the text of a rejected query: a complete query that passes the guard. */
export const CORRECTED_SQL_META_KEY = "vitrine/correctedSql";
/** On a `tools/call`: see `CallContext.savesFiles`. */
export const SAVES_FILES_META_KEY = "vitrine/savesFiles";
/** On a file that such a call returns: its name. */
export const FILE_NAME_META_KEY = "vitrine/fileName";

export const APP_URI_PREFIX = "ui://vitrine/query-";
/** The App's complete document, relative to the package root. */
export const APP_DOCUMENT_PATH = "dist/app/query.html";
