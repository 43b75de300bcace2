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
  stopped: "M6 4.5v7M10 4.5v7",
  not_started: "M4.5 8h7",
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

/** A verdict has its own colour, whatever pytest made of it. */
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
const part = (title, ...content) => h("div", h("h3", title), content);

/** Makes these the children. Those that stay are not moved, so they keep the focus and a click that has begun. */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null));
}

/** Redraws, and gives the focus back to its element, or to the one that has taken its place. */
function keepingFocus(redraw) {
  const focused = document.activeElement, owner = focused.closest("[data-id], section[id]");
  const controlsOf = (scope) => [scope, ...scope.querySelectorAll("a, button, summary, [tabindex]")];
  const label = (control) => control.matches(".trial > summary, a.row") || control.textContent;
  const twinsIn = (scope) => controlsOf(scope).filter((control) => control.tagName === focused.tagName && label(control) === label(focused));
  const place = owner && twinsIn(owner).indexOf(focused);
  redraw();
  if (focused.isConnected || !owner) return focused.focus({ preventScroll: true });
  const heir = document.querySelector(owner.id ? `#${owner.id}` : `[data-id="${CSS.escape(owner.dataset.id)}"]`);
  (heir && (twinsIn(heir)[place] ?? heir.querySelector("summary")))?.focus({ preventScroll: true });
}

const connection = h("p.card.lost", { role: "alert" }, "The connection to the viewer is lost, so this page may be out of date. It will try again.");
connection.hidden = true;

/** Applies the server's events in order, but never in the middle of a click. */
function follow(apply, onConnection = () => {}) {
  const events = new EventSource("events"), waiting = [];
  let pressed = false;
  const flush = () => pressed || !waiting.length || keepingFocus(() => waiting.splice(0).forEach(apply));
  addEventListener("pointerdown", () => { pressed = true; });
  for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => setTimeout(() => { pressed = false; flush(); }));
  events.onmessage = (event) => {
    const update = JSON.parse(event.data);
    if (update.ended) events.close();
    waiting.push(update);
    flush();
  };
  events.onopen = events.onerror = (event) => {
    connection.hidden = event.type === "open";
    onConnection();
  };
}

function copyButton(label, text, fallback) {
  const onclick = async ({ target }) => {
    target.textContent = await navigator.clipboard?.writeText(text()).then(() => "Copied", () => null) ?? fallback();
    setTimeout(() => { target.textContent = label; }, 2000);
  };
  return h("button.button", { onclick }, label);
}

function command(line, label) {
  const code = h("code", line);
  const select = () => { getSelection().selectAllChildren(code); return "Selected"; };
  return [h("p.note.soft", label), h("div.command", code, copyButton("Copy", () => line, select))];
}

function picture(source, description) {
  const image = () => h("img", { src: source, alt: description });
  const onclick = (event) => {
    event.preventDefault();
    const dialog = h("dialog", { "aria-label": description, onclick: () => dialog.close(), onclose: () => dialog.remove() }, image());
    document.body.append(dialog);
    dialog.showModal();
  };
  return h("button.picture", { onclick, title: "Enlarge" }, image());
}

const addressOf = (file) => file.path.split("/").map(encodeURIComponent).join("/");
const captioned = (caption, source) => h("figure", h("figcaption.soft", caption), source ? picture(source, caption) : "It is in the run's folder.");

/** What was recorded beside what a run met, and the command that accepts it. */
function changeList(changes, accept, sourceOf) {
  const side = (caption, text, tone) => h("div", h("p.soft", caption), h(`p.side.${tone}`, text || "(nothing)"));
  const change = ({ about, before, after, pictures }) => h("li.change", h("b", about), h("div.pictures",
    pictures ? Object.entries(pictures).map(([caption, file]) => captioned(caption, sourceOf(file))) : [side("Before", before, "failed"), side("After", after, "passed")]));
  return [h("ul.card.rows", changes.map(change)), accept && command(accept, "If that is intended, accept it:")];
}

/** Steps read as sentences. This shows their code too, everywhere on the page. */
function codeButton() {
  const onclick = () => {
    const on = document.body.classList.toggle("with-code");
    for (const button of document.querySelectorAll(".code-switch")) button.ariaPressed = on;
  };
  return h("button.button.code-switch", { onclick, "aria-pressed": document.body.matches(".with-code") }, "Show the code");
}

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
  document.getElementById("app").replaceChildren(top, h("main", connection, content));
  listSections();
}

function listSections() {
  const nav = document.querySelector("nav"), headings = [...document.querySelectorAll("section[id] > h2")];
  if (nav.textContent === headings.map((heading) => heading.textContent).join("")) return;
  nav.replaceChildren(...headings.map((heading) => h("a", { href: `#${heading.parentNode.id}` }, heading.textContent)));
}

function shares(groups) {
  const bars = groups.filter((group) => group.count).map((group) =>
    h(`i.${group.outcome}`, { style: `flex: ${group.count}`, title: `${number(group.count)} ${group.name}` }));
  return h("div.shares", { "aria-hidden": true }, bars);
}
