import type { Caller } from "../../core/caller.ts";
import { Cancellation } from "../../core/cancellation.ts";
import { CallError, getErrorMessage, SetupError } from "../../core/errors.ts";
import { stringifyLosslessJson } from "../../core/json/lossless.ts";
import type { SqlQueryResult } from "../../core/sql-result.ts";
import { quoteSqlIdentifier } from "../../core/text/sql-quote.ts";
import { escapeControlCharacters } from "../../core/text/words.ts";
import { MIB } from "../../core/units.ts";
import { callTool, type RequestContext } from "../../service/pipeline.ts";
import type { Profile } from "../../service/profiles/profile.ts";
import { openService, type Service } from "../../service/service.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import { getBlobStoreSettings } from "../../settings/sections/sql.ts";
import type { Settings } from "../../settings/settings.ts";
import { listStoredTables, type StoredTableSummary } from "../../sql/cache/list-tables.ts";
import { createSqlContext } from "../../sql/context.ts";
import { resolveTableArguments } from "../../sql/load/fetch-plan.ts";
import { SqlTableCatalog } from "../../sql/tables/table-catalog.ts";
import { loadViewDefinitions } from "../../sql/views.ts";
import { openBlobStore } from "../../storage/blobs/blob-store.ts";
import { escapeForTerminal, formatTable } from "../format.ts";
import { parseCliJsonArguments } from "../json-arguments.ts";
import { resolveProfileArgument } from "../select-profile.ts";
import { waitForShutdownSignal } from "../shutdown-signal.ts";
import { ANSI_CLEAR_LINE, createProgressPrinter } from "./sql.ts";

interface TablesCommandFlags extends SettingsFlags {
  profile?: string;
  json?: boolean;
  full?: boolean;
  arguments?: string;
}

const AGE_UNITS: [name: string, seconds: number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];

export async function runTablesListCommand(flags: TablesCommandFlags): Promise<void> {
  await runWithProfiles(await loadSettings(flags), flags, async (service, caller, profiles) => {
    const blobStore = await service.sqlResources.openBlobStore();
    const resources = { ...(await service.sqlResources.load()), blobStore };
    const tables: (StoredTableSummary & { profile?: string })[] = [];
    for (const profile of profiles) {
      const api = await profile.open();
      const sqlContext = createSqlContext(api, loadViewDefinitions(api.settings), resources);
      const summaries = await listStoredTables(sqlContext, profile.isDefault ? caller : profile.scopeCaller(caller));
      tables.push(...summaries.map((table) => ({ profile: profile.isDefault ? undefined : profile.name, ...table })));
    }
    const blobs = await blobStore.backend.list("").catch(throwStoreError);
    if (flags.json) return console.log(escapeForTerminal(stringifyLosslessJson(tables)));
    console.log(tables.length > 0 ? formatTableList(tables) : "No table is stored for this credential.");
    const totalBytes = blobs.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    console.log(`The store holds ${formatSize(totalBytes)} for all callers.`);
  });
}

/** Loads or revalidates `tableNames`, or else every top-level table that needs no argument. One failure stops no other. */
export async function runTablesSyncCommand(tableNames: string[], flags: TablesCommandFlags): Promise<void> {
  if (flags.arguments !== undefined && tableNames.length !== 1)
    throw new SetupError("invalidUsage", `--arguments needs exactly one table name, and got ${tableNames.length}.`);
  const args = flags.arguments === undefined ? undefined : parseCliJsonArguments(flags.arguments);
  const settings = await loadSettings(flags);
  if (settings.sql.store === "memory")
    throw new SetupError(
      "conflictingSettings",
      'sql.store is "memory", so no table outlives this command. Set it to "disk".',
    );
  for (const apiSettings of [settings, ...settings.profiles.map((profile) => profile.settings)])
    Object.assign(apiSettings, { sql: { ...apiSettings.sql, maxAgeSeconds: 0 }, loadsAllFields: true });
  // An API can have more tables than a caller may query in a minute.
  settings.limits.callsPerMinute = Math.max(settings.limits.callsPerMinute, 100_000);

  await runWithProfiles(settings, flags, async (service, caller, profiles) => {
    const cancellation = new Cancellation();
    void waitForShutdownSignal().then(() => cancellation.cancel());
    const reportProgress = process.stderr.isTTY ? createProgressPrinter() : undefined;
    const context: RequestContext = { transport: "cli", caller, cancellation, reportProgress, shouldAwaitLoads: true };
    const blobStore = await service.sqlResources.openBlobStore();
    const failedNames: string[] = [];

    async function syncTable(profile: Profile, tableName: string): Promise<string> {
      const query = {
        sql: `SELECT count(*) FROM ${quoteSqlIdentifier(tableName)}`,
        arguments: args,
        fresh: flags.full,
        ...(!profile.isDefault && { _profile: profile.name }),
      };
      const result = await callTool(service, context, { name: "sql.query", arguments: query }).finally(() => {
        if (reportProgress) process.stderr.write(ANSI_CLEAR_LINE);
      });
      const { rows, sources }: SqlQueryResult = JSON.parse(result.bytes.toString());
      const requestCount = sources.reduce((sum, { requests }) => sum + requests, 0);
      return `${formatCount(Number(rows[0]?.[0]), "row")}, ${formatCount(requestCount, "request")}`;
    }

    for (const profile of profiles) {
      const prefix = profile.isDefault ? "" : `${profile.name}.`;
      const reportFailure = (name: string, error: unknown): void => {
        cancellation.throwIfCancelled();
        failedNames.push(name);
        console.error(escapeControlCharacters(`vitrine: ${name}: ${getErrorMessage(error)}`));
      };
      const names =
        tableNames.length > 0
          ? selectProfileTables(tableNames, profile, profiles)
          : await listSyncableTables(profile, caller).catch((error: unknown) => reportFailure(profile.name, error));
      for (const name of names ?? [])
        await syncTable(profile, name).then(
          (summary) => console.log(escapeControlCharacters(`${prefix}${name}: ${summary}`)),
          (error: unknown) => reportFailure(prefix + name, error),
        );
    }
    await blobStore.flush();
    if (blobStore.lastError !== undefined) throwStoreError(blobStore.lastError);
    if (failedNames.length > 0)
      throw new CallError("tableFetchFailed", escapeControlCharacters(`Not synced: ${failedNames.join(", ")}.`));
  });
}

