// One image at a time, as large as the window or pixel for pixel, before or after its repair.
const viewer = document.getElementById("viewer");
const shown = viewer.querySelector("img");
let viewing;

function openViewer({ zoom, kind, kinds, title }) {
  viewing = { row: zoom, kinds: kinds.split(" ") };
  viewer.querySelector(".name").textContent = title;
  viewer.querySelector("#flip").hidden = viewing.kinds.length < 2;
  shown.removeAttribute("src");
  showKind(kind);
  resize(false);
  viewer.showModal();
}

function showKind(kind) {
  if (!viewing.kinds.includes(kind)) return;
  viewing.kind = kind;
  shown.src = `/picture?${new URLSearchParams({ token, row: viewing.row, kind, size: "full" })}`;
  for (const button of viewer.querySelectorAll("button[value]")) {
    button.hidden = viewing.kinds.length < 2;
    button.className = button.value === kind ? "chosen" : "";
  }
}

function resize(isFull = !viewer.classList.contains("full")) {
  viewer.classList.toggle("full", isFull);
  viewer.querySelector("#size").firstChild.textContent = isFull ? "Fit " : "Full size ";
}

viewer.addEventListener("click", ({ target, detail }) => {
  const button = target.closest("button");
  if (button?.value) showKind(button.value);
  else if (button?.id === "close") viewer.close();
  else if (button || (target === shown && detail < 2)) resize();
});

viewer.addEventListener("keydown", ({ key }) => {
  if (key === "z") resize();
  if (key === "b") showKind(viewing.kind === "before" ? "after" : "before");
});
