// An element's focus, place in the window and style: now, and as they were before the latest action.

const PAINT = ["color", "background-color", "background-image", "border-top-color", "border-top-width", "font-weight", "text-decoration-line", "opacity", "box-shadow", "fill"];
const MOST_PLACED = 2000;
const MOST_PAINTED = 400;

const beforeAction = { known: false, focus: null, inWindow: new WeakMap(), paint: new Map(), restyled: new Set() };

function activeElement() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

function focusedElement() {
  const element = activeElement();
  return element && !element.matches("body, html, iframe") && (window.top === window || document.hasFocus()) ? element : null;
}

// For views: only a focus that the browser marks, as it does after a key.
function focusShown() {
  const element = focusedElement();
  forgetLayout();
  return element?.matches(":focus-visible") ? ids.get(lineOf(element).find((above) => elements.has(ids.get(above)))) : undefined;
}

// At least half of it each way, or half of the window if it is larger.
const fillsHalf = (whole, part) => part.width >= Math.min(whole.width, innerWidth) / 2 && part.height >= Math.min(whole.height, innerHeight) / 2 && part.width > 0 && part.height > 0;

function paintOf(element) {
  const style = getComputedStyle(element);
  return Object.fromEntries(PAINT.map((name) => [name, style.getPropertyValue(name)]));
}

function noteStates() {
  Object.assign(beforeAction, { known: true, focus: focusedElement(), inWindow: new WeakMap(), paint: new Map(), restyled: new Set() });
  for (const element of Array.prototype.slice.call(document.querySelectorAll("body, body :not(svg *, option, script, br)"), 0, MOST_PLACED)) {
    const box = element.getBoundingClientRect();
    const part = { width: Math.min(box.right, innerWidth) - Math.max(box.left, 0), height: Math.min(box.bottom, innerHeight) - Math.max(box.top, 0) };
    beforeAction.inWindow.set(element, fillsHalf(box, part));
    if (part.width > 0 && part.height > 0 && beforeAction.paint.size < MOST_PAINTED) beforeAction.paint.set(element, paintOf(element));
  }
}

// A click leaves the pointer on what it hit, and the colour that this gives is no effect of the click.
let isHoverMeant = false;
addEventListener("mousemove", (event) => (isHoverMeant ||= event.isTrusted), true);
addEventListener("mouseup", () => (isHoverMeant = false), true);
let untouchable = null;
for (const type of ["over", "out", "enter", "leave"].flatMap((way) => [`mouse${way}`, `pointer${way}`])) {
  addEventListener(type, (event) => untouchable && event.isTrusted && event.stopImmediatePropagation(), true);
}

async function framesUntil(isDone) {
  for (let frames = 0; frames < 12 && !isDone(); frames++) await nextFrame();
}

function finishTransitions() {
  for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
}

// Until `endRest`, nothing is under the pointer, though the page's scripts are not told. A menu that needs it keeps it.
async function beginRest(id) {
  const element = elements.get(id);
  if (!isHoverMeant && !untouchable && document.body?.matches(":hover")) {
    (untouchable = new CSSStyleSheet()).replaceSync("@layer { *, ::before, ::after { pointer-events: none !important } }");
    document.adoptedStyleSheets.push(untouchable);
    await framesUntil(() => !document.body.matches(":hover"));
    finishTransitions();
    if (element && !element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) await endRest();
  }
  finishTransitions();
  forgetLayout();
}

async function endRest() {
  if (!untouchable) return;
  document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== untouchable);
  await framesUntil(() => document.body.matches(":hover"));
  untouchable = null;
  finishTransitions();
}

const asHex = (colour) => `#${colour.slice(0, 3).map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;

// As a person sees it: a colour is laid over what is behind it. `read` gives a property, or undefined if it is not known.
function seenStyle(element, name, read) {
  if (name === "fill" && !(element instanceof SVGElement)) element = element.querySelector("svg") ?? element;
  if (name === "border-color") name = "border-top-color";
  if (name === "text-decoration") name = "text-decoration-line";
  if (name === "background") name = "background-color";
  const value = read(element, name);
  if (value === undefined) return null;
  if (name === "text-decoration-line") return lineOf(element).map((above) => read(above, name)).find((line) => line && line !== "none") ?? "none";
  if (!/color$|^fill$|^stroke$/.test(name) || !CSS.supports("color", value)) return value;
  if (/^border/.test(name) && read(element, name.replace("color", "width")) === "0px") return "none";
  const grounds = lineOf(element).map((above) => coloursIn(read(above, "background-image") ?? "")[0] ?? colourOf(read(above, "background-color") ?? "transparent"));
  const ground = grounds.reduceRight((under, top) => laidOver(top, under), [...canvasColour().slice(0, 3), 1]);
  return asHex(name === "background-color" ? ground : laidOver(colourOf(value), ground));
}

function visiblePart(element) {
  return new Promise((done) => {
    const watcher = new IntersectionObserver(([entry]) => (watcher.disconnect(), done(entry)));
    watcher.observe(element);
  });
}

// Each state is [now, before], with null for what is not known. `words` pick the element that holds them.
async function statesOf({ id, words, style, placed }) {
  let element = elements.get(id);
  if (!element?.isConnected) return GONE;
  if (words) element = holderOf(element, squeeze(words).toLowerCase());
  const hasFocus = (focus) => Boolean(focus) && (isWithin(focus, element) || element.control === focus || focus.ariaActiveDescendantElement === element);
  const states = { focused: [hasFocus(focusedElement()), beforeAction.known ? hasFocus(beforeAction.focus) : null], style: {} };
  if (placed) {
    await scrollingEnded();
    const entry = await visiblePart(element);
    states.placed = [fillsHalf(entry.boundingClientRect, entry.intersectionRect), beforeAction.inWindow.get(element) ?? null];
  }
  if (!Object.keys(style).length) return states;
  await beginRest(id);
  for (const [name, wanted] of Object.entries(style)) {
    const readers = [(box, property) => styleOf(box).getPropertyValue(property), (box, property) => beforeAction.paint.get(box)?.[property]];
    const [now, before] = readers.map((read) => seenStyle(element, name, read));
    const isColour = now?.startsWith("#") && CSS.supports("color", wanted);
    const behind = () => colourOf(seenStyle((name.startsWith("background") && elementAbove(element)) || element, "background-color", readers[0]));
    states.style[name] = { now, before, wanted: isColour ? asHex(laidOver(colourOf(wanted), behind())) : wanted };
  }
  await endRest();
  return states;
}

// What the latest action restyled: for each element that a view can name, the properties' new values.
async function restyledElements(scopeId) {
  if (!beforeAction.restyled.size) return [];
  await beginRest(scopeId);
  const scope = elements.get(scopeId);
  const found = new Map();
  for (const [element, before] of beforeAction.paint) {
    if (!element.isConnected || (scope && !isWithin(element, scope)) || !lineOf(element).some((above) => beforeAction.restyled.has(above))) continue;
    const now = paintOf(element);
    const changed = PAINT.filter((name) => now[name] !== before[name] && !(name === "border-top-color" && now["border-top-width"] === "0px"));
    const id = ids.get(lineOf(element).find((above) => elements.has(ids.get(above)))) ?? 0;
    if (changed.length && !found.has(id)) found.set(id, changed.map((name) => name.replace("-top", "")));
  }
  await endRest();
  return [...found].slice(0, 3);
}
