// Single keys, and telling them from a comment that is being typed outside its box.
//
// The m of "maybe" cannot be told from a verdict until the a follows. So a verdict is saved at once,
// and is taken back if the keys around it turn out to be words.

import { byId } from "./elements.js";
import { moveFocus, numberedBoxes } from "./search.js";

// Nobody judges a review in less time than this.
export const LOOK_MS = 300;
// Keys closer together than this may be one word.
const WORD_GAP_MS = 1000;
// The most keys before the first that is no shortcut, as in "mummy a".
const LONGEST_DISGUISE = 7;
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };
const SCROLLING = ["ArrowDown", "ArrowRight", "PageDown", "End", " "];

// The keys of what may be one word. Each has the promise of the verdict that it gave, if any.
let recent = [];
// The text so far, while verdicts are being taken back.
let typed = null;

function controlFor(key) {
  if (!byId("keys").checked) return undefined;
  if (/^[1-9]$/.test(key)) return numberedBoxes()[key - 1];
  return [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (control) => control.offsetParent && control.ariaKeyShortcuts.split(" ").includes(key.toUpperCase()),
  );
}

function isTyping(press, control) {
  if (press.key === " " || control?.id === "undo") return false;
  const before = recent.at(-2);
  return !control || (before?.verdict && before.key !== press.key && press.time - before.time < LOOK_MS);
}

async function moveToComment(takeBack) {
  const presses = recent.slice(-LONGEST_DISGUISE);
  [typed, recent] = [presses.map(({ key }) => key).join(""), []];
  try {
    const verdicts = await Promise.all(presses.map(({ verdict }) => verdict));
    if (!(await takeBack(verdicts.filter(Boolean)))) return;
    const comment = byId("comment");
    comment.value = `${comment.value} ${typed.trimStart()}`.trimStart();
    comment.focus();
    comment.dispatchEvent(new Event("input"));
  } finally {
    typed = null;
  }
}

function onCharacter(event, { answer, takeBack }) {
  const press = { key: event.key, time: performance.now() };
  recent = press.time - recent.at(-1)?.time < WORD_GAP_MS ? [...recent, press] : [press];
  const control = controlFor(press.key);
  if (isTyping(press, control)) moveToComment(takeBack);
  else if (!control) return;
  else if (control.dataset.verdict) press.verdict = answer(control.dataset.verdict);
  else {
    // Whatever follows a deliberate step has nothing to do with the verdicts before it.
    recent = [];
    if (control.matches(".entry input")) control.select();
    if (control.matches("input")) control.focus();
    if (!control.matches(".entry input")) control.click();
  }
  event.preventDefault();
}

function onKey(event, actions) {
  // A key that is held down must not answer pairs that nobody has looked at.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]")) return;
  // The heading has the focus when a review appears, but it is the records that scroll.
  if (SCROLLING.includes(event.key) && event.target.id === "question") {
    document.querySelector("section:not([hidden]) .scroll")?.focus();
  }
  if (typed !== null) {
    if (event.key.length === 1) typed += event.key;
    event.preventDefault();
  } else if (event.target.matches(".entry input")) {
    const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.id === "comment");
    if (leaves) byId("question").focus();
  } else if (event.key in ARROWS && !byId("search").hidden) {
    event.preventDefault();
    moveFocus(ARROWS[event.key], event.shiftKey);
  } else if (event.key === "Escape" && !byId("changing").hidden) {
    byId("keep").click();
  } else if (event.key.length === 1 && !event.repeat) {
    onCharacter(event, actions);
  }
}

// `answer` gives a verdict, and promises it if it was saved. `takeBack` withdraws some of those,
// and promises whether there is then a review to comment on.
export function startKeys(actions) {
  document.addEventListener("keydown", (event) => onKey(event, actions));
  document.addEventListener("pointerdown", () => (recent = []));
  byId("keys").checked = localStorage.getItem("keys") !== "off";
  byId("keys").addEventListener("change", () => localStorage.setItem("keys", byId("keys").checked ? "on" : "off"));
}
