// test/typescript runs this outside the checkout, on the packed SDK and against a real Runtime.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as sdk from "runtimeos";
import { Client, Decimal, govern, type Decision } from "runtimeos";

const agent = new Client();
const manager = agent.withToken(process.env.MANAGER_TOKEN ?? "");

interface Payment {
  amount: number | bigint | Decimal;
  invoice?: string;
  account?: bigint;
}

function payer(client = agent, action = "pay") {
  const paid: Payment[] = [];
  return { paid, pay: govern(client, action, (p: Payment) => ({ receipt: paid.push(p) })) };
}

const vote = (ballot: object) => async (d: Decision) => {
  await manager.request("POST", `/v1/decisions/${d.id}/votes`, ballot);
};

async function lastOutcome() {
  const { items } = await agent.request<{ items: Decision[] }>("GET", "/v1/decisions?limit=1");
  return items[0]?.executions[0]?.outcome;
}

await test("govern without a client says how to call it", () => {
  assert.throws(() => Reflect.apply(govern, undefined, ["pay", () => 1]), /govern\(new Client\(\)/);
});

await test("an Act runs and is reported, and its numbers keep their digits and types", async () => {
  const { pay, paid } = payer();
  const payments = [
    { amount: 5n, account: 9007199254740993n },
    { amount: new Decimal("0.12345678901234567891") },
    { amount: 19.99 },
  ];
  for (const p of payments) await pay(p);
  assert.deepEqual(paid, payments);
  assert.equal(await lastOutcome(), "succeeded");
  await assert.rejects(pay({ amount: 2 ** 53 }), /args.amount is 9007199254740992/);
  await assert.rejects(pay({ amount: NaN }), TypeError);
});

await test("JSON is read and written without loss", () => {
  const text = String.raw`{"a\"1e400":["\\",9007199254740993,-1e400,1e-400,0.1,"\u00e99007199254740993"],"__proto__":1}`;
  assert.equal(sdk.stringify(sdk.parse(text)), text.replace(String.raw`\u00e9`, "é"));
  assert.deepEqual(sdk.parse("[19.990, 1e2, -0.0e5]"), [19.99, 100, -0]);
  assert.throws(() => Number(sdk.parse("0.12345678901234567891")), /rounded/);
  assert.throws(() => sdk.stringify({ when: new Date() }), /when is not JSON/);
  assert.throws(() => new Decimal('1,"to":2'), TypeError);
});

await test("a Stop and a rejection run nothing", async () => {
  const { pay, paid } = payer();
  await assert.rejects(pay({ amount: 99999 }), { name: "StoppedError", message: /Too much/ });
  await assert.rejects(pay({ amount: 640 }, { onWaiting: vote({ vote: "reject", comment: "No invoice." }) }), {
    name: "RejectedError",
    message: /No invoice/,
  });
  assert.deepEqual(paid, []);
});

await test("an edit runs with the approver's arguments, unless they would be rounded", async () => {
  const { pay, paid } = payer();
  await pay({ amount: 640 }, { onWaiting: vote({ vote: "approve", args: { amount: 600 } }) });
  const fine = vote({ vote: "approve", args: { amount: new Decimal("600.00000000000000001") } });
  await assert.rejects(pay({ amount: 640 }, { onWaiting: fine }), RangeError);
  assert.deepEqual(paid, [{ amount: 600 }]);
});

await test("an aborted wait is resumed, and runs once", async () => {
  const { pay, paid } = payer();
  const abort = new AbortController();
  const onWaiting = () => void setImmediate(() => abort.abort());
  const waiting = await pay({ amount: 700 }, { signal: abort.signal, onWaiting }).catch((e: unknown) => e);
  assert.ok(waiting instanceof sdk.WaitingError);
  const { id } = waiting.decision;
  await assert.rejects(pay.resume(id, { wait: false }), sdk.WaitingError);
  await vote({ vote: "approve" })(waiting.decision);
  await assert.rejects(payer(agent, "settle").pay.resume(id), /is about pay/);
  await Promise.allSettled([1, 2, 3].map(() => pay.resume(id, { idempotencyKey: "same" })));
  assert.deepEqual(await pay.resume(id), { receipt: 1 });
  assert.equal(paid.length, 1);
});

await test("a repeated decision gives its first result", async () => {
  const { pay, paid } = payer(agent, "settle");
  assert.deepEqual(await pay({ amount: 1, invoice: "A1" }), await pay({ amount: 1, invoice: "A1" }));
  assert.equal(paid.length, 1);
});

await test("errors and results that are not JSON still leave an outcome", async () => {
  const throwing = (error: Error) => govern(agent, "pay", () => Promise.reject(error))({ amount: 2 });
  await assert.rejects(throwing(new Error("declined")), /declined/);
  assert.equal(await lastOutcome(), "failed");
  const circle: unknown[] = [];
  circle.push(circle);
  assert.equal(await govern(agent, "pay", () => circle)({ amount: 3 }), circle);
  assert.equal(await lastOutcome(), "succeeded");
  await assert.rejects(throwing(new sdk.UnknownOutcomeError()));
  assert.equal(await lastOutcome(), "unknown");
});

await test("lost replies repeat nothing", async () => {
  let sent = 0;
  const lossy: typeof fetch = async (input, init) => {
    const response = await fetch(input, init);
    if (sent++ % 2 === 0) throw new TypeError("connection reset");
    return response;
  };
  const { pay, paid } = payer(new Client({ fetch: lossy }));
  await pay({ amount: 4 });
  assert.deepEqual([paid.length, sent, await lastOutcome()], [1, 6, "succeeded"]);
});

await test("with no Runtime nothing runs, and a lost report keeps the result", async () => {
  const cut = (route: string) =>
    payer(new Client({ fetch: (input, init) => ((input as string).endsWith(route) ? Promise.reject(new TypeError("down")) : fetch(input, init)) }));
  const [signals, executions, outcome] = [cut("/signals"), cut("/executions"), cut("/outcome")];
  await Promise.all([
    assert.rejects(signals.pay({ amount: 6 }), sdk.UnreachableError),
    assert.rejects(executions.pay({ amount: 7 }), sdk.UnreachableError),
    assert.rejects(outcome.pay({ amount: 8 }), { name: "UnreportedError", result: { receipt: 1 } }),
  ]);
  assert.deepEqual([signals.paid, executions.paid], [[], []]);
  await assert.rejects(agent.withToken("wrong").decision("dec_1"), { name: "ProblemError", code: "unauthorized" });
});
