// Puts a reply on the page. Only what differs is touched, which is quick, and keeps scrolling, focus and pictures.
const message = document.getElementById("message");
const scrolled = new Map();
let revealed;
let addressing;

function draw(reply) {
  const wasBusy = state.busy;
  if (!wasBusy && reply.busy) {
    for (const part of scrolling()) scrolled.set(part.id, [part.scrollLeft, part.scrollTop]);
  }
  // A refusal outlasts the job that caused it, however soon that ends.
  const lasts = wasBusy && state.failed && !editor.open && reply.message !== state.message;
  state = lasts ? { ...reply, message: `${state.message} ${reply.message}`.trim(), failed: true } : reply;
  const drawn = document.createElement("template");
  drawn.innerHTML = reply.html;
  matchChildren(view, drawn.content);
  if (wasBusy && !reply.busy) for (const part of scrolling()) part.scrollTo(...(scrolled.get(part.id) ?? [0, 0]));
  settle();
}

const scrolling = () => [document.scrollingElement, ...view.querySelectorAll("[data-scroll]")];

function matchChildren(old, fresh) {
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, at) => (olds[at] ? match(olds[at], node) : old.append(node)));
  for (const node of olds.slice(freshes.length)) node.remove();
}

function match(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  // A picture would linger until the next has loaded, and a button with the focus must not come to do something else.
  const isOther = old.nodeName !== fresh.nodeName || old.id !== fresh.id || old.nodeType !== Node.ELEMENT_NODE;
  if (isOther || old.matches("img, .variants") || old.dataset.action !== fresh.dataset.action) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  matchChildren(old, fresh);
  if (old.id === "filters") old.reset();
}

function settle() {
  say(state);
  // Browsers are slow to change the address, and Safari refuses to do it often.
  clearTimeout(addressing);
  addressing = setTimeout(() => history.replaceState(null, "", `?${new URLSearchParams({ token, ...state.place })}`), 300);
  const chosen = view.querySelector("#chosen");
  if (chosen && chosen.dataset.reveal !== revealed) reveal(chosen);
  if (!state.busy) revealed = chosen?.dataset.reveal;
  watchJob();
}

function reveal(chosen) {
  view.querySelectorAll("[data-scroll]").forEach(scrollToCurrent);
  const inData = view.querySelector(".sheet [aria-current]");
  const first = view.querySelector("#learned, #question") ?? chosen;
  const { top } = first.getBoundingClientRect();
  if (inData) inData.scrollIntoView({ block: "nearest", inline: "nearest" });
  else if (top < 0 || top > innerHeight * 0.7) first.scrollIntoView();
}

// Unlike scrollIntoView, it leaves the page itself where it is.
function scrollToCurrent(part) {
  const current = part.querySelector("[aria-current]")?.getBoundingClientRect();
  if (!current) return;
  const frame = part.getBoundingClientRect();
  const beyond = (start, end, margin) =>
    Math.min(current[start] - frame[start] - margin, Math.max(current[end] - frame[end] + 16, 0));
  part.scrollBy(beyond("left", "right", 80), beyond("top", "bottom", 40));
}

function say({ message: text, failed, question }) {
  message.textContent = text && !question ? (failed ? "⚠ " : "✓ ") + text : "";
  message.className = failed ? "failed" : "";
}
