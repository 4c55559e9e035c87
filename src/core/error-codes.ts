/** Every error code. Code and tests branch on these, never on message text. They are internal, and not sent to clients. */

/**
 * The codes of `CallError`, grouped by kind. A transport chooses its error format by the kind.
 * The kinds are stored in the audit log as `outcome`, so their names must not change.
 */
const CODES_BY_KIND = {
  /** No tool has the requested name. */
  unknownTool: ["unknownTool"],
  /** An argument is invalid or unknown. */
  argument: [
    "argumentTooLong",
    "conflictingArguments",
    "dotSegmentInPath",
    "fieldsOnNonJsonResponse",
    "invalidArgument",
    "invalidChatRequest",
    "invalidConsentInput",
    "invalidCursor",
    "invalidResourceLink",
    "operationNotExposed",
    "paginationArgumentInQuery",
    "profileRequired",
    "unknownArgument",
    "unknownField",
    "unknownGrant",
    "unknownProfile",
    "unusedTableArguments",
  ],
  /** The tool ran and has no result, as with a rejected query. */
  failed: [
    "ambiguousDate",
    "ambiguousIriJoin",
    "ambiguousNumericText",
    "ambiguousReportRow",
    "ambiguousTableLayout",
    "ambiguousTableName",
    "chatUnavailable",
    "columnNotLoaded",
    "columnTypeMismatch",
    "dailyQuotaExceeded",
    "divisionByZero",
    "emptyMarkerCompared",
    "defaultFilterNotBypassed",
    "documentTableRequired",
    "exportInterrupted",
    "exportTooLarge",
    "fanOut",
    "fileBeingWritten",
    "fileTooLarge",
    "functionNotAllowed",
    "implicitRounding",
    "incompleteTable",
    "invalidFunctionArgument",
    "invalidViewCall",
    "viewMissingInProfile",
    "columnMissingInProfile",
    "iriComparedWithId",
    "maskedColumn",
    "missingTableArguments",
    "mixedCurrencies",
    "mixedOffsets",
    "outputNotWritten",
    "periodComparedWithDate",
    "queryFailed",
    "queryNotVerifiable",
    "quotientOverflow",
    "reservedName",
    "resultTooLarge",
    "resultTruncated",
    "timestampComparedWithDate",
    "unknownEnumValue",
    "sheetLimitExceeded",
    "sqlOutOfMemory",
    "sqlSyntaxError",
    "sqlTimeout",
    "sqlUnavailable",
    "statementNotAllowed",
    "tablesLoading",
    "tooManyColumns",
    "unfilteredRowsRequired",
    "unknownColumn",
    "unknownTable",
    "unreadableFile",
    "viewNotExact",
    "viewOmitted",
  ],
  /** The upstream API failed, was unreachable, or sent an unusable response. */
  api: [
    "certificateChanged",
    "certificateUntrusted",
    "chatTimeout",
    "credentialCheckFailed",
    "downloadFailed",
    "htmlResponse",
    "identityUnavailable",
    "issuerUnavailable",
    "loginFailed",
    "malformedResponse",
    "modelFailed",
    "profileUnavailable",
    "redirectRejected",
    "responseTooLarge",
    "rowsNotFound",
    "storedCredentialRejected",
    "tableFetchFailed",
    "tokenFormUnverified",
    "tokenRefreshTimeout",
    "upstreamError",
    "upstreamTimeout",
    "upstreamUnreachable",
  ],
  /** The credential is missing or was rejected. The client should sign in again. */
  signIn: [
    "apiKeysDisabled",
    "grantEnded",
    "invalidToken",
    "missingCredential",
    "tokenInWrongHeader",
    "unsupportedAuthScheme",
    "upstreamRejectedCaller",
  ],
  /** The caller is not authorized. */
  denied: [
    "consentDeclined",
    "consoleTokenRequired",
    "expansionDenied",
    "fileNotAllowed",
    "exportLinkEnded",
    "inactiveAgent",
    "invalidConsentForm",
    "missingScope",
    "pinNotConfirmed",
    "profileNotAllowed",
    "tenantMismatch",
    "tokenReused",
    "toolNotAllowed",
    "unknownAgent",
  ],
  /** A rate, quota or capacity limit was reached. */
  limit: [
    "chatBusy",
    "chatToolLimitExceeded",
    "exportLimitReached",
    "memoryLimitExceeded",
    "rateLimited",
    "requestLimitExceeded",
    "serverOverloaded",
    "signInRateLimited",
    "sqlBusy",
    "storeUnavailable",
    "tooManyUnverifiedTokens",
    "upstreamThrottled",
  ],
  /** The caller cancelled the call. */
  cancelled: ["cancelled"],
  /** Vitrine itself failed. */
  internal: ["auditLogUnwritable", "bodyAlreadyRead", "internalError", "publicUrlRequired"],
} as const;

export type ErrorKind = keyof typeof CODES_BY_KIND;
export type CallErrorCode = (typeof CODES_BY_KIND)[ErrorKind][number];

export const KIND_BY_CODE = Object.fromEntries(
  Object.entries(CODES_BY_KIND).flatMap(([kind, codes]) => codes.map((code) => [code, kind])),
) as Record<CallErrorCode, ErrorKind>;

/** The codes of `SetupError`. */
export type SetupErrorCode =
  | "cannotListen"
  | "cannotOpenStore"
  | "chatNotConfigured"
  | "conflictingSettings"
  | "exposedSecret"
  | "insecureTransport"
  | "invalidPreset"
  | "invalidProfile"
  | "invalidSetting"
  | "invalidSpec"
  | "invalidUsage"
  | "invalidEncoding"
  | "invalidView"
  | "invalidYaml"
  | "missingSetting"
  | "missingUpstreamUrl"
  | "referenceOutsideSpec"
  | "settingsSchemaViolation"
  | "specTooLarge"
  | "unmatchedSetting"
  | "unreadableFile"
  | "unreadableSpec"
  | "unsupportedStoredFormat"
  | "unwritableFile";
