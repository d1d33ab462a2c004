// The clerks' page. Record text only ever becomes text nodes, so it can never run as markup.

const POLL_MS = 3000;
const RELATIONS = {
  same: ["=", "same"],
  alike: ["≈", "same letters"],
  differs: ["≠", "differs"],
  missing: ["∅", "missing"],
};
const SAID = { found: "partner found", none: "no partner" };

const byId = (id) => document.getElementById(id);
let review = null;
let busy = false;
let poll;

function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function takeToken() {
  if (location.hash.length < 2) return;
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}

async function request(route, body) {
  let response;
  try {
    response = await fetch(`api/${route}`, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${sessionStorage.getItem("token")}`,
        "Content-Type": "application/json",
      },
      body: body && JSON.stringify(body),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new Error("The server did not answer. Try again: nothing is counted twice.");
  }
  const { detail } = await response.json().catch(() => ({ detail: "The server refused that." }));
  throw Object.assign(new Error(detail), { status: response.status });
}

// One thing at a time, so that a key can only ever answer the review that is on screen.
async function act(action) {
  if (busy) return;
  busy = true;
  document.body.setAttribute("aria-busy", "true");
  clearTimeout(poll);
  let again = true;
  try {
    await action();
    byId("alert").textContent = "";
  } catch (error) {
    byId("alert").textContent = error.message;
    byId("alert").scrollIntoView({ block: "nearest" });
    if (error.status === 409) await request("next").then(show, () => {});
    again = error.status !== 401;
  } finally {
    busy = false;
    document.body.setAttribute("aria-busy", "false");
    if (!review && again) poll = setTimeout(refresh, POLL_MS);
  }
}

function refresh() {
  return act(async () => show(await request("next")));
}

function show(screen) {
  review = screen.review;
  const kind = review?.kind ?? "idle";
  for (const section of ["pair", "search", "idle"]) byId(section).hidden = section !== kind;
  for (const button of document.querySelectorAll("[data-for]")) {
    button.hidden = !button.dataset.for.includes(kind);
  }
  document.body.dataset.review = review?.review_id ?? "";
  byId("controls").hidden = byId("progress").hidden = false;
  byId("commenting").hidden = !review;
  byId("comment").value = byId("other").value = "";
  byId("undo").disabled = !screen.can_undo;
  byId("who").textContent = `${screen.study} · ${screen.reviewer}`;
  byId("count").textContent = `${screen.done} done, ${screen.left} left`;
  Object.assign(byId("bar"), { max: screen.done + screen.left || 1, value: screen.done });
  byId("idle-reason").textContent = screen.with_others
    ? `Other reviewers still have ${screen.with_others} to do.`
    : "Every review is answered. The next run draws more if they are needed.";
  byId("fields").replaceChildren();
  byId("proposals").replaceChildren();
  if (kind === "pair") showPair();
  if (kind === "search") showSearch();
  if (review) scrollTo(0, 0);
}

function valueCell(runs) {
  if (runs.every(([text]) => !text.trim())) return make("td", { class: "value missing" }, "missing");
  const pieces = runs.map(([text, differs]) => (differs ? make("mark", {}, text) : text));
  return make("td", { class: "value" }, make("bdi", {}, ...pieces));
}

function showPair() {
  [byId("left-id").textContent, byId("right-id").textContent] = review.ids;
  review.values.forEach(({ relation, left, right }, place) => {
    const [sign, words] = RELATIONS[relation];
    const name = make("th", { scope: "row" }, review.fields[place]);
    const symbol = make("span", { "aria-hidden": "true" }, `${sign} `);
    const comparison = make("td", { class: `relation ${relation}` }, symbol, words);
    byId("fields").append(make("tr", {}, name, valueCell(left), valueCell(right), comparison));
  });
  if (!review.fields.length) {
    const advice = "The study has no fields to show. Look these ids up in your own systems.";
    byId("fields").append(make("tr", {}, make("td", { colspan: 4 }, advice)));
  }
}

function showSearch() {
  const names = ["Record", ...review.fields].map((name) => make("th", { scope: "col" }, name));
  const own = make("th", { scope: "row" }, "Find", make("span", { class: "id" }, review.record.id));
  const values = review.record.values.map((text) => valueCell([[text, false]]));
  byId("sought").replaceChildren(make("tr", {}, ...names), make("tr", {}, own, ...values));
  review.proposals.forEach(addProposal);
  byId("proposed").textContent = `${review.proposals.length || "None"} proposed`;
  const list = byId("sought").closest(".scroll");
  list.scrollTo(0, 0);
  byId("sought").classList.toggle("pinned", byId("sought").offsetHeight < list.offsetHeight / 2);
}

function boxes() {
  return [...byId("proposals").querySelectorAll("input")];
}

function addProposal({ id, values }) {
  const number = boxes().length + 1;
  const box = make("input", { type: "checkbox", value: id });
  const key = number < 10 ? make("kbd", { "aria-hidden": "true" }, number) : "";
  const label = make("label", {}, box, " ", key, make("span", { class: "id" }, id));
  const cells = values.map(({ relation, right }) => {
    const cell = valueCell(right);
    if (relation === "differs") cell.append(make("span", { class: "spoken" }, " (differs)"));
    return cell;
  });
  const row = make("tr", {}, make("th", { scope: "row" }, label), ...cells);
  row.addEventListener("click", (event) => {
    if (!label.contains(event.target) && getSelection().isCollapsed) box.click();
  });
  byId("proposals").append(row);
  return box;
}

async function tick(id) {
  const listed = (value) => boxes().find((box) => box.value === value);
  const record = listed(id) ? { id } : await request("record", { review_id: review.review_id, id });
  const box = listed(record.id) ?? addProposal(record);
  box.checked = true;
  box.scrollIntoView({ block: "center" });
}

function addTyped() {
  const id = byId("other").value.trim();
  if (!id) return;
  act(async () => {
    await tick(id);
    byId("other").value = "";
    byId("other").blur();
    byId("status").textContent = "The record was added and ticked.";
  });
}

function answer(verdict) {
  act(async () => {
    const ticked = boxes().filter((box) => box.checked).map((box) => box.value);
    if (byId("other").value.trim()) throw new Error("Add the id that you typed, or clear it.");
    if (verdict === "found" && !ticked.length) throw new Error("Tick a record, or answer None.");
    if (verdict === "none" && ticked.length) throw new Error("Untick every record to answer None.");
    const partners = verdict === "found" ? ticked : [];
    const comment = byId("comment").value;
    const screen = await request("answer", { review_id: review.review_id, verdict, partners, comment });
    show(screen);
    byId("status").textContent = `Saved verdict ${screen.done}: ${SAID[verdict] ?? verdict}.`;
  });
}

function undo() {
  act(async () => {
    const screen = await request("undo", {});
    show(screen);
    if (!screen.undone) return;
    const { verdict, comment, partners } = screen.undone;
    byId("comment").value = comment;
    byId("status").textContent = `Withdrawn: ${SAID[verdict] ?? verdict}. Answer this one again.`;
    for (const id of partners) await tick(id);
  });
}

function onKey(event) {
  // A key that is held down must not answer pairs that nobody has looked at.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(".entry input")) {
    if (event.key === "Enter" && event.target.id === "other") addTyped();
    else if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  if (!byId("keys").checked) return;
  const key = event.key.toUpperCase();
  const target = /^[1-9]$/.test(key)
    ? boxes()[key - 1]
    : [...document.querySelectorAll("[aria-keyshortcuts]")].find(
        (control) => control.offsetParent && control.ariaKeyShortcuts.split(" ").includes(key),
      );
  if (!target) return;
  event.preventDefault();
  if (target.matches(".entry input")) target.focus();
  else target.click();
}

for (const button of document.querySelectorAll("[data-verdict]")) {
  // The second click of a double click would land on the next review.
  button.addEventListener("click", (event) => event.detail < 2 && answer(button.dataset.verdict));
}
byId("undo").addEventListener("click", undo);
byId("add").addEventListener("click", addTyped);
document.addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  takeToken();
  refresh();
});
takeToken();
refresh();
