// How much of a box is left by the boxes that clip it, for a person who may scroll.

const AXES = [
  { start: "left", end: "right", size: "width", overflow: "overflowX", scroll: "scrollLeft", extent: "scrollWidth", client: "clientWidth", border: "clientLeft", offset: "offsetWidth" },
  { start: "top", end: "bottom", size: "height", overflow: "overflowY", scroll: "scrollTop", extent: "scrollHeight", client: "clientHeight", border: "clientTop", offset: "offsetHeight" },
];

// Answers that are good until the page next runs.
let remembered = new Map();
const forgetLayout = () => (remembered = new Map());
const remembering = (work) => (element) => {
  const answers = remembered.get(work) ?? remembered.set(work, new Map()).get(work);
  if (!answers.has(element)) answers.set(element, work(element));
  return answers.get(element);
};

// Whether it is so of the element or of any around it.
function inheriting(test) {
  const holds = remembering((element) => test(styleOf(element), element) || (lineOf(element).length > 1 && holds(lineOf(element)[1])));
  return holds;
}

const styleOf = remembering((element) => getComputedStyle(element));
const pageScroller = () => document.scrollingElement ?? document.documentElement;

function elementAbove(node) {
  let above = (node.parentNode && shadows.get(node.parentNode) && slotOf(node)) || parentOf(node);
  while (above && above.nodeType !== Node.ELEMENT_NODE) above = parentOf(above);
  return above;
}

// A closed shadow root does not say where it has put a node.
const slotOf = (node) => [...shadowOf(node.parentNode).querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node));

const isInTopLayer = (element) => element.matches(":modal, :popover-open");

// The element and those around it that bear on how it is drawn.
const lineOf = remembering((element) => [element, ...(elementAbove(element) && !isInTopLayer(element) ? lineOf(elementAbove(element)) : [])]);

const holdsFixed = (style) => ["transform", "translate", "scale", "rotate", "filter", "backdropFilter", "perspective"].some((name) => style[name] !== "none") ||
  /paint|layout|strict|content/.test(style.contain) || /transform/.test(style.willChange);

function containerOf(element) {
  const position = styleOf(element).position;
  return lineOf(element).find((above) => above !== element &&
    (position === "fixed" ? holdsFixed(styleOf(above)) : position !== "absolute" || styleOf(above).position !== "static" || holdsFixed(styleOf(above))));
}

// The element whose overflow is the window's.
const windowOverflow = () => (styleOf(document.documentElement).overflow === "visible" && document.body) || document.documentElement;

// Some libraries hide the overflow and scroll it themselves, or keep a table's head in step with its body.
const isScrolledByScript = (element) => (takingWheel.has(element) && !Object.keys(element).some((key) => key.startsWith("_reactListening"))) ||
  element.matches("[data-radix-scroll-area-viewport]") ||
  (element.querySelector("th, [role=columnheader]") && !element.querySelector("td, [role=gridcell], [role=cell]") && !element.matches("thead, tr"));

// For each axis: the span that the box shows, and the span that scrolling can bring into it.
function windowOf(element, box, scrolls) {
  const style = styleOf(element);
  return AXES.map((axis, down) => {
    if (scrolls[down] === null) return null;
    const zoom = element === pageScroller() ? 1 : box[axis.size] / element[axis.offset] || 1;
    const start = box[axis.start] + (element === pageScroller() ? 0 : element[axis.border] * zoom);
    const shows = [start, start + element[axis.client] * zoom];
    if (!scrolls[down] || shows[1] - shows[0] < 2) return { shows, reaches: shows };
    const hidden = element[axis.extent] - element[axis.client];
    const direction = element === pageScroller() ? styleOf(document.body ?? element).direction : style.direction;
    const reversed = style.display.includes("flex") && style.flexDirection === (down ? "column-reverse" : "row-reverse");
    const before = element[axis.scroll] + (reversed !== (!down && direction === "rtl") ? hidden : 0);
    return { shows, reaches: [shows[0] - before * zoom, shows[1] + (hidden - before) * zoom], scrolls: hidden > 0 };
  });
}

function overflowClip(element) {
  const style = styleOf(element);
  const contained = /paint|strict|content/.test(style.contain);
  if ((style.overflow === "visible" && !contained) || /^(inline|contents|table-row.*)$/.test(style.display) || !("offsetWidth" in element)) return null;
  if (element === document.documentElement || element === windowOverflow()) return null;
  const scrolls = AXES.map((axis) => {
    const overflow = style[axis.overflow];
    if (overflow === "visible") return contained ? false : null;
    return /auto|scroll/.test(overflow) || (overflow === "hidden" && element[axis.extent] > element[axis.client] && Boolean(isScrolledByScript(element)));
  });
  return { element, axes: windowOf(element, element.getBoundingClientRect(), scrolls) };
}

