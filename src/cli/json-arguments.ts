import { getErrorMessage, SetupError } from "../core/errors.ts";
import { isObject, type JsonObject, parseLosslessJson } from "../core/json/lossless.ts";

/** Parses `json` from the command line as an object, without rounding numbers. Throws a usage error otherwise. */
export function parseCliJsonArguments(json: string): JsonObject {
  try {
    const args = parseLosslessJson(Buffer.from(json));
    if (isObject(args)) return args;
    throw new Error("the value is valid JSON, but not an object");
  } catch (error) {
    throw new SetupError(
      "invalidUsage",
      `The arguments must be a JSON object, such as '{"id": 7}': ${getErrorMessage(error)}.`,
    );
  }
}
