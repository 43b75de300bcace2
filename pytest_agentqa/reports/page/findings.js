// What is gathered across trials: friction, coverage, what the suite exercises, and scores.

const SEVERITY_TONES = { high: "failed", medium: "xfailed" };
const VISIT_TONES = { reached: "passed", missing: "failed", broken: "failed" };

function frictionRow(finding, cite) {
  const praise = finding.category === "praise";
  return h("li.friction",
    h("div.line",
      badge(praise ? "praise" : `${finding.severity} · ${words(finding.category)}`, praise ? "passed" : SEVERITY_TONES[finding.severity]),
      finding.blocks_pilot && badge("blocking", "failed"),
      finding.auto_seed && badge("worth a ticket", "running"),
      finding.screenshot && tag("in a screenshot"),
      tag(`owner: ${words(finding.ownership)}`),
      finding.similar_count > 1 && tag(`seen ${finding.similar_count} times`),
      h("code.soft", finding.url), (finding.receipts ?? finding.trials ?? []).map(cite)),
    h("p", finding.description),
    finding.evidence && h("blockquote", finding.evidence));
}

const linkToTrial = (id) => h("a", { href: `#trial=${encodeURIComponent(id)}` }, id.split("::").at(-1));

function frictionSection(rows) {
  return rows.length && section("Friction",
    h("p.soft", "What got in the pilot's way. It decides no verdict. What is worth a ticket is under auto_seed in report.json."),
    h("ul.card.rows", rows.map((finding) => frictionRow(finding, linkToTrial))));
}

function coverageSection(tables) {
  return tables.length && section("Coverage", tables.map(coverageTable));
}

function coverageTable({ personas, pages, counts, skipped }) {
  const wrong = (visit) => visit.unexpected || VISIT_TONES[visit.status] === "failed";
  const troubled = (page) => Object.values(page.visits).some(wrong);
  const cell = (visit) => h("td", visit ? [
    badge(visit.status + (visit.unexpected ? ", unexpected" : ""), wrong(visit) ? "failed" : VISIT_TONES[visit.status]),
    wrong(visit) && h("small", visit.detail || (visit.http_status && `HTTP ${visit.http_status}`)),
  ] : h("span.soft", "not visited"));
  const row = (page) => h("tr",
    h("th", { scope: "row" }, h("code", page.url),
      troubled(page) && page.linked_from.length && h("small", `linked from ${page.linked_from.slice(0, 3).join(", ")}`)),
    personas.map((name) => cell(page.visits[name])));
  const tally = (name) =>
    Object.entries(counts[name] ?? {}).filter(([, count]) => count).map(([status, count]) => `${count} ${status}`).join(", ");
  return [
    h("div.card.scroll", { tabindex: 0, role: "group", "aria-label": "Pages by persona" }, h("table",
      h("thead", h("tr", h("th", plural(pages.length, "page")), personas.map((name) => h("th", name, h("small", tally(name)))))),
      h("tbody", pages.toSorted((a, b) => troubled(b) - troubled(a)).map(row)))),
    skipped.length && h("details.note", h("summary.soft", `${plural(skipped.length, "link")} not followed`),
      pairs(skipped.map((entry) => [entry.url, entry.reason]), ".wide")),
  ];
}

function exercisedSection({ rows, shares }) {
  const users = (trials) => trials.length
    ? h("div.line", trials.slice(0, 3).map(linkToTrial), trials.length > 3 && h("span.soft", `and ${trials.length - 3} more`))
    : badge("not exercised", "xfailed");
  return rows.length && section("What the suite exercises", h("p.soft", shares),
    h("div.card.scroll", { tabindex: 0, role: "group", "aria-label": "Pages, forms and write requests" }, h("table",
      h("thead", h("tr", h("th", "Part of the app"), h("th", "Kind"), h("th", "Trials"))),
      h("tbody", rows.map(({ kind, name, trials }) =>
        h("tr", h("th", { scope: "row" }, h("code", name)), h("td", kind), h("td", users(trials))))))));
}

function scoresSection(scores) {
  return scores.length && section("Scores", h("div.charts", scores.map(scoreChart)));
}

function scoreChart(score) {
  const tallest = Math.max(...score.bins.map(([passed, others]) => passed + others));
  const bar = (count, tone) => count && h(`i.${tone}`, { style: `height: ${(100 * count) / tallest}%` });
  const labels = score.bins.map(([passed, others], at) => `${at / 10} to ${(at + 1) / 10}: ${passed + others}`);
  const change = score.change == null ? null : Number(score.change.toFixed(2));
  const trend = change === 0 ? tag("as in the previous run") : change &&
    badge(`${change > 0 ? "+" : "−"}${Math.abs(change).toFixed(2)} since the previous run`, change > 0 ? "passed" : "failed");
  return h("figure.card.chart",
    h("figcaption", h("b", score.evaluator), h("p.soft", score.dataset)),
    h("div.line", h("span.mean", score.mean.toFixed(2)), h("span.soft", `mean; ${number(score.passed)} of ${number(score.count)} pass`), trend),
    h("div.bars", { role: "img", "aria-label": `Entries by score. ${labels.join("; ")}` },
      score.bins.map(([passed, others], at) => h("div", { title: labels[at] }, bar(others, "failed"), bar(passed, "passed")))),
    h("div.axis", h("span", "0"), h("span", "0.5"), h("span", "1")));
}
