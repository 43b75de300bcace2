// Whether a page or an element fits its window: no sideways scrolling, no text that is cut off, no controls on each other.

const MOST_MISFITS = 5;
const PRESSED_TAGS = "a[href], button, input, select, textarea, summary, [role=button], [role=link], [role=tab], [role=checkbox], [role=switch]";

// Whole words, since a secret that was cut short would not be recognised.
const firstWords = (text) => squeeze(text).trim().split(" ").slice(0, 6).join(" ");
const calledBy = (element) => {
  const words = firstWords(element.ariaLabel || element.innerText || element.getAttribute("placeholder") || "");
  return words ? `${tagOf(element)} "${words}"` : tagOf(element);
};
const isDrawn = (element) => element.checkVisibility({ visibilityProperty: true }) && opacityOf(element) > FAINTEST;

// A table or a strip may scroll in a box of its own. The page, or the box that stands in for it, may not.
function* sidewaysScrolling(scope, inside) {
  const page = pageScroller();
  if (window.top === window && navigator.maxTouchPoints && page.clientWidth > 1.1 * screen.width) {
    yield `the page is ${page.clientWidth} px wide, and is shrunk to a screen of ${screen.width} px`;
  }
  const holdsPage = (box) => box === scope || box.matches("main") || box.querySelector("main, h1");
  const boxes = [scope, ...inside].filter((box) => box !== windowOverflow() && /auto|scroll/.test(styleOf(box).overflowX) && holdsPage(box));
  for (const box of [...(/hidden|clip/.test(styleOf(windowOverflow()).overflowX) ? [] : [page]), ...boxes]) {
    if (box.scrollWidth <= box.clientWidth + 1) continue;
    const left = (box === page ? 0 : box.getBoundingClientRect().left) - box.scrollLeft;
    const sticksOut = (element) => {
      const { left: start, right } = element.getBoundingClientRect();
      const isHeld = clipsAround(element).some((clip) => clip.element !== box && clip.axes[0] && (box === page || isWithin(clip.element, box)));
      return (styleOf(box).direction === "rtl" ? start < left - 1 : right > left + box.clientWidth + 1) && !isHeld;
    };
    // On a phone, what is fixed grows with the page, and is not the cause.
    const outside = [scope, ...inside].filter((element) => element !== box && sticksOut(element) && !clipsAround(element).at(-1).isFixed);
    const widest = outside.find((element) => element.textContent.trim()) ?? outside[0];
    if (!widest && box === page && scope !== document.body && scope.scrollWidth <= scope.clientWidth + 1) continue;
    yield `${box === page ? "the page" : tagOf(box)} scrolls sideways: it is ${box.scrollWidth} px wide in ${box.clientWidth} px${widest ? `, and ${calledBy(widest)} sticks out` : ""}`;
  }
}

// An ellipsis, a carousel, a drawer and a "read more" box hide text by design.
function isClippedByDesign(element, { by, across, down }) {
  const style = styleOf(by.element);
  const line = lineOf(element);
  const between = by.isWindow ? line : line.slice(0, line.indexOf(by.element));
  if (!by.isWindow && (isTiny(by.element.getBoundingClientRect()) || style.textOverflow !== "clip" || style.webkitLineClamp !== "none")) return true;
  if (across === 1 && style.maxHeight !== "none") return true;
  const isGone = !across || !down;
  return between.some((box) => styleOf(box).transform !== "none" || styleOf(box).translate !== "none" || box.ariaHidden === "true" || box.ariaRoleDescription ||
    (isGone && /absolute|fixed/.test(styleOf(box).position))) || by.element.scrollLeft !== 0;
}

// The visible boxes that should hold it. What scrolls, or is placed by hand, may go beyond them.
function* paintedAround(element) {
  for (const above of lineOf(element)) {
    const style = styleOf(above);
    if (above.matches("html, body") || style.overflow !== "visible") return;
    if (paintsBox(style)) yield above;
    const isPulledOut = Math.min(parseFloat(style.marginLeft), parseFloat(style.marginRight)) < 0;
    if (/absolute|fixed/.test(style.position) || style.transform !== "none" || style.translate !== "none" || isPulledOut) return;
  }
}

