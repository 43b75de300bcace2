// The report of one run. Rows are built a page at a time, so that thousands of trials stay quick.

const PAGE_SIZE = 50;
const NEEDS_ATTENTION = ["running", "failed", "error", "stopped", "xfailed"];
// One of these in the filter asks for a state, so "pass" does not find "password".
const STATE_WORDS = new Set(`pass passed fail failed not_verified stale pending skipped stopped running error xfailed flaky`.split(" "));
const shown = { outcome: "", query: "", trial: "", limit: PAGE_SIZE };
const rows = new WeakMap(), searchTexts = new WeakMap(), cards = new Map(), chipOf = new Map();
const problems = data.trials.filter((trial) => ["failed", "error"].includes(trial.outcome));
// Several failures stay closed, so that all of them fit on the first screen.
const alone = [data.trials, problems].find((trials) => trials.length === 1) ?? [];
const opened = new Set(alone.map((trial) => trial.id));

const hero = h("div.hero"), chips = h("div.line", { role: "group", "aria-label": "Outcome" });
const list = h("div.groups"), findings = h("div", { id: "more" });
const search = h("input.button", {
  type: "search", placeholder: "Filter trials", "aria-label": "Filter trials", autocomplete: "off",
  oninput: () => narrow({ query: search.value }),
});
const more = h("button.button.show-more", {
  onclick() {
    const before = new Set(heads());
    shown.limit *= 4;
    drawTrials();
    heads().find((head) => !before.has(head)).focus();
  },
});
const heads = () => [...list.querySelectorAll(".trial > summary")];

function kept(cache, key, make) {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key);
}

function drawSummary() {
  const { run } = data, verdict = connection.hidden ? run.verdict : "DISCONNECTED";
  const figure = ([label, value, detail]) => h("div", h("dt", label), h("dd", h("b", value), h("small", detail)));
  document.title = `${verdict}: ${run.title}`;
  document.body.classList.toggle("disconnected", !connection.hidden);
  hero.replaceChildren(
    h("div", h("div.line", badge(verdict), h("span.soft", when(run.started)), tag(`run ${run.id}`)), h("h1", run.title)),
    h("dl.figures", run.figures.map(figure)),
    shares([...run.groups, { outcome: "not_started", name: "to come", count: run.to_come }]));
  const offered = run.groups.filter((group) => group.count || group.outcome === shown.outcome);
  arrange(chips, [{ outcome: "", name: "all", count: data.trials.length }, ...offered].map(chip));
  const gathered = JSON.stringify([run.friction, run.coverage, run.exercised, run.scores]);
  if (findings.gathered === gathered) return;
  findings.gathered = gathered;
  findings.replaceChildren(...[frictionSection(run.friction), coverageSection(run.coverage),
    exercisedSection(run.exercised), scoresSection(run.scores)].filter(Boolean));
}

function chip({ outcome, name, count }) {
  const button = kept(chipOf, outcome, () => h("button.button",
    { "data-outcome": outcome, onclick: () => narrow({ outcome }) }, name[0].toUpperCase() + name.slice(1), " ", h("span.number")));
  button.lastChild.textContent = number(count);
  return button;
}

function matches(trial) {
  if (shown.outcome && trial.outcome !== shown.outcome) return false;
  const states = [trial.verdict.toLowerCase(), trial.outcome, trial.flaky && "flaky"];
  const text = () => kept(searchTexts, trial, () => [
    trial.id, trial.verdict, trial.mode, trial.summary, ticketOf(trial)?.title,
    data.run.groups.find((group) => group.outcome === trial.outcome)?.name, ...trial.criteria.map((criterion) => criterion.text),
  ].join(" ").toLowerCase());
  return shown.query.toLowerCase().split(/\s+/).every((word) => (STATE_WORDS.has(word) ? states.includes(word) : text().includes(word)));
}

function rowOf(trial) {
  return kept(rows, trial, () => {
    const row = trialRow(trial, opened.has(trial.id));
    row.firstChild.addEventListener("click", (event) => {
      if (event.defaultPrevented) return;
      opened[row.open ? "delete" : "add"](trial.id);
      if (!row.open || shown.trial === trial.id) shown.trial = row.open ? "" : trial.id;
      writeAddress();
    });
    return row;
  });
}

