// ---- A cell's details

const STATUS_SYMBOLS = { pass: "✓", fail: "✕", crash: "✕", timeout: "✕", "n/a": "·", "not-run": "–" };

const pairs = (list) => element("dl", {}, list.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
const part = (title, ...content) => [element("h3", {}, title), ...content];
const folded = (title, ...content) => element("details", {}, element("summary", {}, title), ...content);

function whyItFails(entry, cause, checks, otherStack) {
  const [meaning, fix, isInTheStack] = data.causes.get(cause) ?? [];
  const [cudnnCause, whichWay] = data.pool[entry.cudnn] ?? [];
  const sentence = (cause === cudnnCause && whichWay) || meaning || (!cause && "The cause is not a known one; the log may show it.");
  return element(
    "div",
    { class: "problem" },
    element("h3", {}, `Why ${checks.map((check) => check.name).join(", ")} ${checks.length > 1 ? "fail" : "fails"}`),
    element("p", {}, sentence, cause && element("span", { class: "soft" }, ` (${cause})`)),
    paragraphs([checks[0].detail], { class: "said soft" }),
    checks[0].output && folded(`What ${checks[0].name} printed`, code(checks[0].output, "the output")),
    fix && !(isInTheStack && otherStack) && element("p", {}, element("b", {}, "Fix: "), fix),
  );
}

function nearest(entry, other, driver) {
  const changed = ["CUDA", "cuDNN", "Theano"].flatMap((name, axis) => {
    const [from, to] = [entry.versions?.[axis], other.versions?.[axis]];
    return from && from !== to ? [`${name} ${from} → ${to}`] : [];
  });
  const how = `${other.state} (${data.evidence[other.evidence][0]})`;
  return element(
    "div",
    { class: "problem nearest" },
    element("h3", {}, `Fix: the nearest stack with no failure on ${card.name}${driver ? ` for driver ${driver}` : ""}`),
    element("p", {}, cellLink(other, {}, titleOf(other))),
    paragraphs([`${changed.length ? `${changed.join(", ")}. ` : ""}Its verdict is ${how}. ${driversNeeded(other)}`], { class: "soft" }),
    paragraphs(data.pool[other.cautions], { class: "caution" }),
    waysToGet(other),
  );
}

const failedChecks = (entry) => (entry.failure ? [] : checksOf(entry).filter((check) => FAILED.includes(check.status)));

/** The stack to take instead of one that fails or that the driver cannot run, if there is any. */
function fixOf(entry, driver) {
  const isBlocked = (each) => driver && driverObstacle(each, driver);
  if (entry.failure || !(failedChecks(entry).length || data.pool[entry.conflict] || isBlocked(entry))) return null;
  return data.pool[entry.nearest].map((index) => data.entries[index]).find((other) => !isBlocked(other));
}

function problems(entry, fix, driver) {
  if (entry.failure) {
    const [phase, message] = entry.failure;
    return [element("div", { class: "problem" }, part(phase === "not-run" ? "Not run" : `Stopped in phase ${phase}`, element("p", {}, message)))];
  }
  const failed = failedChecks(entry);
  const causes = [...new Set(failed.map((check) => check.cause))];
  const isForOtherDrivers = fix === undefined && driver && data.pool[entry.nearest].length;
  return [
    ...causes.map((cause) => whyItFails(entry, cause, failed.filter((check) => check.cause === cause), fix)),
    fix && nearest(entry, fix, driver),
    isForOtherDrivers && element("p", { class: "caution" }, `No stack with this backend and no failure runs on driver ${driver}.`),
  ];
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
    element("td", {}, remarks.filter(Boolean).map(named).join("\n")),
  );
}

function moment(index) {
  const [date, state, words, isCurrent] = data.pool[index];
  const symbol = element("b", { class: state, "data-symbol": data.symbols[state] });
  return [date || "undated", element("span", {}, symbol, words, isCurrent && element("b", {}, " ← shown here"))];
}

function logOf(entry) {
  const log = data.pool[entry.log];
  const isShared = checksOf(entry).some((check) => check.evidence === "compile");
  return (
    (log || entry.logFile) &&
    folded(
      "Log",
      isShared && element("p", { class: "soft" }, "One run compiles for many cards, so this log has lines for other cards too. This card's own outcomes are under Checks."),
      log && code(log, "the log"),
      entry.logFile && element("p", {}, element("a", { href: entry.logFile }, "The full log")),
    )
  );
}

/** What a tile's verdict means, in sentences. */
function meaningOf(entry) {
  const conflict = data.pool[entry.conflict];
  if (conflict) return named(`No driver runs both this stack and this card. ${conflict}`);
  const outdated = entry.outdated && "Its packages or patches have changed since.";
  return [data.states[entry.state], data.evidence[entry.evidence]?.[1], outdated].filter(Boolean).join(" ");
}

const faceOf = (entry) => [...tileOf(entry).cloneNode(true).childNodes].filter((node) => !node.classList?.contains("name"));

function detailsOf(entry, driver, close) {
  const [facts, observed, notes, rerun, remarks, cautions] = ["facts", "observed", "notes", "rerun", "remarks", "cautions"].map((name) => data.pool[entry[name]]);
  const heads = ["Check", "Result", "Evidence", "Detail"].map((name) => element("th", { scope: "col" }, name));
  const starts = entry.state !== "broken" && !data.pool[entry.conflict];
  const fix = fixOf(entry, driver);
  const ways = starts ? waysToGet(entry) : [];
  return element(
    "div",
    { class: "body" },
    element("div", { class: "top" }, element("div", {}, element("h2", { id: "details-title" }, titleOf(entry)), element("p", {}, `${entry.evidence === "gpu" ? "on" : "for"} ${card.name}`, entry.date && `, measured ${entry.date}`)), close),
    element("div", { class: "summary" }, element("div", { class: tileOf(entry).className }, faceOf(entry)), element("p", {}, meaningOf(entry))),
    paragraphs([...remarks, starts && driver && entry.versions && driverObstacle(entry, driver), ...(starts ? cautions : [])], { class: "caution" }),
    problems(entry, fix, driver),
    ways.length && (fix ? folded("Get this stack anyway", ...ways) : part("Get it", ...ways)),
    part("Checks", element("table", { class: "checks" }, element("thead", {}, element("tr", {}, heads)), element("tbody", {}, checksOf(entry).map(checkRow)))),
    rerun && part("Measure it again", code(rerun, "the command")),
    part("The run", pairs([["Cell", entry.cell], ...facts])),
    notes.length && element("ul", {}, notes.map((note) => element("li", {}, note))),
    observed.length && part("Versions seen inside", pairs(observed)),
    entry.history.length && part("History", pairs(entry.history.map(moment))),
    logOf(entry),
  );
}
