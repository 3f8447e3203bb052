// The view lives in the address: #gpu=T4&cuda=11.8&cell=... Everything on the page follows from it.
// Text from records only ever becomes text nodes.
"use strict";
document.documentElement.classList.add("js");

const FILTERS = ["cuda", "cudnn", "theano", "verdict", "feature"];
const STATUS_SYMBOLS = { pass: "✓", fail: "✕", crash: "✕", timeout: "✕", "n/a": "·", "not-run": "–" };
const FAILED = ["fail", "crash", "timeout"];
const DAY = 86400000;

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
let data, panels, filters, dialog;
let drawn; // the address of the grid on show, which opening a cell leaves as it is

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const entryOf = (tile) => data.entries[tile.dataset.entry];

function checksOf(entry) {
  return entry.checks.map((index) => {
    const [name, status, evidence, cause, detail, flaky, ...warnings] = data.pool[index];
    return { name, status, evidence, cause, detail, flaky, warnings };
  });
}

// ---- The address

const view = () => new URLSearchParams(location.hash.slice(1));

function address(changes) {
  const next = view();
  if (!next.has("gpu")) next.set("gpu", one("main").dataset.first);
  next.delete("legend");
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return `#${next}`;
}

function go(changes) {
  history.pushState(null, "", address(changes));
  render();
}

// ---- The grid

/** The panel to show for a card, and a warning where it is another card's. */
function panelFor(name) {
  if (panels.has(name)) return [panels.get(name), ""];
  const capability = data.cards.find((card) => card[0] === name)?.[1];
  const twin = capability && data.cards.find((card) => card[1] === capability && panels.has(card[0]))?.[0];
  if (!twin) return [null, name && `This table has no results for ${name}${capability ? ` or any card of compute capability ${capability}` : ""}.`];
  return [
    panels.get(twin),
    `${name} has no results of its own, so these are for ${twin}, which shares its compute capability (${capability}). ` +
      `What was compiled or predicted holds for both; “on card” means on ${twin}.`,
  ];
}

function matches(entry, wanted) {
  const [cuda, cudnn, theano] = entry.versions ?? [];
  const values = { cuda, cudnn, theano, verdict: entry.state };
  const feature = wanted.get("feature");
  // A stack that cannot start on the card has no features there, whatever it passed on a CPU.
  const has = () => entry.state !== "broken" && checksOf(entry).some((check) => check.name === feature && check.status === "pass");
  return (
    Object.entries(values).every(([name, value]) => !wanted.get(name) || wanted.get(name) === value) &&
    (!feature || has())
  );
}

function filter(panel, wanted) {
  const tiles = all(".grid .tile, .others .tile", panel);
  const rows = new Set();
  const columns = new Set([0]);
  for (const tile of tiles) {
    tile.hidden = !matches(entryOf(tile), wanted);
    if (!tile.hidden) {
      rows.add(tile.closest("tr, .others"));
      columns.add(tile.parentNode.cellIndex);
    }
  }
  for (const row of all("tbody tr, .others", panel)) row.hidden = !rows.has(row);
  for (const cell of all("tr > *", panel)) cell.hidden = !columns.has(cell.cellIndex);
  for (const grid of all(".grid", panel)) grid.hidden = !one("tbody tr:not([hidden])", grid);
  const shown = tiles.filter((tile) => !tile.hidden).length;
  one("#shown").value = shown ? `${shown} of ${tiles.length} stacks` : "No stack matches these filters.";
}

/** By the reader's clock, so that a site that nobody refreshes shows its age. */
function markAge(tile) {
  const { date } = entryOf(tile);
  if (Date.now() - Date.parse(date) > data.oldAfterDays * DAY && !one(".age", tile)) {
    tile.classList.add("old");
    tile.append(element("em", { class: "age" }, `old: ${date}`));
  }
}

