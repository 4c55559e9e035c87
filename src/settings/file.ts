/**
 * The types of the settings file. `npm run sync` generates public/settings.schema.json and docs/settings.md from these
 * types and those in sections/, so their names and keys are public, and their doc comments are written for operators.
 */

import type { Count, Milliseconds } from "../core/units.ts";
import type { AccessLimits, AccessSettingsFile } from "./sections/access.ts";
import type { ChatSettings } from "./sections/chat.ts";
import type { PagingSettings } from "./sections/pagination.ts";
import type { CellTableSettings, ColumnSettings, SqlLimits, SqlSettingsFile } from "./sections/sql.ts";
import type { SyncSettings } from "./sections/sync.ts";
import type { UpstreamFile } from "./sections/upstream.ts";

/** Vitrine's settings. Every key is optional. */
export interface SettingsFile extends AccessSettingsFile {
  /** The path or URL of this file's JSON Schema, for completion in an editor. */
  $schema?: string;
  /** The path or URL of the API's OpenAPI description. The default is the built-in finance spec. */
  spec?: string;
  /**
   * The corrections and views for one vendor's API: `xero`, `stripe`, `business-one`, `business-central`, `none`, or the path of a preset file. `auto` recognizes the spec.
   * @minLength 1
   */
  preset?: string;
  /** The API's URL, credential and connection options. */
  upstream?: UpstreamFile;
  /** The HTTP server's address, and the web origins that may call it. */
  server?: Partial<ServerSettings>;
  /** Which tools are exposed, and how they are named and listed. In a pattern, `*` matches any text. */
  tools?: Partial<ToolSettings>;
  /** Overrides of what Vitrine infers from the spec, keyed by namespace or tool name. */
  namespaces?: Record<string, NamespaceSettings>;
  /** How SQL tables are loaded, stored and refreshed. */
  sql?: SqlSettingsFile;
  /** Paths of SQL files that define views. */
  views?: string[];
  /** The IANA time zone in which Unix and UTC timestamps are converted to dates. */
  timeZone?: string;
  /** Enables `resources/read` for URIs that start with one of these prefixes. */
  allowPrefixes?: string[];
  /** How API failures and rejected calls are reported: as JSON-RPC errors (`protocol`) or as `isError` results (`result`). */
  errors?: "protocol" | "result";
  /** Rate, size, time and memory limits. */
  limits?: Partial<LimitSettings>;
  chat?: ChatSettings;
  /** The export of OpenTelemetry traces. */
  telemetry?: TelemetrySettings;
  /** Several APIs or companies, keyed by profile name. A profile inherits the top-level keys that it does not set. */
  profiles?: Record<string, ProfileFile>;
  /** The minimum level of the messages logged to standard error. `debug` logs every call. */
  logLevel?: "debug" | "info" | "warn" | "error" | "silent";
}

export interface ProfileFile {
  /** Text that describes the profile to a model, such as the company's full name. */
  description?: string;
  /** The verified roles that may use the profile over HTTP. Without any, only local callers may use it. */
  roles?: string[];
  /** Replaces the top-level `spec`. */
  spec?: string;
  /**
   * Replaces the top-level `preset`.
   * @minLength 1
   */
  preset?: string;
  /** Overrides keys of the top-level `upstream`. The top-level `auth` and `headers` are inherited only on the same origin. */
  upstream?: UpstreamFile;
  /** Overrides keys of the top-level `tools`, except `names` and `discovery`. `exclude` and `mask` add to the top-level lists. */
  tools?: Partial<ToolSelection>;
  /** Adds to the top-level `namespaces`, and replaces entries with the same name. */
  namespaces?: Record<string, NamespaceSettings>;
  /** Overrides keys of the top-level `sql`. */
  sql?: Pick<SqlSettingsFile, "instructions">;
  /** Replaces the top-level `views`. */
  views?: string[];
  /** Replaces the top-level `timeZone`. */
  timeZone?: string;
}

export interface TelemetrySettings {
  /** The base URL of an OTLP/HTTP collector, such as `http://127.0.0.1:4318`. The default is `OTEL_EXPORTER_OTLP_ENDPOINT`. Without either, tracing is off. */
  otlpEndpoint?: string;
}

export interface ServerSettings {
  /** The address to listen on. To accept requests for a host name that is not loopback, also set `publicUrl`. */
  host: string;
  /**
   * The port to listen on. 0 selects any free port.
   * @asType integer
   * @minimum 0
   * @maximum 65535
   */
  port: number;
  /** The URL at which clients reach the server, when that is not a loopback address. */
  publicUrl: string | null;
  /** Origins of web pages that may call the server, such as `https://app.example.com`. */
  allowedOrigins: string[];
  /** The bearer token that `/metrics` requires. Without it, `/metrics` accepts only direct loopback requests. */
  metricsToken: string | null;
}

export interface ToolSettings extends ToolSelection {
  /** The style of tool names: `invoices.list` or `invoices_list`. `auto` uses underscores for the clients that are known to reject dots. Calls are accepted in both styles. */
  names: "auto" | "dotted" | "underscore";
  /** With `search`, `vitrine.search` and `vitrine.call` are listed instead of the API's tools. Use it for a very long tool list. */
  discovery: "list" | "search";
}

export interface ToolSelection {
  /** Only tools that match one of these patterns are exposed. */
  include: string[];
  /** Tools that match one of these patterns are not exposed, even if `include` matches them. `sql.*` disables SQL. */
  exclude: string[];
  /** Paths of withheld GET operations to expose anyway. List only operations that you know are safe. */
  allow: string[];
  /** Additional field names to mask in results. */
  mask: string[];
  /** Field names to leave unmasked although they look like secrets. */
  unmask: string[];
}

export interface NamespaceSettings {
  /**
   * Renames the namespace.
   * @pattern ^[A-Za-z][A-Za-z0-9]{0,31}$
   */
  name?: string;
  /**
   * What the table contains, and what a model would get wrong about it. `sql.schema` shows it instead of the spec's description, and lists the table first.
   * @maxLength 1000
   */
  description?: string;
  /** Default values of arguments. A value in a call overrides its default. */
  defaults?: Record<string, unknown>;
  paging?: PagingSettings;
  /** How a stored table is refreshed with only the rows that changed. With `false`, it is always read in full. */
  sync?: SyncSettings | false;
  /** How a CSV response becomes a SQL table. By default, the cells must show it. */
  csv?: CellTableSettings;
  /** Overrides for SQL columns, keyed by column name. A child table's column is dotted, such as `lines.discount`. */
  columns?: Record<string, ColumnSettings>;
}

export interface LimitSettings extends AccessLimits, SqlLimits {
  /**
   * The maximum length of one result, in characters. The default counts UTF-8 bytes, so that a result fits the limits of Gemini CLI and Codex in any script.
   * @asType integer
   * @minimum 200
   */
  resultChars: number;
  /** The maximum size of an image or other file in one result, in MB. */
  fileMb: Count;
  /** The maximum number of API requests that one call may make. Unless it is set, the tables of a query may take 110,000. */
  requestsPerCall: Count;
  /** The maximum time that one call may spend fetching from the API, in milliseconds. Unless it is set, the tables of a query may load for a day. */
  loadTimeoutMs: Milliseconds;
  /** The maximum total size of the API responses buffered at once for all callers, in MB. */
  inFlightMb: Count;
}
