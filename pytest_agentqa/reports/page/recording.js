// The viewer's page of one recording.

const PROOFS = { checks: "Its checks prove it.", judgment: "A model judged it. That stands while these checks hold and it sees the same." };
const { history: past, pending } = data;

function recordedCriterion({ text, proof, quote, checks }) {
  const cite = ({ number: at, sentence }) => h("li", sentence, " ", h("span.soft.number", `(step ${at})`));
  return h("div.criterion", h("div.asked", h("b", text)), pairs([
    ["Checks", checks.length && h("ul", checks.map(cite))],
    ["Quoted", quote && h("blockquote", quote)],
    ["Proof", PROOFS[proof] ?? "The recording holds no proof of it."],
  ]));
}

const recordedStep = ({ sentence, call, is_check: isCheck, demands }, at) => h(isCheck ? "li.step.running" : "li.step",
  h("span.soft", String(at + 1)),
  h("div", sentence, h("code.code-only", call), demands.length && h("p.soft.code-only", `It ${demands.join(", and ")}.`)));

function historySection() {
  const passes = past.filter((result) => result.outcome === "passed"), flakes = past.filter((result) => result.flaky);
  const times = past.filter((result) => result.mode === "replay" && result.outcome === "passed").map((result) => result.seconds).sort((a, b) => a - b);
  const median = (times[Math.floor((times.length - 1) / 2)] + times[Math.floor(times.length / 2)]) / 2;
  const usual = times.length ? ` A replay that passes takes ${median.toFixed(1)} s (the median).` : "";
  const row = (result) => h(`a.row.${result.outcome}`, { href: linkToResult(result) },
    icon(result.outcome),
    h("div.what", h("b", when(result.started)), result.outcome !== "passed" && h("p.soft", result.summary)),
    h("div.facts", tag(result.mode), result.flaky && badge("flaky", "xfailed"), badge(result.verdict), h("span.number", result.duration)));
  return section("History", past.length
    ? [h("p.soft", `${passes.length} of ${plural(past.length, "run")} passed, and ${flakes.length} ${flakes.length === 1 ? "was" : "were"} flaky.${usual}`), h("div.card.rows", past.map(row))]
    : h("p.card.empty", "It is in none of the latest runs."));
}

const inRun = (file) => `runs/${encodeURIComponent(pending.run)}/${addressOf(file)}`;
showPage("./",
  heading("Recording", data.name, data.path, past[0]),
  pending && section("Changes", h("p.soft", "Its latest run met something other than was recorded."), changeList(pending.changes, pending.accept, inRun)),
  section("Criteria", h("div.card.padded", data.criteria.map(recordedCriterion))),
  section("Steps", h("div.card.padded", h("div.line.spread", h("h3", plural(data.steps.length, "step")), codeButton()), h("ol", data.steps.map(recordedStep)))),
  data.kept.length && section("Pictures", h("div.pictures", data.kept.map(({ name, source }) => captioned(name, source)))),
  historySection());
