// The choice of model, the browser's history, downloads, and what a narrow screen or a printer needs.
"use strict";
const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

// Data reaches the page only through textContent.
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// The page is drawn from this alone, and each entry of the history keeps a copy. So Back never shows a filter over
// a list that it did not make.
const state = { model: "0", search: "", domain: "", form: "", filter: "all", probe: "residual", order: null, limit: 25, pinned: [] };
const painters = [drawModel];

function draw() {
  painters.forEach((paint) => paint());
}

function update(changes) {
  Object.assign(state, changes);
  draw();
  history.replaceState(state, "");
}

function drawModel() {
  if (!$("model").options[state.model]) state.model = "0";
  $("model").value = state.model;
  for (const part of all("[data-model]")) part.hidden = part.dataset.model !== state.model;
}

// A link within the page makes an entry with no state, which then takes the present one.
const restore = () => update(history.state);
addEventListener("pageshow", restore);
addEventListener("popstate", restore);
$("model").onchange = () => update({ model: $("model").value });
for (const link of all("[data-choose]")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", link.hash);
    update({ model: link.dataset.choose });
    $(link.hash.slice(1)).scrollIntoView();
  };
}
for (const link of all(".caveats a")) {
  link.addEventListener("click", () => all(`${link.hash} details`).forEach((details) => (details.open = true)));
}

for (const link of all("a[download$='.svg']")) link.href = link.closest("figure").querySelector("img").src;

// Nothing is cut or shrunk without a cue. A figure fits the screen until it is enlarged, and a table scrolls.
const cues = new Map();
function drawCue(box) {
  const image = box.querySelector("img");
  const isCut = box.scrollWidth > box.clientWidth + 1;
  const isShrunk = image && image.clientWidth < 0.8 * image.getAttribute("width");
  const cue = cues.get(box);
  cue.hidden = !isCut && !isShrunk;
  cue.textContent = isShrunk ? "Enlarge" : image ? "Scroll sideways, or press to fit" : "Scroll sideways for more →";
  box.tabIndex = isCut ? 0 : -1;
}
const sizes = new ResizeObserver((entries) => {
  const boxes = entries.map((entry) => entry.target.closest(".scroll"));
  requestAnimationFrame(() => boxes.forEach(drawCue));
});
for (const box of all(".scroll")) {
  const image = box.querySelector("img");
  const cue = Object.assign(document.createElement(image ? "button" : "p"), { className: "cue", hidden: true });
  if (image) cue.onclick = image.onclick = () => box.classList.toggle("enlarged");
  box.before(cue);
  cues.set(box, cue);
  sizes.observe(box);
  sizes.observe(box.firstElementChild);
}

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = all("details:not([open])");
  unfolded.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
