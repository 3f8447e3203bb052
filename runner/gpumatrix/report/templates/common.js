// The view lives in the address: #gpu=T4&cuda=11.8&cell=... Everything on the page follows from it.
// Text from records only ever becomes text nodes.
"use strict";
document.documentElement.classList.add("js");

const FAILED = ["fail", "crash", "timeout"];

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
let data; // see site_data.py
let card; // the card on show: an item of data.cards, with its name

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter(Boolean));
  return node;
}

const entryOf = (tile) => data.entries[tile.dataset.entry];
const tileOf = (entry) => one(`.panel [data-entry="${data.entries.indexOf(entry)}"]`);
/** The cards of one capability share their sentences, which leave a place for the name. */
const named = (text) => text.replaceAll(data.anyCard, () => card.name);

function checksOf(entry) {
  return data.pool[entry.checks].map((index) => {
    const [name, status, evidence, cause, detail, output, flaky, ...warnings] = data.pool[index];
    return { name, status, evidence, cause, detail, output, flaky, warnings };
  });
}

function titleOf(entry) {
  const [cuda, cudnn, theano] = entry.versions ?? [];
  return cuda ? `CUDA ${cuda} · ${cudnn === "none" ? "no cuDNN" : `cuDNN ${cudnn}`} · ${entry.fork || "Theano"} ${theano}` : entry.cell;
}

const paragraphs = (texts, attributes = {}) => texts.filter(Boolean).map((text) => element("p", attributes, named(text)));

function code(text, label, shown = text) {
  const block = element("pre", { tabindex: 0 }, shown);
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

function commandBlock(lines, label) {
  const words = (line) => line.split(" ").flatMap((word, index) => [index && " ", element("span", {}, word)]);
  return code(lines.join("\n"), label, lines.map((line, index) => element("div", {}, words(line), index < lines.length - 1 && "\n")));
}

// ---- The address

const view = () => new URLSearchParams(location.hash.slice(1));

function address(changes) {
  const next = view();
  if (changes.cell && !next.has("gpu")) next.set("gpu", one("main").dataset.first);
  next.delete("legend");
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return `#${next}`;
}

/** A link that opens a cell of the card on show. */
const cellLink = (entry, attributes, ...children) =>
  element("a", { ...attributes, href: address({ cell: entry.cell }), "data-cell": entry.cell }, ...children);

// ---- Names and drivers, read as --gpu and --driver read them

const keyOf = (text) => data.spelling.steps.reduce((key, [pattern, to]) => key.replace(new RegExp(pattern, "g"), to), text.toLowerCase());

function nameOfCard(typed) {
  if (data.cards.has(typed)) return typed;
  const capability = typed.trim().toLowerCase().match(new RegExp(data.spelling.capability));
  return capability ? `sm_${capability[1]}${capability[2]}` : data.names.get(keyOf(typed.trim()));
}

const numbers = (version) => (version.match(/\d+/g) ?? []).map(Number);
const isDriver = (text) => /^[vr]?[1-9]\d\d(\.\d{1,6}){0,3}$/i.test(text.trim());

/** Why the driver cannot run an entry, or "" if it can. A bare branch such as 535 can if any release of it could. */
function driverObstacle(entry, driver) {
  const [least, below, whyLeast, whyBelow] = data.pool[entry.drivers] ?? [""];
  const [have, need] = [numbers(driver), numbers(least)];
  if (!need.length) return "The record does not say which driver it needs.";
  if (below && have[0] >= below) return `Driver ${driver} is too new: ${whyBelow}.`;
  const differs = need.slice(0, have.length).findIndex((number, index) => number !== have[index]);
  return differs >= 0 && have[differs] < need[differs] ? `${whyLeast}, and yours is ${driver}.` : "";
}

function driversNeeded(entry) {
  const range = data.pool[entry.drivers]?.[4];
  return range && !data.pool[entry.conflict] ? `It needs ${range}.` : "";
}
