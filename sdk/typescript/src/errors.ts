import type { Decision } from "./decision.js";

/** The Runtime refused a request. A Stop is a `StoppedError` instead. */
export class ProblemError extends Error {
  override name = "ProblemError";

  constructor(
    readonly status: number,
    /** Stable, such as `permit_expired`. It is empty if a proxy answered. */
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

/** The Runtime did not answer, or could not serve, however often it was asked. */
export class UnreachableError extends Error {
  override name = "UnreachableError";
}

/** A decision does not let the call run now. The message is fit to give to a model as the tool's result. */
export class NotRunError extends Error {
  override name = "NotRunError";

  constructor(
    readonly decision: Decision,
    options?: ErrorOptions,
  ) {
    super(explain(decision), options);
  }
}

/** The policy stopped the call. */
export class StoppedError extends NotRunError {
  override name = "StoppedError";
}

/** The call still waits for approval. Pass the decision's id to `resume`. */
export class WaitingError extends NotRunError {
  override name = "WaitingError";
}

/** The call was rejected, was cancelled or has expired. */
export class RejectedError extends NotRunError {
  override name = "RejectedError";
}

/** The call has already been run, and there is no result to give. */
export class UsedError extends NotRunError {
  override name = "UsedError";
}

/** For a governed function to throw when it cannot tell whether its effect happened. */
export class UnknownOutcomeError extends Error {
  override name = "UnknownOutcomeError";
}

/** The function returned `result`, but the Runtime could not be told. Do not run it again. */
export class UnreportedError extends Error {
  override name = "UnreportedError";

  constructor(
    readonly execution: string,
    readonly result: unknown,
    options?: ErrorOptions,
  ) {
    super(`The call ran, but its outcome was not recorded (execution ${execution}). Do not repeat it.`, options);
  }
}

function explain(d: Decision): string {
  const rejection = d.gates.flatMap((gate) => gate.votes).find((v) => v.vote === "reject" && v.comment);
  const why = rejection ? `${rejection.voter} said: ${rejection.comment}` : d.reasons.map((r) => r.message).join(" ");
  switch (d.status) {
    case "pending":
      return `Not run yet: it waits for approval (decision ${d.id}). ${why}`;
    case "used":
    case "permitted":
      return `Not run again: it has been run, and its outcome is ${d.executions.at(-1)?.outcome ?? "unknown"} (decision ${d.id}). Do not repeat it.`;
    default:
      return `Not run: ${d.status} (decision ${d.id}). ${why}`.trim();
  }
}
