import { type GrantFilter, type GrantRegistry, hasMetadata } from "../../access/oauth/grants.ts";
import { CallError, SetupError } from "../../core/errors.ts";
import { truncateText } from "../../core/text/words.ts";
import { openService } from "../../service/service.ts";
import { loadSettings, type SettingsFlags } from "../../settings/load.ts";
import type { GrantInfo, GrantListing } from "../../storage/grant-records.ts";
import { formatTable } from "../format.ts";
import { buildDemoSettings } from "./demo.ts";

interface GrantsCommandFlags extends SettingsFlags, GrantFilter {
  json?: boolean;
  demo?: boolean;
}

/** The number of an id's leading digits that a table shows. `revoke` accepts this many or more. */
const SHORT_ID_LENGTH = 12;
const MAX_CLIENT_NAME_LENGTH = 40;

export async function runGrantsListCommand(flags: GrantsCommandFlags): Promise<void> {
  const filter = parseGrantFilter(flags);
  const listing = await runWithGrantRegistry(flags, (registry) => registry.list(filter));
  const isFiltered = Object.values(filter).some(Boolean);
  const grants = isFiltered ? listing.grants.filter(hasMetadata) : listing.grants;
  if (flags.json) console.log(JSON.stringify(grants.map(toGrantJson)));
  else console.log(grants.length > 0 ? formatGrantTable(grants) : "No grant matches.");
  const unknownCount = listing.grants.filter((grant) => !hasMetadata(grant)).length;
  if (unknownCount > 0) {
    const hint = isFiltered ? "List them without a filter." : "revoke --subject and --client still apply to them.";
    console.error(
      `vitrine: the subject and client of ${formatGrantCount(unknownCount)} from 0.2.0 are encrypted until their next use. ${hint}`,
    );
  }
  warnAboutForeignGrants(listing);
}

export async function runGrantsRevokeCommand(id: string | undefined, flags: GrantsCommandFlags): Promise<void> {
  const filter = parseGrantFilter(flags);
  if ((id !== undefined) === Object.values(filter).some(Boolean))
    throw new SetupError("invalidUsage", "Give either a grant's id, or --subject or --client.");
  await runWithGrantRegistry(flags, async (registry) => {
    const listing = await registry.list(filter);
    warnAboutForeignGrants(listing);
    if (id !== undefined) {
      const grant = findGrantById(listing.grants, id);
      await registry.revoke(grant, "operator");
      return printRevokedGrants([grant]);
    }
    if (filter.subject !== undefined) assertOneOrganization(listing.grants.filter(hasMetadata), filter.subject);
    if (listing.grants.length === 0)
      throw new CallError(
        "unknownGrant",
        `No active grant matches ${JSON.stringify(filter)}. Run "vitrine grants list".`,
      );
    const { revokedGrants, deferredCount } = await registry.revokeMatching(filter);
    printRevokedGrants(revokedGrants);
    if (deferredCount > 0)
      console.log(`Of ${formatGrantCount(deferredCount)} unused since 0.2.0, any that match are rejected from now on.`);
  });
}

/** Rejects an empty value, which an unset shell variable would otherwise turn into a wider selection. */
function parseGrantFilter({ subject, organization, client }: GrantFilter): GrantFilter {
  const filter = { subject, organization, client };
  for (const [name, value] of Object.entries(filter))
    if (value === "") throw new SetupError("invalidUsage", `--${name} is empty. Give a value, or omit the option.`);
  if (organization !== undefined && subject === undefined)
    throw new SetupError("invalidUsage", `--organization "${organization}" needs --subject.`);
  return filter;
}

/** Runs `task` on a whole service, so that the revocation listeners that the server has also run in this process. */
async function runWithGrantRegistry<Result>(
  flags: GrantsCommandFlags,
  task: (registry: GrantRegistry) => Promise<Result>,
): Promise<Result> {
  // No request is sent to the API, and the grants of the demo do not depend on its URL.
  const settings = flags.demo
    ? await buildDemoSettings({ oauth: true }, { api: { url: "http://127.0.0.1" } })
    : await loadSettings(flags);
  if (settings.auth.mode !== "oauth") {
    const message = `auth.mode is "${settings.auth.mode}", and only "oauth" has grants. Give the server's settings with --config, or use --demo.`;
    throw new SetupError("invalidUsage", message);
  }
  const service = await openService(settings);
  try {
    return await task(service.access.grants as GrantRegistry);
  } finally {
    await service.close();
  }
}

function findGrantById(grants: GrantInfo[], idPrefix: string): GrantInfo {
  const [grant, secondGrant] = grants.filter(({ id }) => id.startsWith(idPrefix.toLowerCase()));
  if (idPrefix.length < SHORT_ID_LENGTH || secondGrant) {
    const message = `The id "${idPrefix}" is too short. Give at least ${SHORT_ID_LENGTH} digits, or all that "vitrine grants list --json" prints.`;
    throw new SetupError("invalidUsage", message);
  }
  if (grant) return grant;
  throw new CallError("unknownGrant", `No active grant has the id "${idPrefix}". Run "vitrine grants list".`);
}

/** Throws if `grants` belong to several organizations, in which one `subject` may be different people. */
function assertOneOrganization(grants: GrantInfo[], subject: string): void {
  const organizations = [...new Set(grants.map(({ organization }) => organization ?? "(none)"))];
  if (organizations.length <= 1) return;
  const message = `--subject "${subject}" exists in several organizations: ${organizations.join(", ")}. Add --organization, or revoke by id.`;
  throw new SetupError("invalidUsage", message);
}

function warnAboutForeignGrants({ foreignCount }: GrantListing): void {
  if (foreignCount > 0)
    console.error(`vitrine: skipped ${formatGrantCount(foreignCount)} of another upstream.url or auth.secret.`);
}

function printRevokedGrants(grants: GrantInfo[]): void {
  if (grants.length > 0) console.log(formatGrantTable(grants));
  console.log(`Revoked ${formatGrantCount(grants.length)}.`);
}

function toGrantJson({ id, subject, organization, clientId, clientName, ...times }: GrantInfo): object {
  const [createdAt, lastUsedAt, expiresAt] = [times.createdAt, times.lastUsedAt, times.expiresAt].map(formatIsoTime);
  return { id, subject, organization, clientId, clientName, createdAt, lastUsedAt, expiresAt };
}

function formatGrantTable(grants: GrantInfo[]): string {
  const header = ["ID", "Subject", "Organization", "Client", "Created", "Last used", "Expires", "Client ID"];
  const rows = grants.map((grant) =>
    [
      grant.id.slice(0, SHORT_ID_LENGTH),
      grant.subject ?? "(unknown)",
      grant.organization,
      grant.clientName && truncateText(grant.clientName, MAX_CLIENT_NAME_LENGTH),
      ...[grant.createdAt, grant.lastUsedAt, grant.expiresAt].map((time) =>
        formatIsoTime(time)?.replace(/:[\d.]+Z/, "Z"),
      ),
      grant.clientId,
    ].map((cell) => cell || "-"),
  );
  return formatTable(header, rows, { isRightAligned: () => false }).join("\n");
}

function formatIsoTime(epochMs: number | undefined): string | undefined {
  return epochMs === undefined ? undefined : new Date(epochMs).toISOString();
}

function formatGrantCount(count: number): string {
  return `${count} ${count === 1 ? "grant" : "grants"}`;
}
