// One trial: its row, and the body that is built only when the row is opened.

const STEP_TONES = { failed: "failed", missing: "failed", blocked: "failed", refused: "xfailed" };
const SCORE_TONES = { pass: "passed", yes: "passed", fail: "failed", no: "failed", partial: "xfailed", conditional: "xfailed" };
const OPENING_STEPS = 2, CLOSING_STEPS = 5;

const fileOf = (trial) => trial.id.match(/^(.*?)::/s)?.[1] ?? "";
const ticketOf = (trial) => (Object.hasOwn(data.run.tickets, fileOf(trial)) ? data.run.tickets[fileOf(trial)] : null);
const linkTo = (trial) => `${location.href.split("#")[0]}#trial=${encodeURIComponent(trial.id)}`;

function trialRow(trial, open) {
  const preview = trial.picture && sourceOf(trial.picture);
  const row = h(`details.trial.${trial.outcome}`, { "data-id": trial.id, "data-verdict": trial.verdict },
    h("summary",
      icon(trial.outcome),
      h("div.what", h("b", trial.name), !ticketOf(trial) && h("span.soft.file", fileOf(trial)), gist(trial)),
      preview && h("img.preview", { src: preview, alt: "" }),
      h("div.facts", tag(trial.mode), tag(remarkOn(trial)), trial.details.mocks?.length && badge("mocked", "running"), trial.flaky && badge("flaky", "xfailed"), trial.changes.length && badge("changed", "running"), badge(trial.verdict), h("span.number", trial.duration))));
  row.fill = () => row.lastChild.matches(".body") || row.append(trialBody(trial));
  row.ontoggle = () => row.open && row.fill();
  row.open = open;
  if (open) row.fill();
  return row;
}

/** pytest's outcome, where the verdict does not tell it. */
function remarkOn(trial) {
  if (trial.outcome === "failed") return trial.verdict !== "FAIL" && "fails the run";
  return { error: "could not run", stopped: "stopped", xfailed: trial.verdict === "FAIL" && "expected" }[trial.outcome];
}

/** What a reader needs with the row closed: what broke, or what proves a ticket's criterion. */
function gist(trial) {
  const [first] = trial.criteria;
  if (trial.outcome === "passed") {
    const shown = ticketOf(trial) && first?.grounds.find(([label]) => label !== "Why");
    return shown ? h("p.gist.soft.closed-only", shown[1]) : null;
  }
  const [line, ...rest] = trial.summary.split("\n");
  const asked = first?.verdict === "FAIL" && first.text !== trial.name && first.source !== "dataset" && first.text;
  return [
    h(trial.outcome === "failed" ? "p.gist.broke" : "p.gist.soft", line),
    asked && h("p.gist.soft.closed-only", `Criterion: ${asked}`),
    rest.length && h("p.soft.open-only", rest.join("\n")),
  ];
}

function trialBody(trial) {
  const steps = timeline(trial);
  const isEntry = "dataset" in trial.details;
  const cite = (id) => !isEntry && trial.steps.some((receipt) => receipt.id === id) &&
    h("button.cite", { onclick: () => steps.reveal(id), title: "Show this step" }, `step ${id.slice(1)}`);
  const criteria = trial.criteria.length && part("Criteria", trial.criteria.map((judged) => criterion(judged, cite)));
  const screen = trial.picture && part(trial.verdict === "FAIL" ? "The page where it failed" : "The page at the end", artifact(trial.picture));
  const above = [trial.picture, ...trial.changes.flatMap((change) => Object.values(change.pictures ?? {}))];
  const files = trial.artifacts.filter((file) => !above.some((shown) => shown?.path === file.path));
  const stepsHeading = h("div.line.spread", h("h3", plural(trial.steps.length, "step")), codeButton());
  const showLink = () => { location.hash = new URL(linkTo(trial)).hash; return "It is in the address bar"; };
  return h("div.body",
    criteria && screen ? h("div.beside", criteria, screen) : [criteria, screen],
    trial.changes.length && part("Changed since it was recorded", changeList(trial.changes, trial.accept, sourceOf)),
    trial.opinion.length && opinion(trial),
    journey(trial.details.journey, cite),
    trial.friction.length && part("Friction", h("ul.card.rows", trial.friction.map((finding) => frictionRow(finding, cite)))),
    trial.steps.length && (isEntry ? entry(trial.steps) : h("div", stepsHeading, steps)),
    trial.steps_left_out && h("p.soft", `To keep this file small, its steps are only in ${trial.folder}/receipts.jsonl.`),
    trial.outcome !== "running" && part("About", about(trial, files), trial.notes.map(note), trial.rerun && command(trial.rerun, "Run it again:")),
    h("div", copyButton("Copy link", () => linkTo(trial), showLink)));
}

function criterion(judged, cite) {
  const score = judged.score != null && tag(`score ${Number(judged.score.toFixed(3))}`);
  const ground = ([label, text]) => [label, label === "Observed" ? h("blockquote", text) : h(label === "Failed" ? "span.broke" : "span", text)];
  const cited = judged.receipts.toSorted((a, b) => a.slice(1) - b.slice(1)).map(cite).filter(Boolean);
  return h(`div.criterion.${TONES[judged.verdict] ?? "skipped"}`,
    h("div.asked", badge(judged.verdict), h("b", judged.text)),
    pairs(judged.grounds.map(ground)),
    h("div.line.sources", judged.source !== "ticket" && tag(judged.source === "dataset" ? judged.id : `criterion ${judged.id}`),
      tag(`source: ${words(judged.source)}`), judged.source === "observed" && tag("not a requirement"),
      judged.advisory && tag(judged.opinion ? "opinion" : "advisory"), score, cited));
}

