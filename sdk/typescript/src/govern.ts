import type { Client, RequestOptions } from "./client.js";
import type { Decision, Outcome, Signal } from "./decision.js";
import {
  ProblemError,
  RejectedError,
  StoppedError,
  UnknownOutcomeError,
  UnreachableError,
  UnreportedError,
  UsedError,
  WaitingError,
} from "./errors.js";
import { typedLike, type Json } from "./json.js";

/** Bounds a redemption or a report. The caller's signal does not, since a permit would be left spent and unsettled. */
const settleMs = 60_000;

export interface GovernOptions<Args> extends Omit<Signal, "action" | "args" | "execute"> {
  /** Checks the permitted arguments, which an approver may have edited. It must not change their values. */
  parse?: (args: Record<string, Json>) => Args;
}

export interface CallOptions extends RequestOptions {
  /** With `false`, an Ask throws `WaitingError` at once. */
  wait?: boolean;
  /** Is told of an Ask before the wait for it. */
  onWaiting?: (decision: Decision) => void | Promise<void>;
}

/** A function that runs only on a redeemed permit. */
export interface Governed<Args, Result> {
  (args: Args, options?: CallOptions): Promise<Result>;
  /** Goes on with a call that was left waiting, in this process or a later one. */
  resume(decisionId: string, options?: CallOptions): Promise<Result>;
}

/**
 * Puts a function under the policy's action. Each call proposes, waits for any Ask, redeems,
 * runs with the permitted arguments, and reports. Where the Runtime answers with an earlier
 * decision that has succeeded, the call returns the recorded result and runs nothing.
 */
export function govern<Args extends object, Result>(
  client: Client,
  action: string,
  run: (args: Args, context: { signal?: AbortSignal; decision: Decision }) => Result | Promise<Result>,
  { parse, ...fixed }: GovernOptions<Args> = {},
): Governed<Args, Result> {
  if (typeof action !== "string" || typeof run !== "function") {
    throw new TypeError('govern takes a client, an action and a function: govern(new Client(), "pay", pay).');
  }

  async function finish(first: Decision, proposed: Args | undefined, options: CallOptions): Promise<Result> {
    const decision = await answered(client, first, options);
    if (decision.status === "stopped") throw new StoppedError(decision);
    if (decision.status !== "permitted" && decision.status !== "used") throw new RejectedError(decision);
    // A permit for several executions is spent again only after a failure.
    if (!decision.permit || decision.executions.some((e) => e.outcome !== "failed")) return recorded(decision);

    const permitted = typedLike(proposed, decision.signal.args) as Record<string, Json>;
    const args = parse ? parse(permitted) : (permitted as Args);
    options.signal?.throwIfAborted();
    let execution;
    try {
      // It has a key of its own: under the caller's, a second redemption would look like the first.
      execution = await client.redeem(decision.permit, action, args, { signal: AbortSignal.timeout(settleMs) });
    } catch (error) {
      if (error instanceof ProblemError && error.code === "permit_used") return recorded(await client.decision(decision.id, options));
      throw timedOut(error) ? new UnreachableError("The Runtime did not answer the redemption.", { cause: error }) : error;
    }
    // The gateway has run an upstream's action.
    if (execution.outcome !== "running") return recorded({ ...decision, status: "used", executions: [execution] });

    let result: Result;
    try {
      result = await run(args, { signal: options.signal, decision });
    } catch (error) {
      const doubt = error instanceof UnknownOutcomeError || timedOut(error) || options.signal?.aborted;
      // Its own error says more. With no report, the outcome becomes unknown by itself.
      await settle(client, execution.id, doubt ? "unknown" : "failed", { error: String(error) }).catch(() => undefined);
      throw error;
    }
    try {
      await settle(client, execution.id, "succeeded", result);
    } catch (cause) {
      throw new UnreportedError(execution.id, result, { cause });
    }
    return result;
  }

  const call = async (args: Args, options: CallOptions = {}) => finish(await client.propose({ ...fixed, action, args }, options), args, options);
  const resume = async (id: string, options: CallOptions = {}) => {
    const decision = await client.decision(id, options);
    if (decision.signal.action !== action) {
      throw new TypeError(`Decision ${id} is about ${decision.signal.action}, and this function is ${action}.`);
    }
    return finish(decision, undefined, options);
  };
  return Object.assign(call, { resume });
}

async function answered(client: Client, d: Decision, options: CallOptions): Promise<Decision> {
  while (d.replaced_by) d = await client.decision(d.replaced_by, options);
  if (d.status !== "pending") return d;
  await options.onWaiting?.(d);
  if (options.wait === false) throw new WaitingError(d);
  try {
    return await client.wait(d.id, options);
  } catch (cause) {
    throw cause instanceof ProblemError ? cause : new WaitingError(d, { cause });
  }
}

function recorded<Result>(d: Decision): Result {
  const last = d.executions.at(-1);
  if (last?.outcome !== "succeeded" || last.format) throw new UsedError(d);
  return last.result as Result;
}

function timedOut(error: unknown): boolean {
  return error instanceof Error && (error.name === "TimeoutError" || error.name === "AbortError");
}

/** Reports an outcome, even if its result cannot be recorded. */
async function settle(client: Client, id: string, outcome: Exclude<Outcome, "running">, result: unknown): Promise<void> {
  const options = { signal: AbortSignal.timeout(settleMs) };
  try {
    await client.report(id, outcome, result, options);
  } catch (error) {
    if (error instanceof UnreachableError) throw error;
    await client.report(id, outcome, "[a result that could not be recorded]", options);
  }
}
