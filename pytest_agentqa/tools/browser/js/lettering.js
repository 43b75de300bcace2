// Takes the platform's fonts out of a picture: letters are drawn as bars, and the words are reported as text.

const MOST_PAINTED_WORDS = 300;
const MOST_LETTERED_WORDS = 2000;
const BAR_RULES = "@layer { *, ::before, ::after, ::marker, ::placeholder, ::file-selector-button { font-family: agentqa-bars !important; font-synthesis: none !important; " +
  "font-variant-emoji: text !important; text-rendering: geometricPrecision !important; hyphens: manual !important; transition: none !important } }";

// What each canvas has had written on it since it was last wiped.
const paintedWords = new WeakMap();
for (const name of ["fillText", "strokeText"]) {
  intercept(CanvasRenderingContext2D.prototype, name, ([text, x, y], proceed, context) => {
    const painted = paintedWords.get(context.canvas) ?? paintedWords.set(context.canvas, []).get(context.canvas);
    const { font, textAlign, textBaseline } = context;
    const colour = name === "fillText" ? context.fillStyle : context.strokeStyle;
    if (painted.length < MOST_PAINTED_WORDS) painted.push({ text: String(text), x, y, colour, pen: { font, textAlign, textBaseline }, transform: context.getTransform() });
    return proceed();
  });
}
for (const name of ["clearRect", "fillRect"]) {
  intercept(CanvasRenderingContext2D.prototype, name, ([, , width, height], proceed, context) => {
    const { canvas } = context;
    if (paintedWords.has(canvas) && width * context.getTransform().a >= canvas.width - 1 && height * context.getTransform().d >= canvas.height - 1) paintedWords.delete(canvas);
    return proceed();
  });
}
// Setting its size wipes a canvas too.
for (const side of ["width", "height"]) {
  const own = Object.getOwnPropertyDescriptor(HTMLCanvasElement.prototype, side);
  Object.defineProperty(HTMLCanvasElement.prototype, side, { ...own, set(value) { paintedWords.delete(this); own.set.call(this, value); } });
}

function* wordsPaintedOn(canvas) {
  const frame = canvas.getBoundingClientRect();
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  for (const { text, x, y, colour, pen, transform } of paintedWords.get(canvas) ?? []) {
    const size = Object.assign(ruler, pen).measureText(text);
    const corners = [x - size.actualBoundingBoxLeft - 2, x + size.actualBoundingBoxRight + 2].flatMap((across) =>
      [y - size.actualBoundingBoxAscent - 2, y + size.actualBoundingBoxDescent + 2].map((down) => transform.transformPoint({ x: across, y: down })));
    const [xs, ys] = [corners.map((at) => frame.left + (at.x * frame.width) / canvas.width), corners.map((at) => frame.top + (at.y * frame.height) / canvas.height)];
    const box = new DOMRect(Math.min(...xs), Math.min(...ys), Math.max(...xs) - Math.min(...xs), Math.max(...ys) - Math.min(...ys));
    yield { text, style: typeof colour === "string" ? colour : "", box, painted: true };
  }
}

const lettered = { undo: [], families: new WeakMap() };

// Brings it into view, from under whatever floats over the page.
function poseFor(id) {
  const element = elements.get(id);
  if (!element) return;
  forgetLayout();
  const moved = new Map();
  const box = element.getBoundingClientRect();
  if (![[box.left, box.top], [box.right - 1, box.bottom - 1]].every((corner) => isInView(corner, clipsAround(element)))) {
    bringIntoView(() => centreOf(element.getBoundingClientRect()), () => clipsAround(element), 0.5, moved);
  }
  const floating = inAllRoots("*").filter((other) => /fixed|sticky/.test(styleOf(other).position) && !(styleOf(other).zIndex < 0) && !isWithin(element, other) && !isWithin(other, element));
  const hidings = floating.map((other) => other.animate({ opacity: [0, 0] }, { fill: "both" }));
  lettered.undo.push(() => hidings.forEach((hiding) => hiding.cancel()), () => scrollBack(moved));
}