function* cutText(scope, inside) {
  for (const element of [scope, ...inside]) {
    for (const node of [...element.childNodes].filter((child) => child.nodeType === Node.TEXT_NODE && child.data.trim())) {
      if (element.matches("textarea, option") || element instanceof SVGElement) continue;
      measuring.setStart(node, node.data.search(/\S/));
      measuring.setEnd(node, node.data.trimEnd().length);
      const box = measuring.getBoundingClientRect();
      if (isTiny(box)) continue;
      const left = clipped(box, clipsInside(element));
      const size = parseFloat(styleOf(element).fontSize);
      const words = `"${firstWords(node.data)}"`;
      if (left.by && ((1 - left.across) * box.width > size / 3 || (left.across && (1 - left.down) * box.height > size / 2))) {
        if (!isClippedByDesign(element, left)) yield `${words} is cut off by ${left.by.isWindow ? "the window" : tagOf(left.by.element)}`;
        continue;
      }
      for (const holder of paintedAround(element)) {
        const frame = holder.getBoundingClientRect();
        const isButton = holder.matches("button, [role=button]");
        // A page commonly runs on below a box that is as high as the window.
        const spill = Math.max(box.right - frame.right, frame.left - box.left, isButton ? box.bottom - frame.bottom : 0);
        if (isTiny(frame) || spill <= size / 2) continue;
        yield `${words} spills out of its ${isButton ? "button" : `box, ${tagOf(holder)}`}`;
        break;
      }
    }
  }
}

// What floats or scrolls may lie over the rest, and a small control may lie inside a large one.
function* overlappingControls(inside) {
  const layerOf = (element) => lineOf(element).find((above) => /fixed|sticky/.test(styleOf(above).position) || isInTopLayer(above) ||
    above.matches("[role=dialog], [role=menu], [role=listbox], [role=tooltip]") || (above !== element && /auto|scroll/.test(styleOf(above).overflow)));
  const floats = (element, other) => lineOf(element).some((above) => above !== element && !isWithin(other, above) && styleOf(above).position === "absolute" && hasBackground(styleOf(above)));
  const area = (box) => box.width * box.height;
  const controls = inside.filter((element) => element.matches(PRESSED_TAGS) && !element.matches("[type=range]") && !isSetAside(element)).slice(0, 600)
    .flatMap((element) => [...element.getClientRects()].map((box) => ({ element, box: clipped(box, clipsAround(element)), layer: layerOf(element) })))
    .filter(({ box }) => box.across && box.down && !isTiny(box.box));
  for (const [at, one] of controls.entries()) {
    for (const other of controls.slice(at + 1)) {
      const [first, second] = [one.box.box, other.box.box];
      const [width, height] = AXES.map(({ start, end }) => Math.min(first[end], second[end]) - Math.max(first[start], second[start]));
      const [smaller, larger] = [area(first), area(second)].sort((a, b) => a - b);
      if (width < 4 || height < 4 || width * height < 0.3 * smaller || one.layer !== other.layer) continue;
      if ((width * height > 0.9 * smaller && smaller < 0.4 * larger) || isWithin(other.element, one.element)) continue;
      if (!floats(one.element, other.element) && !floats(other.element, one.element)) yield `${calledBy(one.element)} and ${calledBy(other.element)} overlap`;
    }
  }
}

function misfits(id) {
  finishTransitions();
  forgetLayout();
  const scope = id ? elements.get(id) : document.body;
  if (!scope?.isConnected) return { problems: [`it ${GONE.problem}`] };
  const inside = inAllRoots("*").filter((element) => element !== scope && !UNSEEN.has(element.localName) && isWithin(element, scope) && isDrawn(element));
  const found = [sidewaysScrolling(scope, inside), cutText(scope, inside), overlappingControls(inside)];
  return { problems: found.flatMap((kind) => firstOf(kind, Boolean, MOST_MISFITS)), width: pageScroller().clientWidth };
}
