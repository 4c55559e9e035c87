import { truncateText } from "../../core/text/words.ts";
import type { Operation, WithheldOperation } from "../../openapi/model.ts";
import { getODataInfo } from "../../openapi/odata/model.ts";
import { parsePathSegments } from "../path-segments.ts";
import { findCredentialNoun, findCredentialSegment } from "./credentials.ts";
import { tokenizeFirstSentence } from "./phrases.ts";
import { findSideEffect, tokenizeOperation } from "./side-effects.ts";

type WithheldReason = Pick<WithheldOperation, "reason" | "isHeuristic">;

/** Returns why `operation` is withheld unless `tools.allow` lists it, or `undefined` if it is safe to expose. */
export function getWithheldReason(operation: Operation): WithheldReason | undefined {
  if (operation.extensions["x-mcp"] === false) return { reason: "The spec marks it with x-mcp: false." };
  if (operation.alternateServerUrl) {
    const serverUrl = truncateText(operation.alternateServerUrl, 100);
    return { reason: `It is on another server, ${serverUrl}, and Vitrine sends requests only to upstream.url.` };
  }
  const tokenizedOperation = tokenizeOperation(operation);
  const { segments, summaryWords, descriptionWords } = tokenizedOperation;
  const credentialSegment = findCredentialSegment(segments);
  if (credentialSegment)
    return createCredentialReason(`its path contains "${truncateText(credentialSegment.text, 60)}"`);
  const credentialNoun = findCredentialNoun(operation.summary ? summaryWords : descriptionWords);
  if (credentialNoun) return createCredentialReason(`the spec says that it returns "${credentialNoun}"`);

  // Reading an entity set that `$metadata` declares has no side effect, whatever its name is.
  if (getODataInfo(operation)?.responseKind && "x-odata-key" in operation.extensions) return undefined;
  const sideEffect = findSideEffect(tokenizedOperation);
  return sideEffect && { reason: `It may have side effects: ${sideEffect.evidence}.`, isHeuristic: true };
}

function createCredentialReason(evidence: string): WithheldReason {
  return { reason: `It may return credentials: ${evidence}.`, isHeuristic: true };
}

/**
 * Returns the path segment that names the confidential records of `operation`: credentials, or records marked with
 * `x-mcp: false`. Returns `undefined` otherwise, for example if the operation is withheld only for a side effect.
 */
export function findConfidentialResourceName(operation: Operation): string | undefined {
  const segments = parsePathSegments(operation.path);
  const credentialSegment = findCredentialSegment(segments);
  if (credentialSegment) return credentialSegment.text;
  const sentenceWords = tokenizeFirstSentence(operation.summary || operation.description);
  const isConfidential = operation.extensions["x-mcp"] === false || findCredentialNoun(sentenceWords) !== undefined;
  return isConfidential ? segments.at(-1)?.text : undefined;
}
