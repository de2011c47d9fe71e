// What the console adds where there is JavaScript: keys, live news and passkeys.
// Text from the server only ever goes into textContent.

const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};

// j and k move between cards. No key casts a vote.
addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1 }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
  const cards = [...document.querySelectorAll(".call")];
  const next = cards[Math.max(0, cards.indexOf(document.activeElement.closest(".call")) + step)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "start" });
});

function complain(form, message) {
  form.querySelector("[data-problem]")?.remove();
  const notice = element("p", { className: "notice bad", role: "alert" }, message);
  notice.dataset.problem = "";
  form.append(notice);
  notice.scrollIntoView({ block: "center" });
}

// A refused edit opens with its refusal at the top of the screen, and its fields below.
document.querySelector(".more > [role=alert]")?.parentElement.scrollIntoView({ block: "start" });

const passkeys = () => import("/passkeys/passkey.js");

async function signVote(form, submitter) {
  const fields = new URLSearchParams(new FormData(form, submitter));
  const response = await fetch(form.dataset.challenge, { method: "POST", body: fields });
  const reply = await response.json().catch(() => ({}));
  if (!reply.challenge) throw new Error(reply.detail ?? "Nothing was done. Reload the page, and try again.");
  fields.set("passkey", await (await passkeys()).sign(reply.challenge, fields.get("csrf")));
  // What is sent is what was signed, whatever has been typed since.
  const signed = element("form", { method: "post", action: form.action, hidden: true });
  for (const [name, value] of fields) signed.append(element("input", { type: "hidden", name, value }));
  document.body.append(signed);
  signed.submit();
}

async function enrol(form) {
  await (await passkeys()).enrol(form.elements.label.value, form.elements.csrf.value);
  location.assign("/account");
}

// A vote loads a new page, so what is typed in the other cards waits in the tab's storage.
// It returns only to the same session, and to the call as it was shown.
const draftKey = (form) => [form.id, form.elements.shown.value, form.elements.csrf.value].join(" ");
const typedFields = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];

function eachBallot(act) {
  try {
    document.querySelectorAll("form.ballot").forEach(act);
  } catch {
    // The storage is full or turned off, which must not stop a vote.
  }
}

function keepDrafts(sent) {
  eachBallot((form) => {
    if (form === sent) sessionStorage.removeItem(draftKey(form));
    else if (form.closest("[data-typed]")) sessionStorage.setItem(draftKey(form), JSON.stringify(typedFields(form).map((field) => [field.name, field.value])));
  });
}

function restoreDrafts() {
  eachBallot((form) => {
    const draft = new Map(JSON.parse(sessionStorage.getItem(draftKey(form))));
    sessionStorage.removeItem(draftKey(form));
    for (const field of typedFields(form)) {
      if (!draft.has(field.name) || draft.get(field.name) === field.value) continue;
      field.value = draft.get(field.name);
      field.closest("details")?.setAttribute("open", "");
      form.closest(".call").setAttribute("data-typed", "");
    }
  });
}
restoreDrafts();

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.closest(".call, [data-enrol]")) return;
  keepDrafts(form);
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  const withPasskey = form.dataset.challenge ? signVote : "enrol" in form.dataset && enrol;
  if (!withPasskey) {
    // A second tap is dropped, but a request that was cut off can be sent again.
    setTimeout(() => (form.ariaBusy = null), 10_000);
    return;
  }
  event.preventDefault();
  try {
    await withPasskey(form, event.submitter);
  } catch (error) {
    form.ariaBusy = null;
    complain(form, error.message);
  }
});

// outdate marks a card that has been decided or has changed. It replaces and moves nothing.
function outdate(card, news) {
  if (!card.querySelector(".actions") && !card.closest("#cards")) {
    return announce("This decision has moved on · Show", () => location.assign(`/decisions/${card.id}`));
  }
  card.classList.add("outdated");
  for (const button of card.querySelectorAll("button")) button.disabled = true;
  card.querySelector(".overlay")?.remove();
  const link = element("a", { href: `/decisions/${card.id}` }, "Open");
  card.append(element("p", { className: `overlay ${news.label.Tone}`, role: "status" }, element("bdi", {}, news.fate), link));
}

