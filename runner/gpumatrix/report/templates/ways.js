// ---- The ways in, and the box that finds a message's page

const MAX_MESSAGES = 6;
const PYMC3 = "pymc3==3.11.6";
const LONGEST_PASTE = 100000; // of a longer one, this much of each end is searched

/** As diagnosis/patterns.py does it. */
function normalized(text) {
  const spaced = [...text.toLowerCase().replaceAll("\\", "/")].map((char) => (data.kept.includes(char) ? char : " ")).join("");
  return spaced.replace(/(?<=\d) +(?=\d)/g, "~").replaceAll(" ", "");
}

/** The messages that the text has, the most telling first, and then those of which it is a part. */
function messagesIn(pasted) {
  const text = normalized(pasted.length > 2 * LONGEST_PASTE ? pasted.slice(0, LONGEST_PASTE) + pasted.slice(-LONGEST_PASTE) : pasted);
  const has = ([title, , expressions]) => text.includes(normalized(title)) || expressions.some((each) => new RegExp(each).test(text));
  const isPartOf = ([title]) => text.length > 3 && normalized(title).includes(text);
  return [...new Set([...data.messages.filter(has), ...data.messages.filter(isPartOf)])].slice(0, MAX_MESSAGES);
}

function showMessages({ target }) {
  const found = messagesIn(target.value);
  const whole = element("a", { href: address({ way: "error" }) }, "gpumatrix diagnose");
  const parts = [
    element("ul", {}, found.map(([title, path]) => element("li", {}, element("a", { href: path }, title)))),
    element("p", {}, found.length ? "" : "No known message is in this text. ", "For a whole log, ", whole, " weighs the messages, and reasons from where the error arose."),
  ];
  target.nextElementSibling.replaceChildren(...(target.value.trim() ? parts : []));
}

function forPymc3(driver) {
  const shortlist = data.views[card?.view]?.shortlist.map((index) => data.entries[index]) ?? [];
  const best = shortlist.find((entry) => entry.fork && entry.patchedFrom && !(driver && driverObstacle(entry, driver)));
  if (!best) return [element("p", {}, "This table has no such stack for the card and the driver below.")];
  return [
    element("p", {}, `For ${card.name} it is `, cellLink(best, {}, titleOf(best)), ". This writes it as an environment, with a Jupyter kernel:"),
    commandBlock([...installCommands(), `gpumatrix env ${quoted(best.cell)} --package ${PYMC3} --kernel --out pymc3-env`], "the commands for PyMC3"),
  ];
}

function showWay(chosen, driver) {
  for (const link of all(".ways-in a")) {
    link.href = address({ way: link.dataset.way === chosen ? "" : link.dataset.way, cell: "" });
    link.ariaExpanded = link.dataset.way === chosen;
  }
  for (const section of all(".way")) section.hidden = section.dataset.way !== chosen;
  one("#pymc3")?.replaceChildren(...forPymc3(driver));
}

function startWays() {
  for (const holder of all("[data-commands]")) holder.replaceChildren(commandBlock([...installCommands(), ...holder.textContent.split("\n")], "the commands"));
  one("#finder textarea")?.addEventListener("input", showMessages);
}
