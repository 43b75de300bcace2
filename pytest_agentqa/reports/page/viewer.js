// What the viewer's pages of the project share.

const linkToResult = (result) => `runs/${encodeURIComponent(result.run)}/#trial=${encodeURIComponent(result.id)}`;

/** A mark for each of the latest results, the oldest first. */
function trend(outcomes) {
  const label = `${outcomes.filter((outcome) => outcome === "passed").length} of the latest ${outcomes.length} passed`;
  return outcomes.length && h("span.trend", { role: "img", "aria-label": label, title: label }, outcomes.toReversed().map((outcome) => h(`i.${outcome}`)));
}

const heading = (kind, name, path, latest) => h("div",
  h("div.line", tag(kind), h("span.soft", path)),
  h("h1", name),
  latest && h("p.line.note", badge(latest.verdict), h("a", { href: linkToResult(latest) }, `Latest result, ${when(latest.started)}`),
    latest.outcome !== "passed" && h("span", latest.summary)));