function render() {
  const wanted = view();
  const card = wanted.get("gpu") || one("main").dataset.first;
  const [panel, warning] = panelFor(card);
  for (const other of panels.values()) other.classList.toggle("current", other === panel);
  for (const link of all("nav a")) {
    link.href = address({ gpu: link.dataset.card, cell: "" });
    link.ariaCurrent = link.dataset.card === panel?.dataset.card ? "true" : null;
  }
  one("#other-card").value = !panels.has(card) && data.cards.some(([name]) => name === card) ? card : "";
  for (const name of FILTERS) {
    const select = filters.elements[name];
    const value = wanted.get(name) ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
    select.classList.toggle("set", Boolean(value));
  }
  one("button", filters).hidden = !FILTERS.some((name) => wanted.get(name));
  filters.hidden = !panel;

  const tiles = panel ? all(".tile", panel) : [];
  const base = address({ cell: "" });
  if (panel && drawn !== base) {
    if (filters.parentNode !== panel) one(".best", panel).after(filters);
    filter(panel, wanted);
    tiles.forEach(markAge);
    for (const link of [...tiles, ...all("a[data-cell]", panel)]) {
      link.href = `${base}&cell=${encodeURIComponent(link.dataset.cell ?? entryOf(link).cell)}`;
    }
  }
  drawn = base;
  const cell = wanted.get("cell");
  const open = tiles.findLast((tile) => entryOf(tile).cell === cell);
  const notice = one("#notice");
  notice.textContent = warning || (cell && !open ? `This table has no result for ${cell} on ${card}.` : "");
  notice.hidden = !notice.textContent;
  document.title = [open && cell, card && `Theano on ${card}`].filter(Boolean).join(" · ") || document.title;
  if (open) showDetails(open);
  else dialog.close();
}

/** Arrow keys move to the next tile in that direction. */
function step(event) {
  const cell = event.target.closest(".grid td");
  const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!cell || !move || event.altKey || event.metaKey) return;
  const { rows } = cell.closest("table");
  for (let distance = 1; ; distance++) {
    const next = rows[cell.parentNode.rowIndex + move[0] * distance]?.cells[cell.cellIndex + move[1] * distance];
    if (!next) return;
    const tile = one(".tile:not([hidden])", next);
    if (tile) {
      event.preventDefault();
      return tile.focus();
    }
  }
}

// ---- A cell's details

function code(text, label) {
  const block = element("pre", { tabindex: 0 }, text);
  const button = element("button", { type: "button", "aria-label": `Copy ${label}` }, "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(block);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // plain HTTP has no clipboard
    }
  };
  return element("div", { class: "code" }, block, button);
}

const pairs = (list) => element("dl", {}, list.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
const part = (title, ...content) => [element("h3", {}, title), ...content];
const folded = (title, ...content) => element("details", {}, element("summary", {}, title), ...content);

function problems(entry) {
  if (entry.failure) {
    const [phase, message] = entry.failure;
    return [element("div", { class: "problem" }, part(phase === "not-run" ? "Not run" : `Stopped in phase ${phase}`, element("p", {}, message)))];
  }
  const failed = checksOf(entry).filter((check) => FAILED.includes(check.status));
  return [...new Set(failed.map((check) => check.cause))].map((cause) => {
    const checks = failed.filter((check) => check.cause === cause);
    const [meaning, fix] = new Map(data.causes).get(cause) ?? [];
    return element(
      "div",
      { class: "problem" },
      element("h3", {}, `Why ${checks.map((check) => check.name).join(", ")} ${checks.length > 1 ? "fail" : "fails"}`),
      element("p", {}, meaning || (!cause && "The cause is not a known one; the log may show it."), cause && element("span", { class: "soft" }, ` (${cause})`)),
      checks[0].detail && element("p", { class: "said soft" }, checks[0].detail),
      fix && element("p", {}, element("b", {}, "Fix: "), fix),
    );
  });
}

function checkRow(check) {
  const tried = !["n/a", "not-run"].includes(check.status);
  const tone = check.status === "pass" && check.evidence === "gpu" ? "works" : check.status;
  const remarks = [check.flaky && "Flaky: it changed its result between tries.", check.detail, ...check.warnings.map((text) => `Warning: ${text}`)];
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, check.name),
    element("td", {}, element("b", { class: tone, "data-symbol": STATUS_SYMBOLS[check.status] }, check.status.replace("-", " "))),
    element("td", {}, tried && element("span", { class: `chip by-${check.evidence}` }, data.evidence[check.evidence][0])),
    element("td", {}, remarks.filter(Boolean).join("\n")),
  );
}

