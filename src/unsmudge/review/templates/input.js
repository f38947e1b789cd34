// Turns clicks, keys and forms into steps.
const MOVES = { ArrowDown: "down", j: "down", ArrowUp: "up", k: "up", ArrowRight: "right", l: "right", ArrowLeft: "left", h: "left" };
const OPEN_THE_EDITOR = ["e", "E", "m"];
let isEditorDue = false;

const goTo = (changes, seen = state) => ({ action: "show", place: { ...seen.place, ...changes } });

async function press(button, seen = state) {
  if (!button || button.disabled) return;
  const { action = "show", go, text, title, zoom, ticked } = button.dataset;
  if (zoom) return openViewer(button.dataset);
  const ticks = [...view.querySelectorAll(".variants :checked")].map((box) => box.value).join(" ");
  const step = { ...(go && goTo(JSON.parse(go), seen)), action, argument: ticked ? ticks : button.dataset.argument };
  if (text !== undefined) return openEditor(step, seen, { title, text });
  const reply = await send(step, seen);
  if (reply.question) openEditor(step, state, { question: reply.message });
}

const pressKey = (key) => press(view.querySelector(`[data-key="${CSS.escape(key)}"]`));

view.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button[data-action], button[data-go], button[data-zoom]");
  const cell = target.closest("#grid td");
  const seen = state;
  // The second half of a double click lands on whatever the first has brought up. It may only turn a page.
  if (detail > 1 && !button?.dataset.key?.startsWith("Page")) {
    if (cell?.ariaCurrent || (cell && waiting)) enqueue(() => pressKey("e"));
  } else if (button) {
    enqueue(() => press(button, seen));
  } else if (cell) {
    const position = Number(cell.closest("tbody").dataset.left) + cell.cellIndex - 1;
    enqueue(() => send(goTo({ row: cell.parentElement.dataset.row, position })));
  }
});

function submit(form) {
  if (form.id === "filters") {
    const filters = { ...Object.fromEntries(new FormData(form)), start: 0, row: null };
    enqueue(() => send(goTo(filters)));
  } else {
    const argument = `${form.elements.by.value}:${form.elements.wanted.value}`;
    form.elements.wanted.blur();
    enqueue(() => send({ action: "go", argument }));
  }
}

view.addEventListener("submit", (event) => {
  event.preventDefault();
  submit(event.target);
});
view.addEventListener("change", ({ target }) => target.matches("#filters select") && submit(target.form));

document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.target.matches("select, input:not([type=checkbox])")) return event.key === "Escape" && event.target.blur();
  // What is typed for an editor that has yet to open is text, not commands.
  if (event.target.closest("dialog") || editor.open || viewer.open || (isEditorDue && waiting)) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // Shift, not the letter's case, widens a decision to its group: Caps Lock must not.
  const isLetter = /^[a-z]$/i.test(event.key);
  const key = !isLetter ? event.key : event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  if (key in MOVES) {
    if (!(event.repeat && waiting)) enqueue(() => send({ action: "move", argument: MOVES[key] }));
  } else if (key === "/") {
    enqueue(async () => {
      if (state.place.tab !== "data") await pressKey("3");
      document.getElementById("search")?.select();
    });
  } else if (isLetter || /^\d$/.test(key) || view.querySelector(`[data-key="${CSS.escape(key)}"]`)) {
    isEditorDue = OPEN_THE_EDITOR.includes(key);
    if (!event.repeat) enqueue(() => pressKey(key));
  } else return;
  event.preventDefault();
});
editor.addEventListener("close", () => { isEditorDue = false; });
