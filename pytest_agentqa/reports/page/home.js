// The viewer's first page.

const RUNS_AT_FIRST = 8;
const runs = h("div.card.rows");
let showsAll = false;
const older = h("button.button.show-more", {
  onclick() {
    showsAll = true;
    drawRuns(data.runs);
    runs.children[RUNS_AT_FIRST].focus();
  },
}, "Show older runs");

function drawRuns(listed) {
  const row = (run) => h(`a.row.${run.tone}`, { href: `runs/${encodeURIComponent(run.id)}/`, "data-id": run.id },
    icon(run.tone),
    h("div.what", h("b", run.title), h("span.soft.file", when(run.started))),
    h("div.facts", tag(run.id), shares(run.groups), badge(run.verdict === "RUNNING" && !connection.hidden ? "DISCONNECTED" : run.verdict)));
  data.runs = listed;
  older.hidden = showsAll || listed.length <= RUNS_AT_FIRST;
  runs.replaceChildren(...(listed.length ? listed.slice(0, showsAll ? Infinity : RUNS_AT_FIRST).map(row) : [h("p.empty", "None yet. Start one with ", h("code", "pytest --agent-qa"))]));
}

function shelf(title, page, items, none) {
  const what = (file) => h("div.what", h("b", file.name), h("span.soft.file", file.source), file.problem && h("p.soft", file.problem));
  const row = (file) => (file.problem
    ? h("div.row", what(file), badge("unreadable", "failed"))
    : h("a.row", { href: `${page}?path=${encodeURIComponent(file.path)}` }, what(file),
      h("div.facts", file.pending && badge("changed", "running"), trend(file.outcomes ?? []), file.latest && badge(file.latest.verdict), h("span.number", file.holds))));
  return section(title, items.length ? h("div.card.rows", items.map(row)) : h("p.card.empty", none));
}

drawRuns(data.runs);
showPage("./",
  h("h1", data.project),
  section("Runs", runs, older),
  shelf("Datasets", "dataset", data.datasets, "No datasets."),
  shelf("Recordings", "recording", data.recordings, "No recordings. A live PASS makes one."));
follow(drawRuns, () => keepingFocus(() => drawRuns(data.runs)));
