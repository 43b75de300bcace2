// One trial: its row, and the body that is built only when the row is opened.

const STEP_TONES = { failed: "failed", missing: "failed", blocked: "failed", refused: "xfailed" };
const SCORE_TONES = { pass: "passed", yes: "passed", fail: "failed", no: "failed", partial: "xfailed", conditional: "xfailed" };
const OPENING_STEPS = 2, CLOSING_STEPS = 5;

function trialRow(trial, open) {
  const [, file, name] = trial.id.match(/^(?:(.*?)::)?(.*)$/s);
  const [only, ...others] = trial.criteria;
  const title = only?.source === "ticket" && !others.length ? only.text : name;
  const row = h(`details.trial.${trial.outcome}`, { "data-id": trial.id, "data-verdict": trial.verdict },
    h("summary",
      icon(trial.outcome),
      h("div.what", h("b", title), h("span.soft.file", file), trial.outcome !== "passed" && h("p.soft", trial.summary)),
      h("div.facts", tag(trial.mode), badge(trial.verdict, trial.outcome), h("span.number", trial.duration))));
  row.fill = () => row.lastChild.matches(".body") || row.append(trialBody(trial));
  row.ontoggle = () => row.open && row.fill();
  row.open = open;
  if (open) row.fill();
  return row;
}

const part = (title, ...content) => h("div", h("h3", title), content);

function trialBody(trial) {
  const steps = timeline(trial);
  const isEntry = "dataset" in trial.details;
  const cite = (id) => !isEntry && trial.steps.some((receipt) => receipt.id === id) &&
    h("button.cite", { onclick: () => steps.reveal(id), title: "Show this step" }, id);
  const criteria = trial.criteria.length && part("Criteria", trial.criteria.map((judged) => criterion(judged, cite)));
  const last = trial.artifacts.findLast((file) => file.name.startsWith("failure"));
  const screen = last && part("The page at the end", artifact(last));
  const files = trial.artifacts.filter((file) => file !== last);
  return h("div.body",
    criteria && screen ? h("div.beside", criteria, screen) : [criteria, screen],
    (trial.details.recommend || (trial.details.pilot_verdict && trial.outcome !== "passed")) && opinion(trial.details),
    journey(trial.details.journey, cite),
    trial.friction.length && part("Friction", h("ul.card.rows", trial.friction.map((finding) => frictionRow(finding, cite)))),
    trial.steps.length && (isEntry ? entry(trial.steps) : part(plural(trial.steps.length, "step"), steps)),
    trial.steps_left_out && h("p.soft", `To keep this file small, its steps are only in ${trial.folder}/receipts.jsonl.`),
    trial.outcome !== "running" && part("About", about(trial, files), trial.notes.map(note), trial.rerun && command(trial.rerun, "Run it again:")));
}

function criterion(judged, cite) {
  const score = judged.score != null && tag(`score ${Number(judged.score.toFixed(3))}`);
  return h(`div.criterion.${TONES[judged.verdict] ?? "skipped"}`,
    h("div.line", badge(judged.verdict), h("b", judged.source === "dataset" ? judged.id : `Criterion ${judged.id}`),
      tag(`source: ${words(judged.source)}`), judged.advisory && tag("advisory"), score),
    pairs([
      ["Expected", judged.text],
      ["Observed", judged.evidence && h("blockquote", judged.evidence)],
      ["Why", [judged.reason, " ", judged.receipts.map(cite)]],
    ]));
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
    h("span.soft", receipt.id),
    h("div",
      h("code", receipt.call), receipt.outcome !== "done" && badge(words(receipt.outcome), tone),
      receipt.observed && h("pre", receipt.observed),
      receipt.faults.filter((fault) => !receipt.observed.includes(fault)).map((fault) => h("pre.fault", fault)),
      receipt.view && h("details", h("summary", "All that was shown"), h("pre", receipt.view)),
      receipt.artifacts.map(artifact)),
    h("span.soft.number", `${number(Math.round(receipt.seconds * 1000))} ms`));
}

function artifact(file) {
  const address = file.path.split("/").map(encodeURIComponent).join("/");
  const source = data.pictures[file.sha256] ?? (data.served && file.is_picture && address);
  if (!source) return h("div", h("a", { href: `./${address}`, download: file.name }, file.name));
  const image = () => h("img", { src: source, alt: `Screenshot: ${file.name}` });
  const onclick = () => {
    const dialog = h("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, image());
    document.body.append(dialog);
    dialog.showModal();
  };
  return h("button.picture", { onclick, title: "Enlarge" }, image());
}

function opinion(details) {
  const scored = (grade) =>
    h("li", badge(grade.score, SCORE_TONES[grade.score]), " ", grade.criterion, grade.note && h("p.soft", grade.note));
  return part("The pilot's opinion (not the verdict)", pairs([
    ["As", details.identity_headline],
    ["Recommends", details.recommend && badge(details.recommend, SCORE_TONES[details.recommend])],
    ["Says", details.pilot_verdict],
    ["Blockers", details.pilot_blockers_summary],
    ["Scores", details.criteria_scores?.length && h("ul", details.criteria_scores.map(scored))],
  ], ".wide"));
}

function journey(tasks, cite) {
  const rows = tasks?.map((effort) => [plural(effort.actions, "action"), [effort.task, " ", effort.receipts.map(cite)]]);
  return rows?.length && part("Journey", pairs(rows, ".wide"));
}

const SHOWN_ELSEWHERE = new Set([
  "recommend", "identity_headline", "pilot_verdict", "pilot_blockers_summary", "criteria_scores", "journey",
  "previous_scores",
]);

function about(trial, files) {
  const capital = (name) => name[0].toUpperCase() + words(name.slice(1));
  const json = (value) => h("details", h("summary.soft", "Show"), h("blockquote", JSON.stringify(value, null, 2)));
  const others = Object.entries(trial.details).filter(([key, value]) => key && value != null && !SHOWN_ELSEWHERE.has(key));
  return pairs([
    ["Item", h("code", trial.id)],
    ["Result", trial.outcome === "passed" ? trial.summary : `${trial.verdict} (pytest: ${trial.outcome})`],
    ...Object.entries(trial.models).map(([role, name]) => [capital(role), name]),
    ["Cost", trial.spent],
    ...others.map(([key, value]) => [capital(key), typeof value === "object" ? json(value) : String(value)]),
    ["Files", files.length && files.map(artifact)],
  ], ".wide");
}

function note(text) {
  const [, label, line] = text.match(/^(.*?:) (pytest --agent-qa .*)$/) ?? [];
  return line ? command(line, label) : h(text.includes("\n") ? "pre.note" : "p.note", text);
}

function command(line, label) {
  const code = h("code", line);
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(code);
    target.textContent = await navigator.clipboard?.writeText(line).then(() => "Copied", () => null) ?? "Selected";
  };
  return [h("p.note.soft", label), h("div.command", code, h("button.button", { onclick }, "Copy"))];
}
