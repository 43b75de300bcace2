// Runs right after axe-core's own script, on first use. `own` is what the page had under that name.

const engine = window.axe;
window.axe = own;
engine.configure({ allowedOrigins: ["<unsafe_all_origins>"] });

// Ids and classes that have digits in them are often generated.
function kindOf(html) {
  const tag = /^<[^>]*>/.exec(html)?.[0] ?? "";
  const words = (name) => (new RegExp(`\\s${name}="([^"]*)"`).exec(tag)?.[1] ?? "").split(/\s+/).filter((word) => /^[a-z_-]+$/i.test(word));
  const marks = ["role", "type", "name"].flatMap((name) => words(name).map((word) => `[${name}=${word}]`));
  return [/^<([\w-]+)/.exec(tag)?.[1], ...words("id").map((id) => `#${id}`), ...words("class").slice(0, 3).map((name) => `.${name}`), ...marks].join("");
}

// axe cuts long values short, and a secret that was cut short would not be recognised.
const brief = (html) => html.replace(/\s+/g, " ").replace(/ (?!class=)[\w-]+="[^"]*\.\.\."| (value|style)="[^"]*"/g, "").replace(/ class="([^"]{40})[^"]+"/g, ' class="$1…"');

window[Symbol.for("agentqa.axe")] = async (element, rules) => {
  const runOnly = rules.length ? { type: "rule", values: rules } : { type: "tag", values: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"] };
  // Text that is fading in has not got its contrast yet.
  for (const animation of document.getAnimations()) if (Number.isFinite(animation.effect?.getComputedTiming().endTime) && animation.playState === "running") animation.finish();
  const found = await engine.run(element ?? document, { runOnly, preload: false, resultTypes: ["violations"] });
  const violations = found.violations.flatMap(({ id, help, nodes }) => nodes.map(({ html }) => ({ rule: id, help, element: brief(html), kind: kindOf(html) })));
  return { violations, passed: found.passes.map(({ id }) => id) };
};
