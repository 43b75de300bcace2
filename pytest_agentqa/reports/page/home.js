// The viewer's first page.

const runs = h("div.card.rows");

function drawRuns(listed) {
  const row = (run) => h(`a.row.${run.tone}`, { href: `runs/${encodeURIComponent(run.id)}/`, "data-id": run.id },
    icon(run.tone),
    h("div.what", h("b", run.title), h("span.soft.file", when(run.started))),
    h("div.facts", tag(run.id), shares(run.groups), badge(run.verdict === "RUNNING" && !connection.hidden ? "DISCONNECTED" : run.verdict)));
  data.runs = listed;
  runs.replaceChildren(...(listed.length ? listed.map(row) : [h("p.empty", "None yet. Start one with ", h("code", "pytest --agent-qa"))]));
}

function shelf(title, items, none) {
  const row = (file) => h("li.row",
    h("div.what", h("b", file.name), h("span.soft.file", file.path), file.problem && h("p.soft", file.problem)),
    file.problem ? badge("unreadable", "failed") : h("span.soft.number", file.holds));
  return section(title, items.length ? h("ul.card.rows", items.map(row)) : h("p.card.empty", none));
}

drawRuns(data.runs);
showPage("./",
  h("h1", data.project),
  section("Runs", runs),
  shelf("Datasets", data.datasets, "No datasets."),
  shelf("Recordings", data.recordings, "No recordings. A live PASS makes one."));
follow(drawRuns, () => keepingFocus(() => drawRuns(data.runs)));
