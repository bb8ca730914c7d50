// The head map and the table of statements.
const data = JSON.parse($("data").textContent);
const current = () => data.models[state.model];
const fixed = (value) => (value === null ? "–" : value.toFixed(2));
const PAGE = state.limit;
const FILTERS = ["search", "domain", "form", "filter", "probe"];
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Home: [-Infinity, 0], End: [Infinity, 0] };

const nameOf = (head) => `${head.layer}.${head.head}`;

function describe(head) {
  const develop =
    `Head ${nameOf(head)}: accuracy ${fixed(head.accuracy)} on the develop blocks, ± ${fixed(head.accuracy_std)} over folds ` +
    `(shuffled labels: ${fixed(head.control)}), rank ${head.rank + 1} of ${current().heads.length}.`;
  if (head.test_accuracy === null) return develop;
  return `${develop} On the test blocks it has ${fixed(head.test_accuracy)} [${fixed(head.test_low)}, ${fixed(head.test_high)}].`;
}

let mappedModel = null;
function drawHeads() {
  const heads = current().heads;
  if (mappedModel !== state.model) mapHeads(heads);
  mappedModel = state.model;
  for (const cell of all("#heads button")) cell.setAttribute("aria-pressed", state.pinned.includes(cell.value));
  $("pinned").replaceChildren();
  for (const head of heads) if (state.pinned.includes(nameOf(head))) add($("pinned"), "li", describe(head));
}

function mapHeads(heads) {
  const grid = $("heads");
  const layers = [...new Set(heads.map((head) => head.layer))];
  const best = heads.reduce((top, head) => Math.max(top, head.accuracy), 0.6);
  const place = (element, column, row) => (element.style.gridArea = `${row + 2} / ${column + 2}`);
  const cells = layers.map(() => []);
  grid.replaceChildren();
  grid.style.setProperty("--layers", layers.length);
  $("head-figure").hidden = heads.length === 0;
  $("head-best").textContent = fixed(best);
  $("head").textContent = "Point at a head to see its numbers.";
  layers.forEach((layer, column) => place(add(grid, "span", layer, layers.length > 12 && column % 4 ? "minor" : ""), column, -1));
  new Set(heads.map((head) => head.head)).forEach((head) => place(add(grid, "span", head), -1, head));
  for (const head of heads) {
    const column = layers.indexOf(head.layer);
    const cell = (cells[column][head.head] = Object.assign(add(grid, "button"), { value: nameOf(head) }));
    place(cell, column, head.head);
    cell.style.background = `hsl(205 75% ${96 - 74 * Math.max(0, (head.accuracy - 0.5) / (best - 0.5))}%)`;
    cell.setAttribute("aria-label", describe(head));
    // The map is one stop for the Tab key, at first on the best head, and the arrow keys move within it.
    cell.tabIndex = head.rank === 0 ? 0 : -1;
    cell.onpointerenter = () => ($("head").textContent = describe(head));
    cell.onfocus = () => {
      grid.querySelector("[tabindex='0']").tabIndex = -1;
      cell.tabIndex = 0;
      $("head").textContent = describe(head);
    };
    cell.onkeydown = (event) => {
      if (!(event.key in MOVES) || event.altKey || event.metaKey) return;
      event.preventDefault();
      const [right, down] = MOVES[event.key];
      const within = (list, index) => list[Math.max(0, Math.min(list.length - 1, index))];
      within(within(cells, column + right), head.head + down).focus();
    };
    cell.onclick = () => {
      const others = state.pinned.filter((name) => name !== cell.value);
      update({ pinned: others.length < state.pinned.length ? others : [...others, cell.value] });
    };
  }
}

// Without case or accents. In a script that has no spaces, each character is a word, and so is any symbol.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{N}]+|\S/gu;
const wordsOf = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().match(WORD) ?? [];
for (const row of data.statements) row.words = new Set(wordsOf(`${row.statement} ${row.domain}`));

