// The clerks' page: what is on screen, and giving, withdrawing and changing verdicts.

import { request } from "./api.js";
import { confirmChange, startHistory } from "./dialogs.js";
import { dropDraft, hasDraft, readDraft, showing, writeDraft } from "./drafts.js";
import { byId, inWords, say, showPair, warn } from "./elements.js";
import { LOOK_MS, startKeys } from "./keys.js";
import { clearSearch, partners, showSearch, startSearches } from "./search.js";

const POLL_MS = 2000;
const [CONFLICT, ASKS_FIRST] = [409, 428];
const COME_BACK = "Any new reviews will appear here, and your link will still work.";
const STAGES = {
  preparing: () => [
    "Please wait: your verdicts are being taken in",
    "In a minute or so this page will show the next batch, or say that you can stop.",
  ],
  with_others: ({ with_others }) => [
    "You can stop for now",
    `Your share is done. Other reviewers have ${with_others} to do, and another batch may follow. ${COME_BACK}`,
  ],
  paused: () => [
    "You can stop for now: this batch is done",
    `Tell whoever runs this page, since the next step is theirs. Another batch may follow. ${COME_BACK}`,
  ],
  finished: () => ["You can stop: the review is finished", "No more reviews are needed. Thank you."],
  signed: () => ["You can stop: the release is signed off", "Its results are final. Thank you."],
};

let screen = null;
// What is on screen: the screen's review, or an earlier one whose verdict is `changing`.
let review = null;
let changing = null;
let shownAt = 0;
// A review whose verdict was sent without a reply, and so may have been saved.
let inDoubt = "";
let working = null;
let steps = 0;

// One thing at a time, so that a key can only ever answer the review that is on screen.
function act(action) {
  if (working) return undefined;
  steps += 1;
  document.body.setAttribute("aria-busy", "true");
  warn("");
  working = action()
    .catch(async (error) => {
      if (error.status === CONFLICT) await request("next").then(show).catch(() => {});
      warn(error.message);
    })
    .finally(() => {
      working = null;
      document.body.setAttribute("aria-busy", "false");
    });
  return working;
}

async function afterwards(action) {
  while (working) await working;
  return act(action);
}

// Null if the release is finished and the clerk would rather leave it so.
async function save(route, body) {
  try {
    return await request(route, body, say);
  } catch (error) {
    if (error.status !== ASKS_FIRST) throw error;
    return (await confirmChange(error.message)) ? request(route, { ...body, confirmed: true }, say) : null;
  }
}

function show(latest) {
  screen = latest;
  showing.set(screen.review?.review_id ?? "");
  byId("controls").hidden = byId("progress").hidden = false;
  byId("who").textContent = `${screen.study} · ${screen.reviewer}`;
  byId("count").textContent = `${screen.done} done, ${screen.left} left`;
  Object.assign(byId("bar"), { max: screen.done + screen.left || 1, value: screen.done });
  return present(screen.review, null);
}

function question() {
  if (!review) return STAGES[screen.stage](screen)[0];
  if (review.kind === "pair") return "Do these two records belong together?";
  return screen.one_file ? "Tick every record of the same person" : "Tick any record that belongs with this one";
}

async function present(shown, given) {
  [review, changing, shownAt] = [shown, given, performance.now()];
  const kind = review?.kind ?? "idle";
  for (const section of ["pair", "search", "idle"]) byId(section).hidden = section !== kind;
  for (const button of document.querySelectorAll("[data-for]")) {
    button.hidden = !button.dataset.for.includes(kind);
  }
  byId("undo").disabled = !screen.last || Boolean(changing);
  byId("commenting").hidden = !review;
  byId("changing").hidden = !changing;
  byId("changing-what").textContent = changing ? `You answered “${inWords(changing.verdict)}”. Answer again to change it.` : "";
  byId("idle-reason").textContent = review ? "" : STAGES[screen.stage](screen)[1];
  byId("question").textContent = question();
  document.title = review ? "Clerical review" : `${question()} · Clerical review`;
  // Were the focus left on a button, Space or Enter would answer this review unseen.
  byId("question").focus();
  const draft = readDraft(review?.review_id);
  byId("comment").value = draft.comment;
  byId("fields").replaceChildren();
  clearSearch();
  document.body.dataset.review = review?.review_id ?? "";
  if (kind === "pair") showPair(review);
  byId("pair").firstElementChild.scrollTo(0, 0);
  if (kind === "search") await showSearch(review, draft.partners);
}

