// Talking to blindfit.

const token = new URLSearchParams(location.search).get("token");
// A reloaded tab keeps its row, and what it can undo.
let tab = crypto.randomUUID();
try {
  tab = sessionStorage.tab ??= tab;
} catch {
  // Inside a notebook's page, a browser may refuse the storage.
}
const address = (path, query = {}) => `${path}?${new URLSearchParams({ token, ...query })}`;

let status = { phase: "loading" };

// The reply may hold a `problem`. Without any reply, nothing is known to be saved.
async function ask(action, details = {}) {
  let reply;
  try {
    const response = await fetch(address("/act"), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ action, tab, ...details }),
      signal: AbortSignal.timeout(30_000),
    });
    reply = await response.json();
  } catch {
    reply = { problem: "Not confirmed: blindfit did not answer.", offline: true };
  }
  $("#offline").hidden = !reply.offline;
  $("main").inert = $("nav").inert = Boolean(reply.offline);
  if (reply.offline) document.querySelector("dialog[open]")?.close();
  // Replies can overtake each other.
  if (reply.status && !(reply.status.serial < status.serial)) showStatus(reply.status);
  return reply;
}
