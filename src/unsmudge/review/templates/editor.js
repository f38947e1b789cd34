// The dialog that asks for a text, or for a yes. It stays open, with what was typed, until the step is saved.
const editor = document.getElementById("editor");
const field = editor.querySelector("textarea");
const objection = document.getElementById("objection");
let asked;

// Without a `text`, it only asks for a yes.
function openEditor(step, seen, { title = "", text, question = "" }) {
  asked = { step, seen, hasText: text !== undefined };
  editor.classList.toggle("only-asking", !asked.hasText);
  document.getElementById("editing").textContent = title;
  field.value = text ?? "";
  // A text area turns \r\n into \n, which is no edit.
  asked.untouched = { shown: field.value, text };
  object(question, Boolean(question));
  editor.showModal();
  if (asked.hasText) field.select();
  else document.getElementById("cancel").focus();
}

function object(text, isQuestion) {
  asked.confirmed = isQuestion;
  objection.textContent = text && `⚠ ${text}`;
  editor.querySelector("#save span").textContent = !isQuestion ? "Save" : asked.hasText ? "Save anyway" : "Go ahead";
}

function save() {
  const { step, confirmed, hasText, untouched } = asked;
  if (waiting && !state.busy) return;
  const typed = hasText ? { argument: field.value === untouched.shown ? untouched.text : field.value } : {};
  enqueue(async () => {
    const reply = await send({ ...step, ...typed, confirmed }, asked.seen ?? state);
    if (!reply.failed || !(hasText || reply.question)) return editor.close();
    object(reply.message, reply.question);
    say({});
    // The page behind is drawn anew. The next try is about that.
    asked.seen = null;
    const again = view.querySelector(`[data-action="${step.action}"][data-title]`);
    if (again) document.getElementById("editing").textContent = again.dataset.title;
    field.focus();
  });
}

field.addEventListener("input", () => object("", false));
document.getElementById("save").addEventListener("click", (event) => event.detail < 2 && save());
document.getElementById("cancel").addEventListener("click", () => editor.close());
editor.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target !== field) return;
  event.preventDefault();
  if (!event.repeat) save();
});