// `clip` and `clip-path`, as the rectangle around their shape.
const shapeClip = remembering((element) => {
  const style = styleOf(element);
  const rect = style.clip !== "auto" && /absolute|fixed/.test(style.position) && style.clip.match(/-?[\d.]+|auto/g);
  const [, shape, given] = /^(inset|circle|ellipse|polygon)\(([^()]*)\)/.exec(style.clipPath) ?? [];
  if (!rect && !shape) return null;
  const box = element.getBoundingClientRect();
  const sizes = [box.width, box.height];
  const length = (text, down) => parseFloat(text) * (text.endsWith("%") ? sizes[down] / 100 : 1);
  const lengths = given?.split(/round|at/)[0].match(/-?[\d.]+(%|px)?/g) ?? [];
  let spans;
  if (rect) {
    const [top, right, bottom, left] = rect.map((side, at) => (side === "auto" ? [0, box.width, box.height, 0][at] : Number(side)));
    spans = [[left, right], [top, bottom]];
  } else if (shape === "inset") {
    const [top, right = top, bottom = top, left = right] = lengths;
    spans = [[length(left, 0), box.width - length(right, 0)], [length(top, 1), box.height - length(bottom, 1)]];
  } else if (shape === "polygon") {
    spans = [0, 1].map((down) => lengths.filter((_, at) => at % 2 === down).map((text) => length(text, down))).map((all) => [Math.min(...all), Math.max(...all)]);
  } else if (lengths.some((radius) => parseFloat(radius) === 0)) spans = [[0, 0], [0, 0]];
  else return null;
  const axes = spans.map((span, down) => span.map((edge) => edge + box[AXES[down].start])).map((shows) => ({ shows, reaches: shows }));
  return { element, axes };
});

// An open menu or dialog locks the page's scrolling only for a while.
const isLockedForNow = () => [...document.querySelectorAll("dialog[open], [role=dialog], [role=alertdialog], [role=menu], [role=listbox]")].some((popup) => popup.checkVisibility());

const windowClip = remembering((isFixed) => {
  const style = styleOf(windowOverflow());
  const isPinned = isFixed || window.frameElement?.scrolling === "no";
  const scrolls = AXES.map((axis) => !isPinned && (!/hidden|clip/.test(style[axis.overflow]) || (style.overflowY === "hidden" && isLockedForNow())));
  return { element: pageScroller(), isWindow: true, isFixed, axes: windowOf(pageScroller(), new DOMRect(), scrolls) };
});

// From the inside out. A positioned box escapes the overflow of what is not its container, but no shape.
const clipsAround = remembering((element) => {
  const container = containerOf(element);
  const line = lineOf(element);
  const shapes = line.slice(0, container ? line.indexOf(container) : line.length).map(shapeClip).filter(Boolean);
  return [...shapes, ...(container ? clipsInside(container) : [windowClip(styleOf(element).position === "fixed")])];
});
const clipsInside = remembering((element) => [overflowClip(element), ...clipsAround(element)].filter(Boolean));

// What is left of the box, the share of each side that is left, and the clip that took the most.
function clipped(box, clips) {
  const left = {};
  let by, worst = 1;
  const shares = AXES.map((axis, down) => {
    let [start, end, share, scrolled] = [box[axis.start], box[axis.end], 1, false];
    [left[axis.start], left[axis.end]] = [start, end];
    for (const clip of clips) {
      if (!clip.axes[down]) continue;
      const { shows, reaches, scrolls } = clip.axes[down];
      const [from, to] = [Math.max(start, reaches[0]), Math.min(end, reaches[1])];
      // Any part of a scroller will do, since the box can be scrolled to it.
      const kept = to - from < Math.min(2, end - start) ? 0 : scrolled ? 1 : (to - from) / (end - start || 1);
      if (kept < worst) [by, worst] = [clip, kept];
      share *= kept;
      if (!share) return 0;
      if (!scrolled) [left[axis.start], left[axis.end]] = [from, to];
      [start, end] = scrolls ? shows : [from, to];
      scrolled ||= scrolls;
    }
    return share;
  });
  return { box: new DOMRect(left.left, left.top, left.right - left.left, left.bottom - left.top), across: shares[0], down: shares[1], by };
}

const isInView = (point, clips) => clips.every(({ axes }) => axes.every((axis, down) => !axis || (point[down] >= axis.shows[0] && point[down] < axis.shows[1])));

// Scrolls what a person could scroll, to put a point at a share of each scroller. `moved` keeps where they stood.
function bringIntoView(pointNow, clipsNow, share, moved) {
  for (let at = 0; at < clipsNow().length; at++) {
    const { element, axes } = clipsNow()[at];
    if (!axes.some((axis) => axis?.scrolls)) continue;
    if (!moved.has(element)) moved.set(element, { left: element.scrollLeft, top: element.scrollTop });
    const point = pointNow();
    const [left, top] = axes.map((axis, down) => (axis?.scrolls ? point[down] - axis.shows[0] - share * (axis.shows[1] - axis.shows[0]) : 0));
    element.scrollBy({ left, top, behavior: "instant" });
    forgetLayout();
  }
}

// Menus close when the page scrolls, so it is not told of a scroll that was put back before it could notice.
const scrolling = { lastAt: -1e9, told: new WeakMap(), undone: new Set() };
addEventListener("scroll", (event) => {
  const scroller = event.target === document ? pageScroller() : event.target;
  const place = `${scroller.scrollLeft} ${scroller.scrollTop}`;
  if (scrolling.undone.delete(scroller) && place === (scrolling.told.get(scroller) ?? "0 0")) return event.stopImmediatePropagation();
  scrolling.told.set(scroller, place);
  scrolling.lastAt = native.now();
}, true);
changes.followsScrolling = false; // That listener is not the page's.

function scrollBack(moved) {
  for (const [scroller, place] of moved) {
    scroller.scrollTo({ ...place, behavior: "instant" });
    scrolling.undone.add(scroller);
  }
  if (moved.size) forgetLayout();
  moved.clear();
}

// Scrolling would cut a smooth scroll short.
async function scrollingEnded() {
  for (let frames = 0; frames < 60 && native.now() - scrolling.lastAt < 50; frames++) await nextFrame();
}
