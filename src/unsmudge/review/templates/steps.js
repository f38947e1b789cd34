// The server renders every view. This sends it one step at a time.
const view = document.getElementById("view");
const POLL_MS = 250;
const STOPPED = "The review has stopped, so that was not saved. Start it again: all earlier decisions are kept.";
let queue = Promise.resolve();
let waiting = 0;
let refusals = 0;
let poll;

// Keys typed ahead wait their turn, so that each acts on what the one before it led to. A refusal voids them.
function enqueue(task) {
  const before = refusals;
  waiting += 1;
  view.ariaBusy = "true";
  queue = queue.then(() => before === refusals && task()).catch(reportError).finally(() => {
    view.ariaBusy = String(--waiting > 0);
  });
}

// `seen` is the page that the person was looking at. Gives the reply, once it is drawn.
async function send(step, seen = state) {
  const body = JSON.stringify({ place: seen.place, revision: seen.revision, ...step });
  let reply;
  try {
    const response = await fetch(`/step?token=${token}`, { method: "POST", body });
    reply = response.ok ? await response.json() : { failed: true, message: await response.text() };
  } catch {
    reply = { failed: true, message: STOPPED };
  }
  refusals += reply.failed;
  if (reply.html) draw(reply);
  else say(reply);
  return reply;
}

function watchJob() {
  clearTimeout(poll);
  if (state.busy) poll = setTimeout(() => enqueue(() => send({ action: "show" })), POLL_MS);
}
