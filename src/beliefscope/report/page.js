// The head map and the table of statements. Data reaches the page only through textContent.
"use strict";
const $ = (id) => document.getElementById(id);
const models = JSON.parse($("data").textContent);
const current = () => models[$("model").selectedIndex];
const fixed = (value) => (value === null ? "–" : value.toFixed(2));
const PAGE = 25;
let order = null;
let limit = PAGE;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function drawHeads() {
  const heads = current().heads;
  const grid = $("heads");
  grid.replaceChildren();
  $("head-figure").hidden = heads.length === 0;
  $("head").textContent = "Point at a head to see its numbers.";
  const layers = [...new Set(heads.map((head) => head.layer))];
  const best = heads.reduce((top, head) => Math.max(top, head.accuracy), 0.6);
  const place = (element, row, column) => (element.style.gridArea = `${row + 1} / ${column + 1}`);
  layers.forEach((layer, column) => place(add(grid, "span", layer), 0, column + 1));
  new Set(heads.map((head) => head.head)).forEach((head) => place(add(grid, "span", head), head + 1, 0));
  for (const head of heads) {
    const cell = add(grid, "button");
    const text =
      `Head ${head.layer}.${head.head}: accuracy ${fixed(head.accuracy)} ± ${fixed(head.accuracy_std)}, ` +
      `shuffled labels ${fixed(head.control)}, rank ${head.rank + 1} of ${heads.length}.`;
    place(cell, head.head + 1, layers.indexOf(head.layer) + 1);
    cell.style.background = `hsl(205 75% ${96 - 74 * Math.max(0, (head.accuracy - 0.5) / (best - 0.5))}%)`;
    cell.setAttribute("aria-label", text);
    cell.tabIndex = head.rank < 10 ? 0 : -1;
    cell.onpointerenter = cell.onfocus = () => ($("head").textContent = text);
  }
}

function chosenStatements() {
  const probe = $("probe").value;
  const query = $("search").value.toLowerCase();
  const rows = current().statements.filter((row) => `${row.statement}\n${row.domain}`.toLowerCase().includes(query));
  const rival = { wrong: "label", disagree: "answer" }[$("filter").value];
  if (!rival) return rows;
  const gap = (row) => Math.abs(row[probe] - row[rival]);
  return rows
    .filter((row) => row[probe] !== null && row[rival] !== null && row[probe] > 0.5 !== row[rival] > 0.5)
    .sort((a, b) => gap(b) - gap(a));
}

function drawStatements() {
  const rows = chosenStatements();
  if (order) {
    const { key, sign } = order;
    rows.sort((a, b) => sign * (typeof a[key] === "string" ? a[key].localeCompare(b[key]) : a[key] - b[key]));
  }
  const body = $("statements").tBodies[0];
  body.replaceChildren();
  for (const row of rows.slice(0, limit)) {
    const line = add(body, "tr");
    [row.statement, row.domain, row.label ? "true" : "false"].forEach((text) => add(line, "td", text));
    [row.residual, row.heads, row.answer].forEach((p) => add(line, "td", fixed(p), "number"));
  }
  for (const heading of $("statements").querySelectorAll("th")) {
    const sign = order?.key === heading.dataset.key ? order.sign : 0;
    heading.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
  }
  $("count").textContent = `${Math.min(limit, rows.length)} of ${rows.length} statements.`;
  $("more").hidden = rows.length <= limit;
}

function restart(newOrder) {
  [order, limit] = [newOrder, PAGE];
  drawStatements();
}

for (const heading of $("statements").querySelectorAll("th")) {
  const key = heading.dataset.key;
  heading.onclick = () => restart({ key, sign: order?.key === key ? -order.sign : 1 });
}
$("search").oninput = () => restart(order);
$("filter").onchange = $("probe").onchange = () => restart(null);
$("more").onclick = () => {
  limit += 4 * PAGE;
  drawStatements();
};
$("model").onchange = () => {
  drawHeads();
  restart(order);
};
drawHeads();
drawStatements();
