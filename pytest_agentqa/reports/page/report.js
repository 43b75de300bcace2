// The report of one run. Rows are built a page at a time, so that thousands of trials stay quick.

const PAGE_SIZE = 50, OPEN_AT_FIRST = 3;
const shown = { outcome: "", query: "", limit: PAGE_SIZE };
const rows = new WeakMap(), searchTexts = new WeakMap();
const opened = new Set(data.trials.slice(0, OPEN_AT_FIRST)
  .filter((trial) => data.trials.length === 1 || ["failed", "error"].includes(trial.outcome)).map((trial) => trial.folder));

const hero = h("div.hero"), chips = h("div.line", { role: "group", "aria-label": "Outcome" });
const list = h("div.card"), findings = h("div", { id: "more" });
const search = h("input.button", {
  type: "search", placeholder: "Filter trials", "aria-label": "Filter trials",
  oninput: () => narrow({ query: search.value }),
});
const more = h("button.button.show-more", {
  onclick() {
    const first = list.children.length;
    shown.limit *= 4;
    drawTrials();
    list.children[first].firstChild.focus();
  },
});

function drawSummary() {
  const { run } = data;
  const figure = ([label, value, detail]) => h("div.card", h("dt", label), h("dd", h("b", value), h("small", detail)));
  hero.replaceChildren(
    h("div.line", badge(run.verdict, run.tone), h("span.soft", when(run.started)), tag(`run ${run.id}`)),
    h("h1", run.title), shares([...run.groups, { outcome: "skipped", name: "to come", count: run.to_come }]), h("dl.figures", run.figures.map(figure)));
  const chip = ({ outcome, name, count }) => h("button.button",
    { "data-outcome": outcome, onclick: () => narrow({ outcome }) },
    name[0].toUpperCase() + name.slice(1), h("span.number", number(count)));
  chips.replaceChildren(...[{ outcome: "", name: "all", count: data.trials.length }, ...run.groups.filter((group) => group.count)].map(chip));
  findings.replaceChildren(...[frictionSection(run.friction), coverageSection(run.coverage), scoresSection(run.scores)].filter(Boolean));
}

function kept(cache, trial, make) {
  if (!cache.has(trial)) cache.set(trial, make());
  return cache.get(trial);
}

function matches(trial) {
  if (shown.outcome && trial.outcome !== shown.outcome) return false;
  const text = () => kept(searchTexts, trial, () =>
    [trial.id, trial.verdict, trial.mode, trial.summary, ...trial.criteria.map((criterion) => criterion.text)].join(" ").toLowerCase());
  return shown.query.toLowerCase().split(/\s+/).every((word) => !word || text().includes(word));
}

function rowOf(trial) {
  return kept(rows, trial, () => {
    const row = trialRow(trial, opened.has(trial.folder));
    row.addEventListener("toggle", () => opened[row.open ? "add" : "delete"](trial.folder));
    return row;
  });
}

function drawTrials() {
  const found = data.trials.filter(matches), focused = document.activeElement;
  const none = h("p.empty", data.trials.length ? "No trial matches." : "No trials.");
  list.replaceChildren(...(found.length ? found.slice(0, shown.limit).map(rowOf) : [none]));
  focused?.focus({ preventScroll: true });
  more.hidden = found.length <= shown.limit;
  more.textContent = `Show more (${number(found.length - shown.limit)} left)`;
  for (const chip of chips.children) chip.ariaPressed = chip.dataset.outcome === shown.outcome;
}

function narrow(change) {
  Object.assign(shown, change, { limit: PAGE_SIZE });
  search.value = shown.query;
  drawTrials();
}

function followAddress() {
  const id = new URLSearchParams(location.hash.slice(1)).get("trial");
  const at = data.trials.findIndex((trial) => trial.id === id);
  if (at < 0) return;
  narrow({ outcome: "", query: at < PAGE_SIZE ? "" : id });
  const row = rowOf(data.trials[at]);
  row.open = true;
  row.firstChild.focus();
  row.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  const heads = [...list.querySelectorAll(".trial > summary")];
  const at = heads.indexOf(event.target.closest(".trial")?.firstChild);
  const keys = event.target === search
    ? { Enter: () => heads[0]?.focus() }
    : { "/": () => search.focus(), j: () => heads[at + 1]?.focus(), k: () => heads[Math.max(at - 1, 0)]?.focus() };
  const action = { ...keys, Escape: () => narrow({ outcome: "", query: "" }) }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

/** Each event has the run's summary, the order of its trials, and those that changed. */
function followRun() {
  const events = new EventSource("events");
  events.onmessage = (event) => {
    const update = JSON.parse(event.data);
    const known = new Map([...data.trials, ...update.trials].map((trial) => [trial.folder, trial]));
    Object.assign(data, { run: update.run, trials: update.order.map((folder) => known.get(folder)) });
    document.title = update.title;
    if (update.run.verdict !== "RUNNING") events.close();
    drawSummary();
    drawTrials();
    listSections();
  };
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
followAddress();
if (data.run.verdict === "RUNNING") followRun();
