import type { Json } from "./json.js";

/** A call that an agent proposes. Only an app may set `agent`, `run` and `facts`. */
export interface Signal {
  action: string;
  args?: object;
  purpose?: string;
  claims?: unknown;
  delegation?: string;
  /** Has the gateway run the call as soon as it is permitted. */
  execute?: boolean;
  agent?: string;
  run?: string;
  facts?: object;
}

export type Status = "pending" | "permitted" | "used" | "stopped" | "rejected" | "expired" | "cancelled";

export type Outcome = "running" | "succeeded" | "failed" | "unknown";

/** The Runtime's answer to a signal, as it stands now. */
export interface Decision {
  id: string;
  /** The first verdict. It never changes, so branch on `status`. */
  decision: "act" | "ask" | "stop";
  status: Status;
  title: string;
  created: string;
  signal: { agent: string; action: string; args: Record<string, Json>; purpose?: string; claims?: Json };
  context: { run: string; principal?: string; target?: string; amount?: string; currency?: string };
  policy: { version: string; digest: string };
  risk: { level?: "low" | "medium" | "high" | "critical" };
  delegation: { owner: string; chain: string[] };
  reasons: Reason[];
  gates: Gate[];
  /** Set for the proposer, while the status is `permitted`. */
  permit?: string;
  executions: Execution[];
  replaces?: string;
  /** The decision that an approver edited this one into. */
  replaced_by?: string;
  ledger_index: number;
}

export interface Reason {
  code: string;
  id?: string;
  message: string;
  retry_at?: string;
}

export interface Gate {
  name: string;
  approvers: string[];
  quorum: number;
  votes: { voter: string; vote: "approve" | "edit" | "reject"; comment?: string; at: string }[];
  expires: string;
}

/** One redemption of a permit, and what came of it. */
export interface Execution {
  id: string;
  decision: string;
  outcome: Outcome;
  started: string;
  ended?: string;
  cost?: string;
  result?: Json;
  /** The protocol that the result is in, unless it is plain JSON. */
  format?: "mcp" | "mcp-error" | "http";
  error?: string;
}

export interface RunRequest {
  agent?: string;
  /** The user's request. Values in it are trusted. */
  task?: string;
  purpose?: string;
  principal?: string;
}

/** One task of one agent. Its token is for `Client.withToken`. */
export interface Run extends RunRequest {
  id: string;
  token: string;
  agent: string;
}

/** Part of a boundary, for another agent. Only an app may set `agent` and `run`. */
export interface DelegationRequest {
  to: string;
  boundary: object;
  purpose?: string;
  delegation?: string;
  agent?: string;
  run?: string;
}

/** The receiver names its id in each signal. */
export interface Delegation {
  id: string;
  from: string;
  to: string;
  boundary: Json;
  run: string;
  expires?: string;
}
