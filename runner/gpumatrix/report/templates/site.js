// ---- The page: the card, the filters, the best stack and the grid

const FILTERS = ["cuda", "cudnn", "theano", "verdict", "feature"];
const DAY = 86400000;
const MAX_SUGGESTIONS = 6;
const PAUSE = 700;

let panels, questions, filters, dialog;
let drawn; // the view of the grid on show, which opening a cell leaves as it is
let opener; // what had the focus before the details opened
let isClosing; // whether the history is on its way back from the details
let typing; // the field whose text has this step of the history
let pause; // the timer after which text that means nothing yet is answered

function go(changes, step = "pushState") {
  if (address(changes) !== (location.hash || "#")) history[step](null, "", address(changes));
  render();
}

/** Each cell that is opened takes a step of the history, whose state counts them. Closing takes them all back. */
function openCell(link) {
  const { card: gpu, cell } = link.dataset;
  clearTimeout(pause);
  if (!dialog.open) {
    if (gpu && gpu !== card?.name) go({ gpu, cell: "" });
    opener = link;
  }
  history.pushState((history.state ?? 0) + 1, "", address({ cell }));
  render();
}

function closeCell() {
  if (!dialog.open) return;
  hideDetails();
  isClosing = Boolean(history.state);
  if (isClosing) history.go(-history.state);
  else go({ cell: "" }, "replaceState");
}

function onHistory() {
  typing = null;
  if (isClosing) go({ cell: "" }, "replaceState");
  else render();
  isClosing = false;
}

/** The page follows a field as it is typed in. Leaving the field then changes nothing under a click. */
function onTyping({ target, key }) {
  if (target.tagName !== "INPUT" || (key && key !== "Enter")) return;
  const value = target.value.trim();
  const meant = target.name === "gpu" ? nameOfCard(value) : (!value || isDriver(value)) && value;
  const apply = () => {
    const before = location.hash;
    go({ [target.name]: meant || value, cell: "" }, typing === target ? "replaceState" : "pushState");
    typing = key ? null : location.hash === before ? typing : target;
  };
  clearTimeout(pause);
  if (target.name === "gpu" && !value) return;
  if (key || meant || !value) apply();
  else pause = setTimeout(apply, PAUSE);
}

function showDetails(entry, driver) {
  const close = element("button", { type: "button" }, "Close");
  close.onclick = closeCell;
  dialog.replaceChildren(detailsOf(entry, driver, close));
  opener ??= tileOf(entry);
  if (!dialog.open) dialog.showModal();
  close.focus();
  dialog.scrollTop = 0;
}

function hideDetails() {
  dialog.close();
  opener?.focus();
  opener = null;
}

// ---- Filtering

function matches(entry, wanted) {
  const [cuda, cudnn, theano] = entry.versions ?? [];
  const verdict = data.pool[entry.conflict] ? "no-driver" : entry.state;
  const values = { cuda, cudnn, theano, verdict, backend: entry.backend };
  const { feature, driver } = wanted;
  // A stack that cannot start on the card has no features there, whatever it passed on a CPU.
  const has = () => !["broken", "no-driver"].includes(verdict) && checksOf(entry).some((check) => check.name === feature && check.status === "pass");
  return (
    Object.entries(values).every(([name, value]) => !wanted[name] || wanted[name] === value) &&
    (!feature || has()) &&
    !(driver && driverObstacle(entry, driver))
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
      columns.add(tile.closest("td")?.cellIndex);
    }
  }
  for (const row of all("tbody tr, .others", panel)) row.hidden = !rows.has(row);
  for (const cell of all("tr > *", panel)) cell.hidden = !columns.has(cell.cellIndex);
  for (const grid of all(".grid", panel)) grid.hidden = !one("tbody tr:not([hidden])", grid);
  const first = one(".grid .tile:not([hidden])", panel);
  if (first) makeTabStop(first);
  one("#keys").hidden = !first;
  const recorded = tiles.filter((tile) => !tile.closest(".predicted"));
  const shown = recorded.filter((tile) => !tile.hidden).length;
  one("#shown").value = shown ? `${shown} of ${recorded.length} stacks` : "No recorded stack matches.";
}

/** The grid is one stop of the Tab key. */
function makeTabStop(tile) {
  for (const other of all(".tile", tile.closest(".grid"))) other.tabIndex = other === tile ? 0 : -1;
}

/** By the reader's clock, so that a site that nobody refreshes shows its age. */
function markAge(tile) {
  const { date } = entryOf(tile);
  if (Date.now() - Date.parse(date) > data.oldAfterDays * DAY && !one(".age", tile)) {
    tile.classList.add("old");
    tile.append(element("em", { class: "age" }, `old: ${date}`));
  }
}

// ---- The best stack

function noBest(shortlist, wanted) {
  const closest = wanted.driver && shortlist.find((entry) => matches(entry, { ...wanted, driver: "" }));
  const why = shortlist.length ? "No stack that this card can use fits your answers." : "No stack in this table, and none that the rules allow, can run on this card.";
  return [
    element("h2", {}, `No stack for ${card.name}`),
    element("p", {}, why),
    closest && element("p", {}, "With another driver, ", cellLink(closest, {}, titleOf(closest)), " would. ", named(driverObstacle(closest, wanted.driver))),
  ];
}

