/** The guards that the `allow` argument can disable for one query. Each name is also the code of the guard's error. */
export const SQL_GUARD_NAMES = ["fanOut", "mixedCurrencies"] as const;

export type SqlGuardName = (typeof SQL_GUARD_NAMES)[number];

/** Starts the code that stands for the currency of a document that a filter has omitted from its table. */
export const UNLOADED_CURRENCY_PREFIX = "that of the unread ";