/** Deletes the tables and checkpoints of all callers. It needs neither the API nor a credential. */
export async function runTablesClearCommand(flags: TablesCommandFlags): Promise<void> {
  const { sql, store, limits } = await loadSettings(flags);
  // With `sql.store: memory`, the store may still hold the tables of an earlier run.
  const blobStore = await openBlobStore(getBlobStoreSettings({ ...sql, store: "disk" }, store, limits));
  try {
    console.log(`Deleted ${formatSize(await blobStore.deleteByPrefix("").catch(throwStoreError))} of stored tables.`);
  } finally {
    await blobStore.close();
  }
}

async function runWithProfiles(
  settings: Settings,
  flags: TablesCommandFlags,
  task: (service: Service, caller: Caller, profiles: Profile[]) => Promise<void>,
): Promise<void> {
  const selectedName = flags.profile === undefined ? undefined : resolveProfileArgument(settings, flags.profile)?.name;
  const service = await openService(settings);
  try {
    const profiles = service.profiles.all.filter(({ name }) => name === (selectedName ?? name));
    await task(service, await service.access.getLocalCaller(), profiles);
  } finally {
    await service.close();
  }
}

/** Returns the names in `profile` of `tableNames`. One that is qualified with another of `profiles` is omitted. */
function selectProfileTables(tableNames: string[], profile: Profile, profiles: Profile[]): string[] {
  return tableNames.flatMap((tableName) => {
    const owner = profiles.find(({ name }) => tableName.toLowerCase().startsWith(`${name.toLowerCase()}.`));
    if (!owner) return tableName;
    return owner === profile ? tableName.slice(`${owner.name}.`.length) : [];
  });
}

async function listSyncableTables(profile: Profile, caller: Caller): Promise<string[]> {
  return new SqlTableCatalog(await profile.open())
    .getAllowedSources(caller)
    .filter((source) => {
      const defaults = resolveTableArguments(source);
      return source.endpoint.inputs.every(({ name, required }) => !required || name in defaults);
    })
    .map(({ name }) => name);
}

function throwStoreError(error: unknown): never {
  throw new SetupError("cannotOpenStore", `The table store failed: ${getErrorMessage(error)}`, { cause: error });
}

function formatTableList(tables: (StoredTableSummary & { profile?: string })[]): string {
  const rows = tables.map(({ profile, table, rows, sizeBytes, fetchedAt, arguments: args, fields }) => [
    profile === undefined ? table : `${profile}.${table}`,
    rows.toLocaleString("en"),
    formatSize(sizeBytes),
    formatAge((Date.now() - Date.parse(fetchedAt)) / 1000),
    stringifyLosslessJson({ ...args, _fields: fields }).replace(/^\{\}$/, ""),
  ]);
  const isRightAligned = (index: number): boolean => index >= 1 && index <= 3;
  return formatTable(["Table", "Rows", "Size", "Age", "Arguments"], rows, { isRightAligned }).join("\n");
}

function formatSize(sizeBytes: number): string {
  return sizeBytes < MIB ? `${Math.ceil(sizeBytes / 1024)} KB` : `${(sizeBytes / MIB).toFixed(1)} MB`;
}

function formatAge(ageSeconds: number): string {
  const [unit, unitSeconds] = AGE_UNITS.find(([, seconds]) => ageSeconds >= seconds) ?? ["s", 1];
  return `${Math.max(0, Math.floor(ageSeconds / unitSeconds))} ${unit}`;
}

function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