function draft() {
  return { comment: byId("comment").value, partners: partners() };
}

function keepDraft() {
  if (review) writeDraft(review.review_id, draft());
}

function answer(verdict) {
  if (performance.now() - shownAt < LOOK_MS) {
    say("That came too soon after this review appeared, so it was not taken as a verdict.");
    return undefined;
  }
  return act(async () => {
    const { review_id } = review;
    const given = { review_id, verdict, ...draft() };
    if (verdict === "found" && !given.partners.length) throw new Error("Tick a record, or answer None.");
    if (verdict === "none" && given.partners.length) throw new Error("Untick every record to answer None.");
    const sent = { ...given, change: Boolean(changing) || inDoubt === review_id };
    if (verdict !== "found") sent.partners = [];
    const latest = await save("answer", sent).catch((error) => {
      if (error.unanswered) inDoubt = review_id;
      throw error;
    });
    if (!latest) return null;
    inDoubt = "";
    // Words that were typed while it was being saved are kept, should the review come back.
    if (byId("comment").value === given.comment) dropDraft(review_id);
    say(changing ? `Changed to ${inWords(verdict)}.` : `Saved verdict ${latest.done}: ${inWords(verdict)}.`);
    await show(latest);
    return given;
  });
}

async function withdraw(given) {
  // The draft goes first, so that the comment outlives a reply that is lost.
  if (!hasDraft(given.review_id)) writeDraft(given.review_id, given);
  const latest = await save("undo", { review_id: given.review_id });
  if (latest) await show(latest);
  return Boolean(latest);
}

function undo() {
  afterwards(async () => {
    const { last } = screen;
    if (last && (await withdraw(last))) say(`Withdrawn: ${inWords(last.verdict)}. Answer this one again.`);
  });
}

function takeBack(verdicts) {
  return afterwards(async () => {
    for (const given of verdicts.toReversed()) await withdraw(given);
    if (!review) return false;
    say(`You were typing, so it went into the comment${verdicts.length ? " and no verdict was kept" : ""}.`);
    return true;
  });
}

function change(given) {
  afterwards(async () => {
    const earlier = await request("review", { review_id: given.review_id });
    if (!hasDraft(given.review_id)) writeDraft(given.review_id, given);
    say("");
    await present(earlier, given);
  });
}

function refresh() {
  return afterwards(async () => show(await request(`next?showing=${showing.get()}`)));
}

// While there is nothing to review, ask again and again, without getting in the clerk's way.
async function poll() {
  const before = steps;
  if (!review && !working) {
    try {
      const latest = await request("next");
      if (steps === before) warn("");
      if (steps === before && JSON.stringify(latest) !== JSON.stringify(screen)) act(() => show(latest));
    } catch (error) {
      const stopped = "The page is not being served just now. You can stop: your link will work when it is back.";
      warn(error.unanswered ? stopped : error.message);
    }
  }
  setTimeout(poll, POLL_MS);
}

// The second click of a double click would land on the next review.
const once = (action) => (event) => event.detail < 2 && action();
for (const button of document.querySelectorAll("[data-verdict]")) {
  button.addEventListener("click", once(() => answer(button.dataset.verdict)));
  // Nor does a click that gives no verdict leave the focus here, for a later Space to find.
  button.addEventListener("mousedown", (event) => event.preventDefault());
}
byId("undo").addEventListener("click", once(undo));
byId("keep").addEventListener("click", () => {
  dropDraft(changing.review_id);
  refresh();
});
byId("comment").addEventListener("input", keepDraft);
addEventListener("hashchange", () => {
  sessionStorage.clear();
  location.reload();
});
startSearches(keepDraft);
startHistory(change);
startKeys({ answer, takeBack });
refresh();
setTimeout(poll, POLL_MS);