function chosenStatements() {
  const words = wordsOf(state.search);
  const probe = state.probe;
  const rival = { wrong: "label", disagree: "answer" }[state.filter];
  let rows = data.statements
    .map((row, index) => {
      const [residual, heads, answer] = current().p[index];
      return { ...row, residual, heads, answer };
    })
    .filter((row) => row.residual !== null || row.heads !== null)
    .filter((row) => (!state.domain || row.domain === state.domain) && (!state.form || row.form === state.form))
    .filter((row) => words.every((word) => row.words.has(word)));
  if (rival) {
    const distance = (row) => Math.abs(row[probe] - row[rival]);
    rows = rows
      .filter((row) => row[probe] !== null && row[rival] !== null && row[probe] > 0.5 !== row[rival] > 0.5)
      .sort((a, b) => distance(b) - distance(a));
  }
  if (state.order) {
    const { key, sign } = state.order;
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b);
    rows.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * compare(a[key], b[key]));
  }
  return rows;
}

function whyNone() {
  if (!current().p.some((row) => row[0] !== null)) return "Neither Accuracy nor Logic ran for this model.";
  const hint = state.filter === "disagree" ? " The model's own answer is known only where Accuracy has it as a baseline." : "";
  return `No statement matches.${hint}`;
}

function drawStatements() {
  for (const id of FILTERS) if ($(id).value !== state[id]) $(id).value = state[id];
  const rows = chosenStatements();
  const body = $("statements").tBodies[0];
  body.replaceChildren();
  for (const row of rows.slice(0, state.limit)) {
    const line = add(body, "tr");
    add(line, "td", row.statement, "prose");
    [row.domain, row.label ? "true" : "false"].forEach((text) => add(line, "td", text));
    [row.residual, row.heads, row.answer].forEach((p) => add(line, "td", fixed(p), "number"));
    add(line, "td", row.form);
  }
  for (const heading of all("#statements th")) {
    const sign = state.order?.key === heading.dataset.key ? state.order.sign : 0;
    heading.setAttribute("aria-sort", ["descending", "none", "ascending"][sign + 1]);
  }
  $("count").textContent = rows.length ? `${Math.min(state.limit, rows.length)} of ${rows.length} statements.` : whyNone();
  $("more").hidden = rows.length <= state.limit;
}

// A leading apostrophe keeps a spreadsheet from running text as a formula.
function csvCell(value) {
  return typeof value === "string" ? `"${value.replace(/^(?=[=+\-@])/, "'").replaceAll('"', '""')}"` : (value ?? "");
}

$("save-statements").onclick = () => {
  const headings = all("#statements th");
  const rows = chosenStatements().map((row) => headings.map((heading) => row[heading.dataset.key]));
  const lines = [headings.map((heading) => heading.textContent), ...rows].map((row) => `${row.map(csvCell).join(",")}\n`);
  $("save-statements").href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
};
for (const key of ["domain", "form"]) {
  for (const value of [...new Set(data.statements.map((row) => row[key]))].sort()) add($(key), "option", value).value = value;
}
for (const id of FILTERS) {
  const keepsOrder = id !== "filter" && id !== "probe";
  $(id).oninput = () => update({ [id]: $(id).value, limit: PAGE, order: keepsOrder ? state.order : null });
}
for (const heading of all("#statements th")) {
  const key = heading.dataset.key;
  heading.onclick = () => update({ order: { key, sign: state.order?.key === key ? -state.order.sign : 1 }, limit: PAGE });
}
$("more").onclick = () => {
  const first = state.limit;
  update({ limit: first + 4 * PAGE });
  Object.assign($("statements").tBodies[0].rows[first], { tabIndex: -1 }).focus();
};
$("head-name").onchange = () => {
  const name = $("head-name").value.trim();
  const cell = all("#heads button").find((own) => own.value === name);
  if (cell && !state.pinned.includes(name)) cell.click();
  if (!cell && name) $("head").textContent = `There is no head ${name}. Write its layer, a full stop, and its number.`;
};
painters.push(drawHeads, drawStatements);
restore();