/** A ticket's items stand under its title. Those that need attention stay above every pass. */
function cardsOf(trials) {
  const ticketFile = (trial) => (ticketOf(trial) ? fileOf(trial) : "");
  const urgent = (trial) => NEEDS_ATTENTION.includes(trial.outcome);
  // The last of those tickets can keep its passes with it.
  const undivided = [...new Set(trials.filter(urgent).map(ticketFile))].at(-1) || null;
  const groups = Map.groupBy(trials, (trial) => `${urgent(trial) || ticketFile(trial) === undivided} ${ticketFile(trial)}`);
  return [...groups].map(([key, members]) => {
    const card = kept(cards, key, () => h("div.card")), ticket = ticketOf(members[0]);
    const heading = ticket && h("div.ticket",
      h("h3", ticket.title), h("span.soft.file", fileOf(members[0])), badge(ticket.score, ticket.whole ? "passed" : "skipped"));
    arrange(card, [heading, ...members.map(rowOf)].filter(Boolean));
    return card;
  });
}

function drawTrials() {
  const found = data.trials.filter(matches);
  const linked = found.slice(shown.limit).filter((trial) => trial.id === shown.trial);
  const none = h("p.card.empty", data.trials.length ? "No trial matches." : "No trials.");
  arrange(list, found.length ? cardsOf([...found.slice(0, shown.limit), ...linked]) : [none]);
  more.hidden = found.length <= shown.limit + linked.length;
  more.textContent = `Show more (${number(found.length - shown.limit - linked.length)} left)`;
  for (const button of chips.children) button.ariaPressed = button.dataset.outcome === shown.outcome;
}

function narrow(change) {
  Object.assign(shown, change, { limit: PAGE_SIZE, trial: "" });
  search.value = shown.query;
  drawTrials();
  writeAddress();
}

/** The address holds the open trial and the filters, so Back and a reload bring them back. */
function writeAddress() {
  const given = Object.entries({ trial: shown.trial, show: shown.outcome, filter: shown.query }).filter(([, value]) => value);
  try {
    history.replaceState(null, "", `#${given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`);
  } catch {} // A sandboxed page may not.
}

let awaited = "";
function followAddress() {
  if (document.getElementById(location.hash.slice(1))) return writeAddress(); // A link to a section changes nothing else.
  const given = new URLSearchParams(location.hash.slice(1));
  Object.assign(shown, { trial: given.get("trial") ?? "", outcome: given.get("show") ?? "", query: given.get("filter") ?? "" });
  search.value = shown.query;
  awaited = shown.trial;
  drawSummary();
  drawTrials();
  revealAwaited();
}

/** On a live run, the trial of a link may not have begun yet. */
function revealAwaited() {
  const trial = data.trials.find((candidate) => candidate.id === awaited);
  if (!trial) return;
  awaited = "";
  opened.add(trial.id);
  const row = rowOf(trial);
  row.open = true;
  row.fill();
  row.firstChild.focus();
  row.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const all = heads(), at = all.indexOf(event.target.closest(".trial")?.firstChild);
  const keys = event.target === search
    ? { Enter: () => all[0]?.focus() }
    : { "/": () => search.focus(), j: () => all[at + 1]?.focus(), k: () => all[Math.max(at - 1, 0)]?.focus() };
  const clear = () => { search.blur(); keepingFocus(() => narrow({ outcome: "", query: "" })); };
  const action = { ...keys, Escape: clear }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

/** Each event has the run's summary, the order of its trials, and those that changed. */
function applyUpdate(update) {
  const known = new Map([...data.trials, ...update.trials].map((trial) => [trial.id, trial]));
  Object.assign(data, { run: update.run, trials: update.order.map((id) => known.get(id)) });
  drawSummary();
  drawTrials();
  listSections();
  if (awaited) setTimeout(revealAwaited);
}

drawSummary();
drawTrials();
showPage(data.served && "../../",
  hero,
  section("Trials", h("div.line.filters", chips, search), list, more),
  findings,
  h("footer.keys", h("kbd", "/"), " filter · ", h("kbd", "j"), " ", h("kbd", "k"), " move · ", h("kbd", "Enter"), " open · ", h("kbd", "Esc"), " clear"));
addEventListener("keydown", onKey);
addEventListener("hashchange", followAddress);
if (location.hash) followAddress();
if (data.run.verdict === "RUNNING") follow(applyUpdate, drawSummary);
