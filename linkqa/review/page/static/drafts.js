// A review's comment and ticks until its verdict is saved. They outlast a reload, but not the tab.

const SHOWING = "showing";

export function readDraft(reviewId) {
  return JSON.parse(sessionStorage.getItem(reviewId)) ?? { comment: "", partners: [] };
}

export function hasDraft(reviewId) {
  return sessionStorage.getItem(reviewId) !== null;
}

export function writeDraft(reviewId, { comment, partners }) {
  sessionStorage.setItem(reviewId, JSON.stringify({ comment, partners }));
}

export function dropDraft(reviewId) {
  sessionStorage.removeItem(reviewId);
}

// Which review the tab had on screen, so that it gets the same one from a restarted server.
export const showing = {
  get: () => sessionStorage.getItem(SHOWING) ?? "",
  set: (reviewId) => sessionStorage.setItem(SHOWING, reviewId),
};
