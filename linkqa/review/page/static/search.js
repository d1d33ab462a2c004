// A record search: the proposals, more of them on request, and the hits of the clerk's own words.
// A record may be listed twice, so `ticked` holds the ticks and the boxes only show them.

import { request } from "./api.js";
import { RELATIONS, byId, make, say, valueCell, warn } from "./elements.js";

let review = null;
let ticked = new Set();
let anchor = null;
let hits = [];
let latest = 0;
let onChange;

export const partners = () => [...ticked];
export const boxes = (part = "list") => [...byId(part).querySelectorAll("input")];
const listed = () => [...boxes("proposals"), ...boxes("added")].map((box) => box.value);

export function clearSearch() {
  [review, ticked, anchor, hits] = [null, new Set(), null, []];
  latest += 1;
  for (const part of ["sought", "proposals", "added", "hits", "ticks"]) byId(part).replaceChildren();
  byId("words").value = "";
  byId("list").setAttribute("aria-busy", "false");
}

export async function showSearch(shown, earlier) {
  [review, ticked] = [shown, new Set(earlier)];
  const names = ["Record", ...review.fields].map((name) => make("th", { scope: "col" }, name));
  const own = make("th", { scope: "row" }, "Find", make("span", { class: "id" }, review.record.id));
  const values = review.record.values.map((text) => valueCell([[text, false]]));
  byId("sought").append(make("tr", {}, ...names), make("tr", {}, own, ...values));
  byId("proposals").append(...review.proposals.map(row));
  redraw();
  byId("list").scrollTo(0, 0);
  for (const text of byId("sought").querySelectorAll("bdi")) {
    if (text.scrollHeight > text.clientHeight + 1) text.tabIndex = 0;
  }
  const unlisted = earlier.filter((id) => !listed().includes(id));
  if (!unlisted.length) return;
  const { records } = await request("records", { review_id: review.review_id, ticked: unlisted }, say);
  add("Ticked earlier", records);
}

function row({ id, values }) {
  const box = make("input", { type: "checkbox", value: id });
  const key = make("kbd", { "aria-hidden": "true" });
  const label = make("label", {}, box, " ", key, make("span", { class: "id" }, id));
  const cells = values.map(({ relation, right }) => {
    const cell = valueCell(right, relation);
    if (relation !== "missing") cell.append(make("span", { class: "spoken" }, ` (${RELATIONS[relation][1]})`));
    return cell;
  });
  const element = make("tr", {}, make("th", { scope: "row" }, label), ...cells);
  box.addEventListener("click", (event) => tick(box, event.shiftKey));
  element.addEventListener("mousedown", (event) => event.shiftKey && event.preventDefault());
  element.addEventListener("click", (event) => {
    if (event.target === box) return;
    event.preventDefault();
    if (event.shiftKey || getSelection().isCollapsed) tick(box, event.shiftKey);
  });
  return element;
}

function heading(text) {
  const cell = make("th", { colspan: review.fields.length + 1, scope: "rowgroup" }, text);
  return make("tr", { class: "heading" }, cell);
}

function add(title, records) {
  const first = heading(title);
  byId("added").append(first, ...records.map(row));
  redraw();
  return first;
}

// With `range`, every record from the one last ticked to this one is set alike.
function tick(box, range, on = !ticked.has(box.value)) {
  const all = boxes();
  const ends = [all.indexOf(box), all.indexOf(range && all.includes(anchor) ? anchor : box)];
  for (const { value } of all.slice(Math.min(...ends), Math.max(...ends) + 1)) {
    if (on) ticked.add(value);
    else ticked.delete(value);
  }
  anchor = box;
  redraw();
  onChange();
}

// The digits reach the hits while there are any, and otherwise the proposals.
export function numberedBoxes() {
  return boxes(hits.length ? "hits" : "list").slice(0, 9);
}

function redraw() {
  const numbered = numberedBoxes();
  for (const box of boxes()) {
    box.checked = ticked.has(box.value);
    box.nextElementSibling.textContent = numbered.indexOf(box) + 1 || "";
  }
  byId("ticks").textContent = `${ticked.size} ticked of ${new Set(boxes().map((b) => b.value)).size} listed`;
}

// New hits replace the old, but a ticked record never leaves the screen.
function dropHits() {
  const kept = hits.filter(({ id }) => ticked.has(id) && !listed().includes(id));
  hits = [];
  byId("hits").replaceChildren();
  if (kept.length) add("Ticked from a search", kept);
}

// Only the latest request is shown, and none once the review has changed.
async function ask(route, body, show) {
  const mine = (latest += 1);
  byId("list").setAttribute("aria-busy", "true");
  try {
    const { records } = await request(route, { review_id: review.review_id, ...body }, say);
    if (mine !== latest) return;
    warn("");
    dropHits();
    show(records).scrollIntoView({ block: "start" });
  } catch (error) {
    if (mine === latest) warn(error.message);
  } finally {
    if (mine === latest) byId("list").setAttribute("aria-busy", "false");
  }
}

function find() {
  const text = byId("words").value.trim();
  if (!text) return;
  ask("search", { text }, (records) => {
    hits = records;
    const title = records.length ? `Best matches for “${text}”` : `No record is like “${text}”`;
    byId("hits").append(heading(title), ...records.map(row));
    redraw();
    say(records.length ? `${records.length} found. Tick any that belong.` : "Nothing was found.");
    // The clerk may already be typing the next search.
    if (byId("words").value.trim() === text) boxes("hits")[0]?.focus({ preventScroll: true });
    return byId("hits").firstChild;
  });
}

function more() {
  ask("more", { listed: [...new Set([...listed(), ...ticked])], ticked: partners() }, (records) => {
    say(`${records.length || "No"} more proposals.`);
    const first = add(records.length ? "More proposals" : "No other record is like this one", records);
    first.nextSibling?.querySelector("input").focus({ preventScroll: true });
    return first;
  });
}

// An arrow moves among the records. With Shift, it carries the tick along.
export function moveFocus(step, carry) {
  const all = boxes();
  const from = all.indexOf(document.activeElement);
  const box = all[from < 0 ? 0 : from + step];
  if (!box) return;
  if (carry && from >= 0) tick(box, false, ticked.has(all[from].value));
  box.focus({ preventScroll: true });
  box.closest("tr").scrollIntoView({ block: "nearest" });
}

export function startSearches(changed) {
  onChange = changed;
  byId("find").addEventListener("click", find);
  byId("more").addEventListener("click", more);
  byId("words").addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && find());
  // The sought record is pinned over the list, so nothing may be scrolled to beneath it.
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--pinned", `${byId("sought").offsetHeight}px`);
  }).observe(byId("sought"));
}