/** The shortlist comes ranked. The best stack is the first of it that suits the answers; the filters are for the grid. */
function bestBox({ driver, backend: asked }, isExample) {
  const wanted = { driver, backend: asked };
  const shortlist = data.views[card.view].shortlist.map((index) => data.entries[index]);
  const best = shortlist.find((entry) => matches(entry, wanted));
  if (!best) return noBest(shortlist, wanted);
  const [cuda, cudnn, theano] = best.versions ?? [];
  const version = (name, value) => element("span", {}, `${name} `, element("b", {}, value));
  const stack = cuda ? [version("CUDA", cuda), " ", cudnn === "none" ? element("span", {}, "no cuDNN") : version("cuDNN", cudnn), " ", version(best.fork || "Theano", theano), best.python && [" ", version("Python", best.python)]] : best.cell;
  const backend = { old: "It has theano.sandbox.cuda (device=gpu).", gpuarray: "It uses device=cuda." }[best.backend];
  const measuredBy = data.pool[best.measuredBy];
  const known = best.evidence === "rule" && best.state === "unverified" ? "The catalog's rules allow it, but nothing was tried for this card." : data.states[best.state];
  return [
    element(
      "div",
      { class: "answer" },
      element(
        "div",
        {},
        element("h2", {}, `${best.state === "works" ? "Best stack" : "Best candidate"} for ${card.name}`, card.capability && element("span", {}, ` · ${card.generation} ${card.capability}`), isExample && element("span", {}, " · an example: type your own card above")),
        element("p", { class: "stack", "data-cell": best.cell }, stack),
        element("p", {}, [known, measuredBy && `Measured by ${measuredBy}.`, driversNeeded(best), backend].filter(Boolean).join(" ")),
      ),
      cellLink(best, { class: tileOf(best).className }, faceOf(best)),
    ),
    ...paragraphs([...data.pool[best.remarks], ...data.pool[best.cautions]], { class: "caution" }),
    ...waysToGet(best),
  ];
}

// ---- Drawing

function unknownCard(typed) {
  const name = nameOfCard(typed);
  if (name) return element("p", {}, `No card that the catalog knows is ${name}. `, element("code", {}, `gpumatrix recommend --gpu ${name}`), " applies its rules.");
  const [otherMakers, needsNvidia] = data.spelling.foreign;
  if (new RegExp(otherMakers).test(typed.toLowerCase())) return element("p", {}, `${typed} is not NVIDIA's. ${needsNvidia} `, data.wheel && element("a", { href: address({ way: "no-gpu" }) }, "I have no GPU"));
  const key = keyOf(typed);
  const alike = new Set([...data.names].filter(([known]) => key && (known.includes(key) || key.includes(known))).map(([, name]) => name));
  const links = [...alike].slice(0, MAX_SUGGESTIONS).flatMap((name, index) => [index ? ", " : " Did you mean ", element("a", { href: address({ gpu: name, cell: "" }) }, name)]);
  return element("p", {}, `${typed} is not a card that the catalog knows. A compute capability such as sm_86 works too.`, links, links.length && "?");
}

function showChoices(given, typed) {
  for (const link of all("nav a")) {
    link.href = address({ gpu: link.dataset.card, cell: "" });
    link.ariaCurrent = link.dataset.card === card?.name ? "true" : null;
  }
  const [nav, current] = [one("nav"), one("nav [aria-current]")];
  if (current) nav.scrollLeft = current.offsetLeft - (nav.clientWidth - current.offsetWidth) / 2;
  const [gpu, driver] = [given.gpu ? (card?.name ?? typed) : "", given.driver ?? ""];
  const fields = questions.elements;
  // What is being typed stays as it is, if it means the same.
  if (![fields.gpu.value.trim(), nameOfCard(fields.gpu.value)].includes(gpu)) fields.gpu.value = gpu;
  if (fields.driver.value.trim() !== driver) fields.driver.value = driver;
  for (const select of all("form select")) {
    const value = given[select.name] ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
    select.classList.toggle("set", Boolean(value));
  }
  one("button", filters).hidden = !FILTERS.some((name) => given[name]);
}

