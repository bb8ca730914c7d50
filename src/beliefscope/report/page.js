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

// Another model's sections have other heights, so the reader's place is found again by name.
$("model").onchange = () => {
  const top = $("model").getBoundingClientRect().bottom;
  const isInView = (element) => element.checkVisibility() && element.getBoundingClientRect().bottom > top + 40;
  const section = all("section").find(isInView);
  const figure = all(`#${section.id} figure`).find((own) => isInView(own) && own.getBoundingClientRect().top < innerHeight / 2);
  const [sectionTop, figureTop] = [section, figure].map((own) => own?.getBoundingClientRect().top);
  for (const own of all("section")) {
    const [shown, next] = [state.model, $("model").value].map((model) => own.querySelector(`[data-model="${model}"] details`));
    if (shown && next) next.open = shown.open;
  }
  update({ model: $("model").value });
  const twin = figure && all(`#${section.id} figure`).find((own) => own.dataset.name === figure.dataset.name && own.checkVisibility());
  scrollBy(0, twin ? twin.getBoundingClientRect().top - figureTop : section.getBoundingClientRect().top - sectionTop);
};

// A link may choose a model, and rows of the table that it leads to.
for (const link of all("[data-choose]")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", link.hash);
    update({ model: link.dataset.choose });
    const target = $(decodeURIComponent(link.hash.slice(1)));
    target.closest("details")?.setAttribute("open", "");
    all(".cited").forEach((row) => row.classList.remove("cited"));
    for (const place of link.dataset.rows?.match(/\d+/g) ?? []) target.querySelector("tbody").rows[place]?.classList.add("cited");
    target.scrollIntoView();
    target.querySelector(".cited")?.scrollIntoView({ block: "nearest" });
    target.focus({ preventScroll: true });
  };
}

for (const link of all("a[download$='.svg']")) link.href = link.closest("figure").querySelector("img").src;
for (const link of all("a[download$='.png']")) {
  link.onclick = () => {
    const image = link.closest("figure").querySelector("img");
    const [width, height] = ["width", "height"].map((side) => 3 * image.getAttribute(side)); // about 300 dots an inch
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d").drawImage(image, 0, 0, width, height);
    link.href = canvas.toDataURL();
  };
}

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
