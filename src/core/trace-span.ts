import { toCallError } from "./errors.ts";

/** The values must come from the settings, the spec or Vitrine itself: never a token, an argument or API data. */
export type SpanAttributes = Record<string, string | number | undefined>;

/** An operation in progress that is exported as an OpenTelemetry span. */
export interface TraceSpan {
  /** The W3C Trace Context header that makes another service's span a child of this one. */
  readonly traceparent: string;
  startChild(kind: "internal" | "client"): TraceSpan;
  /** Ends and exports the span. An `errorType`, such as an error code, marks it as failed. */
  end(name: string, attributes?: SpanAttributes, errorType?: string): void;
}

/** Runs `runStage` in a child span of `call.span` that is named `name`. Without tracing, it only runs `runStage`. */
export function traceStage<Result>(
  call: { span?: TraceSpan },
  name: string,
  runStage: () => Promise<Result>,
): Promise<Result> {
  const span = call.span?.startChild("internal");
  const pendingResult = runStage();
  if (span) {
    pendingResult.then(
      () => span.end(name),
      (error: unknown) => span.end(name, undefined, toCallError(error).code),
    );
  }
  return pendingResult;
}
