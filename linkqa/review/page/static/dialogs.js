// The history of a clerk's verdicts, and the question before a finished release is changed.

import { request } from "./api.js";
import { byId, inWords, make, warn } from "./elements.js";

export function startHistory(onChoose) {
  const dialog = byId("history");

  function row({ given, records }) {
    const button = make("button", { type: "button", "aria-label": `Change ${records[0]}` }, "Change");
    button.addEventListener("click", () => {
      dialog.close();
      onChoose(given);
    });
    const lines = records.map((line) => make("div", {}, make("bdi", {}, line)));
    const cells = [inWords(given.verdict), given.comment, button].map((one) => make("td", {}, one));
    return make("tr", {}, make("th", { scope: "row" }, ...lines), ...cells);
  }

  async function load(skip) {
    try {
      const { entries, total } = await request(`history?skip=${skip}`);
      byId("entries").replaceChildren(...[...byId("entries").rows].slice(0, skip), ...entries.map(row));
      byId("history-count").textContent = `${skip + entries.length} of ${total} shown.`;
      byId("older").hidden = skip + entries.length >= total;
      if (!dialog.open) dialog.showModal();
    } catch (error) {
      dialog.close();
      warn(error.message);
    }
  }

  byId("open-history").addEventListener("click", () => load(0));
  byId("older").addEventListener("click", () => load(byId("entries").rows.length));
  byId("close-history").addEventListener("click", () => dialog.close());
}

export function confirmChange(why) {
  const dialog = byId("confirm");
  byId("confirm-why").textContent = why;
  byId("decline").onclick = () => dialog.close();
  // The second click of a double click on a verdict could land here.
  byId("agree").onclick = (event) => event.detail < 2 && dialog.close("agreed");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "agreed")));
}
