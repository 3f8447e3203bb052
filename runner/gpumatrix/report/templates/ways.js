// ---- The ways in, and the box that finds a message's page

const MAX_MESSAGES = 6;
const PYMC3 = "pymc3==3.11.6";
const PYMC3_ON_A_CPU = "cuda11.8-nocudnn-theano1.1.2-patched";
const LONGEST_PASTE = 100000; // of a longer one, this much of each end is searched

/** As diagnosis/patterns.py does it. */
function normalized(text) {
  const spaced = [...text.toLowerCase().replaceAll("\\", "/")].map((char) => (data.kept.includes(char) ? char : " ")).join("");
  return spaced.replace(/(?<=\d) +(?=\d)/g, "~").replaceAll(" ", "");
}

/** The messages that the text has, the most telling first, or else those of which it is a part. */
function messagesIn(pasted) {
  const text = normalized(pasted.length > 2 * LONGEST_PASTE ? pasted.slice(0, LONGEST_PASTE) + pasted.slice(-LONGEST_PASTE) : pasted);
  const isIn = ([title]) => text.includes(normalized(title));
  const matches = ([, , expressions]) => expressions.some((each) => new RegExp(each).test(text));
  const isPartOf = ([title]) => text.length > 3 && normalized(title).includes(text);
  const found = data.messages.filter((message) => isIn(message) || matches(message));
  const whole = data.messages.filter((message) => isIn(message) && isPartOf(message));
  return [...new Set([...whole, ...(found.length ? found : data.messages.filter(isPartOf))])].slice(0, MAX_MESSAGES);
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
  const which = best
    ? [view().has("gpu") ? `For the ${card.name} it is ` : `For a ${card.name}, as an example, it is `, cellLink(best, {}, titleOf(best)), "."]
    : ["This table has no such stack for the card and the driver below, so use the CPU: set THEANO_FLAGS=device=cpu."];
  return [
    element("p", {}, which, " This writes an environment, with a Jupyter kernel:"),
    commandBlock([...installCommands(), `gpumatrix env ${quoted(best?.cell ?? PYMC3_ON_A_CPU)} --package ${PYMC3} --kernel --out pymc3-env`], "the commands for PyMC3"),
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
