// The viewer's page of one dataset.

function entryRow({ name, given, evaluators, latest, outcomes }) {
  const row = h("details.trial", h("summary",
    h("div.what", h("b", name), latest && latest.outcome !== "passed" && h("p.soft", latest.summary)),
    h("div.facts", trend(outcomes), latest ? badge(latest.verdict) : h("span.soft", "not run"))));
  row.ontoggle = () => row.lastChild.matches(".body") || row.append(h("div.body", pairs([
    ...given.map(([label, text]) => [label, h("blockquote", text)]),
    ["Scored by", evaluators.join(", ")],
    ["Latest", latest && h("a", { href: linkToResult(latest) }, `${latest.verdict}, ${when(latest.started)}`)],
  ], ".wide")));
  return row;
}

showPage("./",
  heading("Dataset", data.name, data.path),
  h("p.soft", "Each entry is given to ", h("code", data.runnable)),
  section("Entries", h("div.card", data.entries.map(entryRow)),
    data.left_out && h("p.note.soft", `${number(data.left_out)} more are only in the file.`)));
