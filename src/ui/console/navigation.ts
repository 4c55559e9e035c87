/** Keeps a view's state in the browser's history: arguments in the fragment, and results in memory. */
import { stringifyLosslessJson } from "../../core/json/stringify.ts";
import { isUiJsonObject, parseUiJson, type UiJsonObject } from "../components/json.ts";

const MAX_CACHED_ENTRIES = 10;
/** The key in `sessionStorage` of the number of sign-outs in this tab. */
const SIGN_OUT_COUNT_KEY = "vitrine.signOutCount";

/** The `history.state` of an entry. */
interface HistoryEntryState {
  /** The tab's number of sign-outs when the entry was first shown. */
  signOutCount: number;
  entryId?: number;
}

let signOutCount = 0;
try {
  signOutCount = Number(sessionStorage.getItem(SIGN_OUT_COUNT_KEY));
} catch {
  // Without storage, the count lasts until the page is left.
}

export const BROKEN_LINK_MESSAGE =
  "The arguments in this link are not a JSON object, so nothing was run. The link may be cut off: copy it again.";

export function encodeHashArguments(args: UiJsonObject): string {
  // Programs that detect links in text drop these characters from the end, or stop at them.
  return encodeURIComponent(stringifyLosslessJson(args)).replace(
    /['()*!]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  );
}

/** Returns `undefined` unless `encodedArgs` is a percent-encoded JSON object. */
export function decodeHashArguments(encodedArgs: string): UiJsonObject | undefined {
  try {
    const args = parseUiJson(decodeURIComponent(encodedArgs));
    return isUiJsonObject(args) ? args : undefined;
  } catch {
    return undefined;
  }
}

/** Sets the fragment to `hash`, in a new history entry or in the current one. */
export function writeHistoryEntry(method: "pushState" | "replaceState", hash: string, entryId?: number): void {
  history[method]({ signOutCount, entryId } satisfies HistoryEntryState, "", hash || undefined);
}

/**
 * Removes the arguments from the current entry's fragment if the entry precedes a sign-out, so that Back does not show
 * the previous user's query. An entry without state is a link that was just opened, and keeps its arguments.
 */
export function redactExpiredHistoryEntry(): void {
  const entrySignOutCount = (history.state as HistoryEntryState | null)?.signOutCount;
  if (entrySignOutCount === signOutCount) return;
  writeHistoryEntry(
    "replaceState",
    entrySignOutCount === undefined ? location.hash : location.hash.replace(/\/.*/, ""),
  );
}

/** Expires every history entry of this tab, and redacts the current one. */
export function expireHistoryEntries(): void {
  signOutCount++;
  redactExpiredHistoryEntry();
  try {
    sessionStorage.setItem(SIGN_OUT_COUNT_KEY, String(signOutCount));
  } catch {
    // After a reload, entries from before the first sign-out are then shown again.
  }
}

/** Values by history entry. The entry itself holds only a random id, so a reload or a new session finds nothing. */
export interface HistoryEntryCache<Value> {
  /** Returns the value of the current entry. */
  get(): Value | undefined;
  /** Returns a function that sets the value of the entry that is current now. */
  createSetter(): (value: Value) => void;
}

export function createHistoryEntryCache<Value>(): HistoryEntryCache<Value> {
  const valuesByEntryId = new Map<number, Value>();
  return {
    get: () => valuesByEntryId.get(history.state?.entryId),
    createSetter() {
      const entryId = Math.random();
      valuesByEntryId.delete(history.state?.entryId);
      writeHistoryEntry("replaceState", location.hash, entryId);
      return (value) => {
        valuesByEntryId.set(entryId, value);
        for (const oldId of [...valuesByEntryId.keys()].slice(0, -MAX_CACHED_ENTRIES)) valuesByEntryId.delete(oldId);
      };
    },
  };
}
