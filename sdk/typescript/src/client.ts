import type { Decision, Delegation, DelegationRequest, Execution, Outcome, Run, RunRequest, Signal } from "./decision.js";
import { ProblemError, UnreachableError } from "./errors.js";
import { isPlain, parse, stringify, stringifyResult, type Json } from "./json.js";

const attempts = 5;
const pollSeconds = 25;
/** How long `wait` bears with a Runtime that does not answer. */
const outageMs = 5 * 60_000;

export interface ClientOptions {
  /** The default is RUNTIMEOS_URL, or else http://127.0.0.1:7400. */
  url?: string;
  /** The default is RUNTIMEOS_TOKEN. */
  token?: string;
  /** Sends the requests, such as with a client certificate. */
  fetch?: typeof fetch;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** Replaces the random key, so that a program which restarts gets its first answer again. */
  idempotencyKey?: string;
}

/** Calls one Runtime with one token. */
export class Client {
  readonly url: string;
  readonly #token: string;
  readonly #fetch: typeof fetch;

  constructor(options: ClientOptions = {}) {
    const env = (globalThis as { process?: { env: Record<string, string | undefined> } }).process?.env ?? {};
    this.url = ((options.url ?? env.RUNTIMEOS_URL)?.trim() || "http://127.0.0.1:7400").replace(/\/+$/, "");
    this.#token = (options.token ?? env.RUNTIMEOS_TOKEN ?? "").trim();
    this.#fetch = options.fetch ?? ((input, init) => fetch(input, init));
    if (!/^https?:\/\/[^?#@]+$/.test(this.url) || !URL.canParse(this.url)) {
      throw new TypeError("The url, or RUNTIMEOS_URL, must be the Runtime's address, such as http://127.0.0.1:7400.");
    }
    if (!/^[!-~]+$/.test(this.#token)) {
      throw new TypeError("The token, or RUNTIMEOS_TOKEN, must be one token. `runtimeos token` issues one.");
    }
  }

  /** Returns a client with another token, such as a run's. */
  withToken(token: string): Client {
    return new Client({ url: this.url, token, fetch: this.#fetch });
  }

  /** Returns the decision on a signal, whatever its verdict. */
  propose(signal: Signal, options?: RequestOptions): Promise<Decision> {
    return this.request("POST", "/v1/signals", signal, options);
  }

  decision(id: string, options?: RequestOptions): Promise<Decision> {
    return this.request("GET", `/v1/decisions/${segment(id)}`, undefined, options);
  }

  /** Returns a decision once it is no longer pending, or the one that an approver edited it into. */
  async wait(id: string, { signal }: RequestOptions = {}): Promise<Decision> {
    for (let answered = Date.now(); ; ) {
      const began = Date.now();
      try {
        const path = `/v1/decisions/${segment(id)}?wait=${pollSeconds}s`;
        const d = await this.request<Decision>("GET", path, undefined, { signal });
        answered = Date.now();
        if (d.replaced_by) {
          id = d.replaced_by;
          continue;
        }
        if (d.status !== "pending") return d;
      } catch (error) {
        if (!passing(error) || Date.now() - answered > outageMs) throw error;
      }
      await sleep(began + 1000 - Date.now(), signal); // A Runtime that is stopping answers at once.
    }
  }

  cancel(id: string, options?: RequestOptions): Promise<Decision> {
    return this.request("POST", `/v1/decisions/${segment(id)}/cancel`, undefined, options);
  }

  /** Spends a permit. Run the call only if the outcome is `running`: any other means that the gateway has run it. */
  redeem(permit: string, action: string, args: object, options?: RequestOptions): Promise<Execution> {
    return this.request("POST", "/v1/executions", { permit, action, args }, options);
  }

  async report(id: string, outcome: Exclude<Outcome, "running">, result?: unknown, options?: RequestOptions): Promise<Execution> {
    return this.#repeat("POST", `/v1/executions/${segment(id)}/outcome`, stringifyResult({ outcome, result }), options);
  }

  openRun(run: RunRequest, options?: RequestOptions): Promise<Run> {
    return this.request("POST", "/v1/runs", run, options);
  }

  async endRun(id: string, options?: RequestOptions): Promise<void> {
    await this.request("DELETE", `/v1/runs/${segment(id)}`, undefined, options);
  }

  delegate(delegation: DelegationRequest, options?: RequestOptions): Promise<Delegation> {
    return this.request("POST", "/v1/delegations", delegation, options);
  }

  /** Calls any route of the API. It is tried five times, with one Idempotency-Key. */
  async request<T = Json>(method: string, path: string, body?: unknown, options?: RequestOptions): Promise<T> {
    if (!path.startsWith("/v1/")) throw new TypeError(`The path ${path} must start with /v1/.`);
    return this.#repeat(method, path, body === undefined ? undefined : stringify(body), options);
  }

  async #repeat<T>(method: string, path: string, body: string | undefined, { signal, idempotencyKey }: RequestOptions = {}): Promise<T> {
    const headers = new Headers({ Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" });
    if (method === "POST") headers.set("Idempotency-Key", idempotencyKey || crypto.randomUUID());
    for (let attempt = 1; ; attempt++) {
      try {
        return (await this.#send(path, { method, headers, body, signal, redirect: "manual" })) as T;
      } catch (error) {
        signal?.throwIfAborted();
        if (!passing(error) || attempt === attempts) throw error;
        await sleep(error instanceof ProblemError ? 1000 : 50 * 2 ** attempt, signal);
      }
    }
  }

  async #send(path: string, init: RequestInit): Promise<Json> {
    let response: Response, text: string;
    try {
      response = await this.#fetch(this.url + path, init);
      text = await response.text();
    } catch (cause) {
      throw new UnreachableError(`The Runtime cannot be reached at ${this.url}.`, { cause });
    }
    if (response.status === 204) return null;
    let reply: Json = null;
    try {
      reply = parse(text);
    } catch {
      // It is not the Runtime that answered, as the error below says.
    }
    if (response.ok && isPlain(reply)) return reply;
    const { code, detail } = isPlain(reply) ? (reply as Record<string, unknown>) : {};
    const problem = new ProblemError(
      response.status,
      typeof code === "string" ? code : "",
      typeof detail === "string" ? detail : `${this.url} answered HTTP ${response.status}, and not as a Runtime does.`,
    );
    throw response.status >= 500 ? new UnreachableError(problem.message, { cause: problem }) : problem;
  }
}

function passing(error: unknown): boolean {
  return error instanceof UnreachableError || (error instanceof ProblemError && error.status === 429);
}

/** Keeps an id to one segment of a path, even if it is empty or dots. */
function segment(id: string): string {
  return /^\.*$/.test(id) ? "-" : encodeURIComponent(id);
}

async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, Math.max(ms, 0));
    signal?.addEventListener("abort", wake);
  });
  signal?.throwIfAborted();
}
