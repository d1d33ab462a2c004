// Building the page. Record text only ever becomes text nodes, so it can never run as markup.

export const RELATIONS = {
  same: ["=", "same"],
  alike: ["≈", "same letters"],
  differs: ["≠", "differs"],
  unlike: ["≠", "differs"],
  overlaps: ["≠", "differs; shared words in bold"],
  missing: ["∅", "missing"],
};
const LONG = 40;
const SAID = { found: "partner found", none: "no partner" };

export const byId = (id) => document.getElementById(id);
export const inWords = (verdict) => SAID[verdict] ?? verdict;

export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function say(text) {
  byId("status").textContent = text;
}

export function warn(text) {
  byId("alert").textContent = text;
  if (text) byId("alert").scrollIntoView({ block: "nearest" });
}

export function valueCell(runs, relation = "") {
  const whole = runs.map(([text]) => text).join("");
  if (!whole.trim()) return make("td", { class: "value blank" }, "missing");
  const tag = relation === "overlaps" ? "b" : "mark";
  const pieces = runs.map(([text, marked]) => (marked ? make(tag, {}, text) : text));
  const classes = `value ${relation} ${whole.length > LONG ? "long" : ""}`;
  return make("td", { class: classes }, make("bdi", {}, ...pieces));
}

export function showPair(review) {
  [byId("left-id").textContent, byId("right-id").textContent] = review.ids;
  const rows = review.values.map(({ relation, left, right }, place) => {
    const [sign, words] = RELATIONS[relation];
    const name = make("th", { scope: "row" }, review.fields[place]);
    const symbol = make("span", { "aria-hidden": "true" }, `${sign} `);
    const comparison = make("td", { class: `relation ${relation}` }, symbol, words);
    return make("tr", {}, name, valueCell(left, relation), valueCell(right, relation), comparison);
  });
  const advice = "The study has no fields to show. Look these ids up in your own systems.";
  if (!rows.length) rows.push(make("tr", {}, make("td", { colspan: 4 }, advice)));
  byId("fields").replaceChildren(...rows);
}
