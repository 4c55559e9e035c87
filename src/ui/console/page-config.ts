/** The configuration that the server embeds in the page. The page needs no authentication, so this has no secrets. */
export interface PageConfig {
  version: string;
  publicUrl: string | null;
  forwardHeaders: string[];
  hasModel: boolean;
  isOAuthEnabled: boolean;
}

/** The response of `GET /api/session`. */
export interface ConsoleUser {
  /** Absent unless `identity` or a JWT names the user. */
  subject?: string;
  organization?: string;
  roles: string[];
  /** A hash that is equal for two sessions of one user with the same roles and tenant. */
  accessKey: string;
}

/** An item of `grants` in the response of `GET /api/grants`. The times are `Date.now()` values. */
export interface ConsoleGrant {
  id: string;
  clientName: string;
  createdAt?: number;
  lastUsedAt?: number;
  expiresAt?: number;
  /** True for the grant of the request's own token. */
  isCurrent: boolean;
}

/** An item of `tables` in the response of `GET /api/tables`. */
export interface ConsoleStoredTable {
  profile?: string;
  table: string;
  /** The filters with which the table was loaded. */
  arguments: Record<string, unknown>;
  rows: number;
  fetchedAt: string;
}

/** The bundles that `npm run build` writes, relative to the package root. The server inlines them in the page. */
export const CONSOLE_SCRIPT_PATH = "dist/console/page.js";
export const CONSOLE_STYLE_PATH = "dist/console/page.css";