function moment(index) {
  const [date, state, words, isCurrent] = data.pool[index];
  const symbol = element("b", { class: state, "data-symbol": data.symbols[state] });
  return [date || "undated", element("span", {}, symbol, words, isCurrent && element("b", {}, " ← shown here"))];
}

function showDetails(tile) {
  const entry = entryOf(tile);
  const [facts, observed, notes, log, dockerfile, rerun] = ["facts", "observed", "notes", "log", "dockerfile", "rerun"].map((name) => data.pool[entry[name]]);
  const [cuda, cudnn, theano] = entry.versions ?? [];
  const title = cuda ? `CUDA ${cuda} · ${cudnn === "none" ? "no cuDNN" : `cuDNN ${cudnn}`} · Theano ${theano}` : entry.cell;
  const close = element("button", { type: "button", autofocus: "" }, "Close");
  close.onclick = () => go({ cell: "" });
  const verdict = element("div", { class: tile.className }, [...tile.cloneNode(true).childNodes]);
  const meaning = [data.states[entry.state], data.evidence[entry.evidence]?.[1], entry.outdated && "Its packages or patches have changed since."];
  const heads = ["Check", "Result", "Evidence", "Detail"].map((name) => element("th", { scope: "col" }, name));
  dialog.replaceChildren(
    element(
      "div",
      { class: "body" },
      element("div", { class: "top" }, element("div", {}, element("h2", { id: "details-title" }, title), element("p", {}, `on ${entry.card}`, entry.date && `, measured ${entry.date}`)), close),
      element("div", { class: "summary" }, verdict, element("p", {}, meaning.filter(Boolean).join(" "))),
      problems(entry),
      part("Checks", element("table", { class: "checks" }, element("thead", {}, element("tr", {}, heads)), element("tbody", {}, checksOf(entry).map(checkRow)))),
      rerun && part("Reproduce it", code(rerun, "the command")),
      part("The run", pairs([["Cell", entry.cell], ...facts])),
      notes.length && element("ul", {}, notes.map((note) => element("li", {}, note))),
      observed.length && part("Versions seen inside", pairs(observed)),
      entry.history.length && part("History", pairs(entry.history.map(moment))),
      (log || entry.logFile) && folded("Log", log && code(log, "the log"), entry.logFile && element("p", {}, element("a", { href: entry.logFile }, "The full log"))),
      dockerfile && folded("Dockerfile", code(dockerfile, "the Dockerfile")),
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

// ---- Start

function listOtherCards(select) {
  const groups = new Map();
  for (const [name, , generation] of data.cards.filter(([name]) => !panels.has(name))) {
    if (!groups.has(generation)) groups.set(generation, select.appendChild(element("optgroup", { label: generation })));
    groups.get(generation).append(new Option(name));
  }
  select.onchange = () => go({ gpu: select.value, cell: "" });
}

document.addEventListener("DOMContentLoaded", () => {
  data = JSON.parse(one("#data").textContent);
  panels = new Map(all(".panel").map((panel) => [panel.dataset.card, panel]));
  for (const panel of panels.values()) panel.removeAttribute("id"); // anchors for readers without this script
  filters = one("#filters");
  dialog = one("dialog");
  listOtherCards(one("#other-card"));
  filters.onchange = ({ target }) => go({ [target.name]: target.value });
  filters.onreset = (event) => {
    event.preventDefault();
    go(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    filters.elements.cuda.focus();
  };
  dialog.oncancel = () => go({ cell: "" });
  dialog.onclick = ({ target }) => {
    if (target === dialog) go({ cell: "" }); // the backdrop
  };
  one(".caveat a").onclick = (event) => {
    event.preventDefault();
    one("#legend").scrollIntoView();
  };
  addEventListener("keydown", step);
  addEventListener("hashchange", render);
  render();
});
