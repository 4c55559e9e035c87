/** The words that indicate, in a path or a description, whether an operation writes or reads. */
import * as translated from "./translated-verbs.ts";

function parseWordSet(text: string): ReadonlySet<string> {
  return new Set(text.trim().split(/\s+/));
}

/** Verbs that indicate a side effect, and are rarely nouns. */
export const WRITE_VERBS: ReadonlySet<string> =
  parseWordSet(`accept acknowledge activate add append apply approve assign attach authenticate
  authorize authorise cancel confirm consume create deactivate decline delete deregister destroy detach disable disconnect
  dismiss duplicate enable enqueue enshrine erase exec execute expire finalize finalise flush generate impersonate initiate insert
  invalidate invoke kill launch login logoff logon logout mark migrate modify notify pause perform provision publish purge
  reactivate reboot rebuild recalculate reconcile redeem regenerate reindex reject remind remove rename renew reopen
  reprocess rerun resend reset restart restore resume resync retry revert revoke rotate save send set settle shutdown signin
  signout signup submit subscribe suspend terminate toggle trigger truncate unarchive unassign unblock undo uninstall unlink
  unlock unpublish unsubscribe update upload upsert verify void wipe withdraw ${translated.TRANSLATED_WRITE_VERBS}`);

/** Verbs that indicate a side effect, but are equally common as resource names. */
export const AMBIGUOUS_WRITE_VERBS: ReadonlySet<string> =
  parseWordSet(`abort archive block book capture charge claim clean cleanup clear clone
  close commit complete connect convert copy deploy disburse dispatch email import install invite issue lock merge move pay
  post print process push refresh refund register release reload reverse run share sign start stop switch sync synchronize
  transfer upgrade write ${translated.TRANSLATED_AMBIGUOUS_WRITE_VERBS}`);

/** Verbs that indicate a side effect only in a sentence. In a path they are adjectives or nouns: `/invoices/open`. */
export const DESCRIPTION_ONLY_WRITE_VERBS: ReadonlySet<string> = parseWordSet(
  "exchange open place put record reserve schedule",
);

export const READ_VERBS: ReadonlySet<string> =
  parseWordSet(`browse check compare count describe display download export fetch find
  get list look lookup preview query read retrieve return search show view ${translated.TRANSLATED_READ_VERBS}`);

/** Verbs that indicate a side effect as the first word of a sentence, with any object. */
export const SENTENCE_INITIAL_WRITE_VERBS: ReadonlySet<string> = parseWordSet(
  translated.TRANSLATED_SENTENCE_WRITE_VERBS,
);

/** Verbs that indicate a side effect as the last word of a short sentence. */
export const CLAUSE_FINAL_WRITE_VERBS: ReadonlySet<string> = parseWordSet(translated.CLAUSE_FINAL_WRITE_VERBS);

/** Nouns that turn a preceding verb into part of a resource name: `cancel-reasons`, "Update history". */
export const RECORD_NOUNS: ReadonlySet<string> =
  parseWordSet(`activity analytics attempts checklist count date dates details errors events history
  info jobs limits list liste log logs methods metrics options policies policy preview progress queue reason reasons requests results
  rules runs schedules settings state stats status statuses summary templates types view`);
