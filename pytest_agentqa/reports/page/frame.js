// What every page is made of. All data enters the document as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

/** h("p.soft", {title}, "text", [more]): children that are empty, zero or false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element[name] = value;
      else element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

const STROKES = {
  passed: "M3.5 8.5l3 3 6-6.5",
  failed: "M4.5 4.5l7 7m0-7l-7 7",
  error: "M8 3.5v5m0 3.5v.1",
  xfailed: "M5.6 5.8a2.4 2.4 0 1 1 2.4 2.6v.6m0 3.3v.1",
  skipped: "M4.5 8h7",
  running: "M4 8h.1M8 8h.1M12 8h.1",
};
const TONES = { PASS: "passed", FAIL: "failed", NOT_VERIFIED: "xfailed", STALE: "xfailed", RUNNING: "running" };

function icon(outcome) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  path.setAttribute("d", STROKES[outcome]);
  svg.append(path);
  return h("span.icon", { "aria-hidden": true }, svg);
}

const badge = (text, tone = TONES[text] ?? "skipped") => h(`span.badge.${tone}`, text);
const tag = (text) => text && h("span.tag", text);
const number = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const when = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** A list of [label, value], without those that have no value. */
const pairs = (rows, kind = "") =>
  h(`dl.pairs${kind}`, rows.filter(([, value]) => value).map(([label, value]) => [h("dt", label), h("dd", value)]));

const section = (title, ...children) => h("section", { id: title.toLowerCase() }, h("h2", title), children);

function themeButton() {
  const root = document.documentElement.dataset;
  const isDark = () => (root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  // Storage is refused to sandboxed pages, as which CI servers show reports.
  const remembering = (use) => { try { use(localStorage); } catch {} };
  remembering((storage) => { if (storage.agentqaTheme) root.theme = storage.agentqaTheme; });
  const label = () => (isDark() ? "Light" : "Dark");
  const onclick = (event) => {
    root.theme = isDark() ? "light" : "dark";
    event.target.textContent = label();
    remembering((storage) => { storage.agentqaTheme = root.theme; });
  };
  return h("button.button", { onclick, title: "Switch the theme" }, label());
}

function showPage(home, ...content) {
  const brand = h(home ? "a.brand" : "span.brand", home ? { href: home } : {}, icon("passed"), "Agent QA");
  const top = h("header.top", h("div", brand, h("nav", { "aria-label": "Sections" }), themeButton()));
  document.getElementById("app").replaceChildren(top, h("main", content));
  listSections();
}

function listSections() {
  const links = [...document.querySelectorAll("section[id] > h2")].map((heading) =>
    h("a", { href: `#${heading.parentNode.id}` }, heading.textContent));
  document.querySelector("nav").replaceChildren(...links);
}

function shares(groups) {
  const bars = groups.filter((group) => group.count).map((group) =>
    h(`i.${group.outcome}`, { style: `flex: ${group.count}`, title: `${number(group.count)} ${group.name}` }));
  return h("div.shares", { "aria-hidden": true }, bars);
}
