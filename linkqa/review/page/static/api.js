// Requests to the server. The token stays in the address, so a bookmark or a new tab has it too.

const NOT_READY = 425;

export async function request(route, body, onWait = () => {}) {
  let response;
  try {
    response = await fetch(`api/${route}`, {
      method: body ? "POST" : "GET",
      headers: {
        Authorization: `Bearer ${location.hash.slice(1)}`,
        "Content-Type": "application/json",
      },
      body: body && JSON.stringify(body),
    });
    if (response.ok) return await response.json();
  } catch {
    throw unanswered();
  }
  // A reply without a detail is a proxy's, which cannot know whether the request was carried out.
  const { detail } = await response.json().catch(() => ({}));
  if (!detail) throw unanswered();
  if (response.status !== NOT_READY) throw Object.assign(new Error(detail), { status: response.status });
  // The server has already waited some seconds.
  onWait(detail);
  return request(route, body, onWait);
}

function unanswered() {
  const message = "The server did not answer. Try again: nothing is counted twice.";
  return Object.assign(new Error(message), { unanswered: true });
}