function render() {
  const given = Object.fromEntries(view());
  const wanted = { ...given, driver: isDriver(given.driver ?? "") ? given.driver.trim().replace(/^\D/, "") : "" };
  const typed = given.gpu || one("main").dataset.first;
  const name = nameOfCard(typed);
  card = data.cards.has(name) ? { name, ...data.cards.get(name) } : null;
  const panel = panels[card?.view];
  const tiles = panel ? all(".tile", panel) : [];
  const base = JSON.stringify({ gpu: typed, ...given, cell: undefined });
  // Opening a cell names the card in the address, and changes nothing behind the details.
  const isExample = given.cell && drawn?.base === base ? drawn.isExample : !given.gpu;
  if (drawn?.base !== base || drawn.isExample !== isExample) {
    showChoices(given, typed);
    showWay(given.way, wanted.driver);
    for (const other of panels) other.classList.toggle("current", other === panel);
    filters.hidden = one("#best").hidden = !panel;
    if (panel) {
      filter(panel, wanted);
      tiles.forEach(markAge);
      for (const tile of tiles) tile.dataset.cell = entryOf(tile).link ?? entryOf(tile).cell;
      const here = address({ gpu: typed, cell: "" });
      for (const link of all("a[data-cell]", panel)) link.href = `${here}&cell=${encodeURIComponent(link.dataset.cell)}`;
      one("#best").replaceChildren(...bestBox(wanted, isExample).filter(Boolean));
    }
    for (const link of all("#news [data-cell]")) link.href = address({ gpu: link.dataset.card, cell: link.dataset.cell });
  }
  drawn = { base, isExample };

  const open = tiles.find((tile) => tile.dataset.cell === given.cell) ?? tiles.find((tile) => entryOf(tile).cell === given.cell);
  const notices = [
    ...(card?.notes ?? []),
    panel && !one(".grid, .outside", panel) && `Nothing was measured for capability ${card.capability}, so this answer comes from the catalog's rules alone.`,
    given.driver && !wanted.driver && `${given.driver} is not a driver's version, and is ignored. Give nvidia-smi's “Driver Version”, such as 535.104.05, not its “CUDA Version”.`,
    card && given.cell && !open && `This table has no result for ${given.cell} on ${card.name}.`,
  ];
  const notice = one("#notice");
  notice.replaceChildren(...(card || !typed ? [] : [unknownCard(typed)]), ...notices.filter(Boolean).map((text) => element("p", {}, text)));
  notice.hidden = !notice.textContent;
  document.title = [open && given.cell, `Theano on ${card?.name ?? "GPUs"}`].filter(Boolean).join(" · ");
  if (open) showDetails(entryOf(open), wanted.driver);
  else hideDetails();
}

/** Arrow keys move to the nearest tile in that direction. */
function step(event) {
  const from = event.target.closest(".grid .tile");
  const [x, y] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (!from || x === undefined || event.altKey || event.metaKey) return;
  const here = from.getBoundingClientRect();
  let [next, least] = [null, Infinity];
  for (const tile of all(".tile:not([hidden])", from.closest(x ? "tr" : "table"))) {
    const there = tile.getBoundingClientRect();
    const [across, down] = [there.left - here.left, there.top - here.top];
    const ahead = across * x + down * y;
    const distance = ahead + 1000 * Math.abs(across * y + down * x);
    if (ahead > 1 && distance < least) [next, least] = [tile, distance];
  }
  if (next) event.preventDefault();
  next?.focus();
}

// ---- Start

document.addEventListener("DOMContentLoaded", () => {
  data = JSON.parse(one("#data").textContent);
  data.cards = new Map(Object.entries(data.cards));
  data.names = new Map(Object.entries(data.spelling.names));
  data.causes = new Map(data.causes);
  panels = all(".panel");
  for (const panel of panels) panel.removeAttribute("id"); // anchors for readers without this script
  [questions, filters, dialog] = [one("#questions"), one("#filters"), one("dialog")];
  one("#cards").append(...[...data.cards].map(([name, { generation, capability }]) => new Option(`${generation} ${capability}`, name)));
  questions.onchange = filters.onchange = ({ target }) => target.tagName === "SELECT" && go({ [target.name]: target.value, cell: "" });
  questions.addEventListener("input", onTyping);
  questions.addEventListener("keydown", onTyping);
  questions.onsubmit = (event) => event.preventDefault();
  // A browser lists only the cards that match the field's text, so a click empties it.
  questions.elements.gpu.onpointerdown = ({ target }) => {
    if (target.value === card?.name) target.value = "";
  };
  questions.addEventListener("focusout", ({ target }) => {
    typing = null;
    if (target.name === "gpu" && (!target.value || nameOfCard(target.value) === card?.name)) target.value = view().has("gpu") ? (card?.name ?? "") : "";
  });
  one("#skip").onclick = () => (one(".current .tile[tabindex='0']") ?? one(".current .tile"))?.focus();
  addEventListener("focusin", ({ target }) => target.matches(".grid .tile") && makeTabStop(target));
  filters.onreset = (event) => {
    event.preventDefault();
    go(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    filters.elements.cuda.focus();
  };
  dialog.oncancel = (event) => {
    event.preventDefault();
    closeCell();
  };
  addEventListener("click", (event) => {
    if (event.target === dialog) return closeCell(); // the backdrop
    const link = event.target.closest("a[data-cell]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openCell(link);
  });
  one(".caveat a").onclick = (event) => {
    event.preventDefault();
    one("#legend").scrollIntoView();
  };
  addEventListener("keydown", step);
  addEventListener("hashchange", onHistory);
  addEventListener("popstate", () => isClosing && onHistory()); // the address may be the same as before
  startWays();
  render();
});
