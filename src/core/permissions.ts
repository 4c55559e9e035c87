import type { Caller } from "./caller.ts";
import type { CallErrorCode } from "./error-codes.ts";
import { CallError } from "./errors.ts";

/** A denial that a token with `scope` would avoid. Over HTTP it is a 403 with a `WWW-Authenticate` challenge. */
export class InsufficientScopeError extends CallError {
  constructor(
    message: string,
    readonly scope: string,
  ) {
    super("missingScope", message, { status: 403 });
  }
}

/** A denial of an identified caller. It carries `caller`, so that the audit entry can name them. */
export class CallerDeniedError extends CallError {
  constructor(
    code: CallErrorCode,
    message: string,
    readonly caller: Caller,
  ) {
    super(code, message, { status: 403 });
  }
}

export function isToolAllowed(caller: Caller, toolName: string): boolean {
  return caller.permissions.every((permission) => permission.allowsTool(toolName));
}

/** Throws unless `caller` may call `toolName`. The error names a scope if only that scope is missing. */
export function assertToolAllowed(caller: Caller, toolName: string): void {
  if (isToolAllowed(caller, toolName)) return;
  const denyingPermissions = caller.permissions.filter((permission) => !permission.allowsTool(toolName));
  const message = `${toolName} is not allowed for ${denyingPermissions[0]?.subjectLabel} (403).`;
  const scope = denyingPermissions.length === 1 ? denyingPermissions[0]?.findRequiredScope?.(toolName) : undefined;
  if (scope) throw new InsufficientScopeError(`${message} It needs the scope "${scope}".`, scope);
  throw new CallError("toolNotAllowed", `${message} tools/list shows the allowed tools.`, { status: 403 });
}