// Only a font that the page brings, or a generic one, has the same name on every platform.
function familyOf(style, loaded) {
  const families = style.fontFamily.split(",").map((family) => family.trim().replace(/"/g, ""));
  return families.find((family) => loaded.has(family)) ?? families.find((family) => /^(sans-serif|monospace)$/.test(family)) ?? "";
}

async function drawAsBars(font) {
  await document.fonts.ready;
  const loaded = new Set([...document.fonts].filter((face) => face.status === "loaded" && !/fallback/i.test(face.family)).map((face) => face.family.replace(/"/g, "")));
  for (const element of inAllRoots("*")) lettered.families.set(element, familyOf(getComputedStyle(element), loaded));
  const face = await new FontFace("agentqa-bars", Uint8Array.from(atob(font), (letter) => letter.charCodeAt(0))).load();
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(BAR_RULES);
  const roots = [document, ...reading.shadowRoots];
  document.fonts.add(face);
  for (const root of roots) root.adoptedStyleSheets.push(sheet);
  lettered.undo.unshift(() => {
    for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
    document.fonts.delete(face);
  });
}

const endPose = () => lettered.undo.splice(0).forEach((step) => step());

function* wholeWordsOf(node, style) {
  for (const { 0: text, index } of node.data.matchAll(/\S+/g)) {
    measuring.setStart(node, index);
    measuring.setEnd(node, index + text.length);
    yield { text, style, box: measuring.getBoundingClientRect() };
  }
}

function* wordsDrawnBy(element) {
  const style = styleOf(element);
  const look = [style.fontSize, style.fontWeight, style.fontStyle, style.textTransform, lettered.families.get(element)].filter((word) => word && !/^(normal|none)$/.test(word)).join(" ");
  const box = element.getBoundingClientRect();
  for (const part of drawnParts(element)) yield { text: /^"(.*)"$/.exec(part.content)?.[1] ?? "", style: look, box };
  if (element.localName === "canvas") yield* wordsPaintedOn(element);
  else if (element.localName === "select") yield { text: element.selectedOptions[0]?.label ?? "", style: look, box };
  else if (element.matches(FIELD_TAGS)) yield { text: /password|checkbox|radio|file/.test(element.type) ? "" : element.value || element.placeholder, style: look, box };
  else for (const node of element.childNodes) if (node.nodeType === Node.TEXT_NODE) yield* wholeWordsOf(node, look);
}

// Of an element, or of what the window shows. Boxes are measured from the picture's corner.
function letteringOf({ id, varying }) {
  forgetLayout();
  const scope = elements.get(id);
  const frame = scope?.getBoundingClientRect() ?? new DOMRect(0, 0, innerWidth, innerHeight);
  const isInFrame = (box) => box.right > frame.left && box.left < frame.right && box.bottom > frame.top && box.top < frame.bottom && !isTiny(box);
  const placed = (box) => [Math.floor(box.left - frame.left), Math.floor(box.top - frame.top), Math.ceil(box.right - frame.left), Math.ceil(box.bottom - frame.top)];
  const drawn = inAllRoots("*").filter((element) => !UNSEEN.has(element.localName) && (!scope || isWithin(element, scope)) && isDrawn(element) && !element.closest("[data-agentqa-mask]"));
  const shown = drawn.flatMap((element) => [...wordsDrawnBy(element)].filter(({ text, box }) => {
    const left = text.trim() && isInFrame(box) && clipped(box, clipsInside(element));
    return left && left.across && left.down;
  }));
  const charts = drawn.filter((element) => paintedWords.has(element) || (element.localName === "svg" && element.querySelector("text")));
  const ruler = new OffscreenCanvas(1, 1).getContext("2d");
  const widths = ["sans-serif", "serif", "monospace", "system-ui", "Helvetica"].map((family) => Object.assign(ruler, { font: `12px ${family}` }).measureText("Sphinx 0123").width);
  return {
    words: shown.slice(0, MOST_LETTERED_WORDS).map((word) => ({ ...word, text: word.text.replace(new RegExp(varying, "gi"), "xxxxx"), box: placed(word.box) })),
    charts: charts.map((chart) => chart.getBoundingClientRect()).filter(isInFrame).map(placed),
    fonts: [navigator.platform, ...widths].join(" "),
  };
}