/** A dataset's entry is one call of the app, which tells more as what went in and came out. */
function entry(steps) {
  return part("The entry", steps.map((receipt) => pairs([
    ["Given", receipt.view && h("blockquote", receipt.view)],
    ["Came out", receipt.observed && h("blockquote", receipt.observed)],
    ["Files", receipt.artifacts.length && receipt.artifacts.map(artifact)],
  ])));
}

function timeline(trial) {
  const items = trial.steps.map(step);
  const firstBad = trial.steps.findIndex((receipt) => STEP_TONES[receipt.status] === "failed" || receipt.faults.length);
  const end = Math.min(items.length - CLOSING_STEPS, firstBad < 0 ? Infinity : firstBad - 2);
  const folded = end > OPENING_STEPS + 2 ? items.slice(OPENING_STEPS, end) : [];
  const unfold = () => { folded.forEach((row) => { row.hidden = false; }); fold.remove(); };
  const onclick = () => { unfold(); folded[0].focus(); };
  const fold = h("li.step", h("span"), h("div", h("button.link", { onclick }, `Show ${folded.length} more steps`)));
  const list = h("ol", items);
  folded.forEach((row) => { row.hidden = true; });
  folded[0]?.before(fold);
  list.reveal = (id) => {
    unfold();
    const item = items[trial.steps.findIndex((receipt) => receipt.id === id)];
    item.scrollIntoView({ block: "center" });
    item.focus({ focusVisible: true });
  };
  return list;
}

function step(receipt) {
  const tone = STEP_TONES[receipt.status] ?? (receipt.outcome.startsWith("held") ? "passed" : "skipped");
  return h(`li.step.${receipt.faults.length ? "failed" : tone}`, { tabindex: -1 },
    h("span.soft", receipt.id.slice(1)),
    h("div",
      receipt.sentence, receipt.outcome !== "done" && badge(receipt.outcome.split(" ")[0].toLowerCase(), tone),
      h("code.code-only", receipt.call, receipt.outcome.includes("(") && `: ${receipt.outcome}`),
      receipt.observed && h(STEP_TONES[receipt.status] ? "pre" : "pre.code-only", receipt.observed),
      receipt.faults.map((fault) => h("pre.fault", fault)),
      receipt.view && h("details.code-only", h("summary", "All that was shown"), h("pre", receipt.view)),
      receipt.artifacts.map(artifact)),
    h("span.soft.number", `${number(Math.round(receipt.seconds * 1000))} ms`));
}

const sourceOf = (file) => data.pictures[file.sha256] ?? (data.served && file.is_picture && addressOf(file));

function artifact(file) {
  const source = sourceOf(file);
  return source ? picture(source, `Screenshot: ${file.name}`) : h("div", h("a", { href: `./${addressOf(file)}`, download: file.name }, file.name));
}

function opinion(trial) {
  const scored = (grade) =>
    h("li", badge(grade.score, SCORE_TONES[grade.score]), " ", grade.criterion, grade.note && h("p.soft", grade.note));
  const scores = trial.details.criteria_scores;
  return part("The pilot's opinion (not the verdict)", pairs([
    ...trial.opinion.map(([label, text]) => [label, label === "Recommends" ? badge(text, SCORE_TONES[text]) : text]),
    ["Scores", scores?.length && h("ul", scores.map(scored))],
  ], ".wide"));
}

function journey(tasks, cite) {
  const rows = tasks?.map((effort) => [plural(effort.actions, "action"), [effort.task, " ", effort.receipts.map(cite)]]);
  return rows?.length && part("Journey", pairs(rows, ".wide"));
}

const SHOWN_ELSEWHERE = new Set([
  "recommend", "identity_headline", "pilot_verdict", "pilot_blockers_summary", "criteria_scores", "journey",
  "previous_scores", "ticket", "flows", "mocks", "noticed", "noticed",
]);

function about(trial, files) {
  const capital = (name) => name[0].toUpperCase() + words(name.slice(1));
  const json = (value) => h("details", h("summary.soft", "Show"), h("blockquote", JSON.stringify(value, null, 2)));
  const others = Object.entries(trial.details).filter(([key, value]) => key && value != null && !SHOWN_ELSEWHERE.has(key));
  return pairs([
    ["Item", h("code", trial.id)],
    ["Result", trial.outcome === "passed" ? trial.summary : [trial.verdict, remarkOn(trial)].filter(Boolean).join(", ")],
    ...Object.entries(trial.models).map(([role, name]) => [capital(role), name]),
    ["Cost", trial.spent],
    ["Flows", trial.details.flows?.map((flow) => h("p", `${flow.name} (${flow.phase}) `, badge(flow.verdict)))],
    ...others.map(([key, value]) => [capital(key), typeof value === "object" ? json(value) : String(value)]),
    ["Files", files.length && files.map(artifact)],
  ], ".wide");
}

function note(text) {
  const [, label, line] = text.match(/^(.*?:) (pytest --agent-qa .*)$/) ?? [];
  return line ? command(line, label) : h(text.includes("\n") ? "pre.note" : "p.note", text);
}