function announce(words, act) {
  const place = document.getElementById("news");
  if (place.textContent === words) return;
  place.replaceChildren(...(words ? [element("button", { className: "button primary", type: "button", onclick: act }, words)] : []));
}

// showArrivals draws the inbox afresh, but keeps each card that has been typed in.
async function showArrivals() {
  const response = await fetch("/", { headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("cards");
  if (!fresh) return location.assign("/");
  const typedIn = [...document.querySelectorAll(".call[data-typed]")];
  document.querySelector("main").replaceChildren(...page.querySelector("main").children);
  for (const card of typedIn) {
    const twin = document.getElementById(card.id);
    if (twin) twin.replaceWith(card);
    else fresh.append(card);
  }
  restoreDrafts();
  history.replaceState(null, "", "/");
  scrollTo(0, 0);
  listen();
}

addEventListener("input", (event) => event.target.closest(".call")?.setAttribute("data-typed", ""));

function hear({ arrived, cards }) {
  for (const [id, news] of Object.entries(cards)) {
    const done = document.querySelector(`[data-done="${id}"]`);
    if (done && done.lastElementChild.textContent !== news.fate) {
      done.style.height = `${done.offsetHeight}px`;
      done.className = `notice done ${news.label.Tone}`;
      done.lastElementChild.textContent = news.fate;
    }
    const card = document.getElementById(id);
    if (!card || card.querySelector("[aria-busy]")) continue;
    card.querySelector("[data-votes]")?.replaceChildren(news.votes);
    if (card.dataset.state === news.state) continue;
    card.dataset.state = news.state;
    const header = card.querySelector("header");
    header.style.height = `${header.getBoundingClientRect().height}px`;
    Object.assign(card.querySelector("[data-badge]"), { className: `badge ${news.label.Tone}`, textContent: news.label.Text });
    outdate(card, news);
  }
  if (!document.getElementById("cards")) return;
  document.title = document.title.replace(/^(\(\d+\) )?/, arrived ? `(${arrived}) ` : "");
  const offer = () => announce(arrived ? `${arrived} new · Show` : "", () => showArrivals().catch(() => location.assign("/")));
  if (arrived && !document.querySelector(".call, .pager, .done") && !location.search) showArrivals().catch(offer);
  else offer();
}

// Times such as "3 min ago" catch up when a tab is returned to, and never while it is read.
const clockOffset = Number(document.querySelector("main").dataset.now) - Date.now();
document.addEventListener("visibilitychange", () => {
  for (const time of document.hidden ? [] : document.querySelectorAll("time.relative")) {
    const minutes = (Date.parse(time.dateTime) - Date.now() - clockOffset) / 60_000;
    const [size, unit] = Math.abs(minutes) < 100 ? [1, "min"] : Math.abs(minutes) < 2880 ? [60, "h"] : [1440, "days"];
    const span = `${Math.round(Math.abs(minutes) / size)} ${unit}`;
    if (Math.abs(minutes) >= 1) time.textContent = minutes < 0 ? `${span} ago` : `in ${span}`;
  }
});

// A hidden tab lets its stream go, since a browser has only six connections to a host.
let stream;
function listen() {
  stream?.close();
  const source = document.querySelector("[data-events]")?.dataset.events;
  if (!source || document.hidden) return;
  stream = new EventSource(source);
  stream.onmessage = (event) => hear(JSON.parse(event.data));
  stream.onerror = (event) => {
    if (event.target.readyState === EventSource.CLOSED) announce("No longer live · Reload", () => location.assign(location.href.replace(/\/(vote|settle)$/, "")));
  };
}
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && location.reload());
listen();
