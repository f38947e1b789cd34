// The server renders every view. This sends it one step at a time, and shows the reply.
const view = document.getElementById("view");
const message = document.getElementById("message");
const editor = document.getElementById("editor");
const field = editor.querySelector("textarea");
const MOVES = {
  ArrowDown: ["move", 1], j: ["move", 1], ArrowUp: ["move", -1], k: ["move", -1],
  ArrowRight: ["move-group", 1], l: ["move-group", 1], ArrowLeft: ["move-group", -1], h: ["move-group", -1],
};
const POLL_MS = 250;
let queue = Promise.resolve();
let waiting = 0;
let poll;
let editPending = false;

// Keys typed ahead wait their turn, so that each acts on what the one before it led to.
function enqueue(task) {
  waiting += 1;
  view.ariaBusy = "true";
  queue = queue.then(task).finally(() => { view.ariaBusy = String(--waiting > 0); });
}

async function step(action, argument) {
  if (action.startsWith("edit") && (argument = await askForText(action)) === null) return;
  try {
    const body = JSON.stringify({ cursor: state.cursor, action, argument });
    const reply = await fetch(`/step${location.search}`, { method: "POST", body });
    if (!reply.ok) return say(await reply.text(), true);
    state = await reply.json();
  } catch {
    return say("The review has stopped, so that was not saved. Start it again: all earlier decisions are kept.", true);
  }
  const scrolled = view.querySelector("aside")?.scrollTop;
  const focused = view.contains(document.activeElement) && document.activeElement.dataset.key;
  view.innerHTML = state.html;
  if (focused) view.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  settle(scrolled);
}

function settle(scrolled = 0) {
  say(state.message, state.failed);
  const groups = view.querySelector("aside");
  const current = groups?.querySelector("[aria-current]");
  if (current) {
    const lowest = current.offsetTop + current.offsetHeight + 40 - groups.clientHeight;
    groups.scrollTop = Math.min(Math.max(scrolled, lowest), current.offsetTop - 40);
  }
  clearTimeout(poll);
  if (state.busy) poll = setTimeout(() => enqueue(() => step("show")), POLL_MS);
}

function say(text, failed) {
  message.textContent = text && (failed ? "⚠ " : "✓ ") + text;
  message.className = failed ? "failed" : "";
}

function askForText(action) {
  const { text, column, undecided } = document.getElementById("finding").dataset;
  const cells = action === "edit" ? "" : ` in ${Number(undecided).toLocaleString("en")} cells`;
  document.getElementById("editing").textContent = `New value for ${column}${cells}`;
  field.value = text;
  editor.returnValue = "";
  editor.showModal();
  field.select();
  return new Promise((done) => { editor.onclose = () => done(editor.returnValue ? field.value : null); });
}

function press(button) {
  if (button && !button.disabled) return step(button.dataset.action, button.dataset.argument);
}

view.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // The second half of a double click would decide the next group unseen.
  if (button && !(event.detail > 1 && button.dataset.action.endsWith("-group"))) enqueue(() => press(button));
});

document.addEventListener("keydown", (event) => {
  if (editor.open) {
    if (event.target === field && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      editor.close("save");
    }
    return;
  }
  // What is typed for an editor that has yet to open is text, not commands.
  if (editPending || event.ctrlKey || event.metaKey || event.altKey) return;
  // Shift, not the letter's case, widens a decision to its group: Caps Lock must not.
  const letter = /^[a-z]$/i.test(event.key);
  const key = !letter ? event.key : event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  if (key in MOVES) {
    event.preventDefault();
    if (!(event.repeat && waiting)) enqueue(() => step(...MOVES[key]));
  } else if (letter && !event.repeat) {
    event.preventDefault();
    editPending = key.toLowerCase() === "e";
    enqueue(() => {
      if (key.toLowerCase() === "e") editPending = false;
      return press(view.querySelector(`[data-key="${key}"]`));
    });
  }
});

settle();
