// Brings an element within reach as a user would, and says what is in the way when that can't be done.

const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8]];

const parentOf = (node) => node.assignedSlot ?? node.parentNode ?? node.host;

function isWithin(node, ancestor) {
  while (node && node !== ancestor) node = parentOf(node);
  return Boolean(node);
}

function topmostAt(x, y) {
  let found = document.elementFromPoint(x, y);
  for (let inner; found && (inner = shadowOf(found)?.elementFromPoint(x, y)) && inner !== found; ) found = inner;
  return found;
}

function holderOf(element, text) {
  const inner = [...(shadowOf(element) ?? element).children].find((child) => squeeze(child.textContent).toLowerCase().includes(text) && child.checkVisibility());
  return inner ? holderOf(inner, text) : element;
}

const imageOf = (area) => [...document.images].find((image) => image.useMap === `#${area.closest("map")?.name}`);

function boxOfArea(area) {
  const image = imageOf(area)?.getBoundingClientRect();
  const numbers = area.coords.split(/[\s,]+/).map(Number);
  if (!image || numbers.length < 3) return image;
  const [x, y, radius] = numbers;
  const corners = area.shape.startsWith("circ") ? [x - radius, y - radius, x + radius, y + radius] : numbers;
  const [across, down] = [0, 1].map((axis) => corners.filter((_, at) => at % 2 === axis));
  const [left, top] = [Math.min(...across), Math.min(...down)];
  return new DOMRect(image.left + left, image.top + top, Math.max(...across) - left, Math.max(...down) - top);
}

// The card over which a link has spread itself, as Bootstrap's stretched links do.
function cardOf(link) {
  const [own, ...parts] = [null, "::after", "::before"].map((part) => getComputedStyle(link, part).position);
  return own === "static" && parts.includes("absolute") ? link.offsetParent : null;
}

// A link around a floated image has no box of its own.
function boxOf(element) {
  if (element.localName === "area") return boxOfArea(element);
  const own = [...element.getClientRects()].find((box) => box.width > 1 && box.height > 1);
  return own ?? [...element.children].map(boxOf).find(Boolean) ?? cardOf(element)?.getBoundingClientRect();
}

async function stillness(element) {
  const moving = () => native.now() - activity.lastLoopingFrame < 50 || document.getAnimations().some((animation) =>
    animation.playState === "running" && isWithin(element, animation.effect.target) &&
    animation.effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => /transform|translate|scale|top|left|right|bottom|margin|height|width/i.test(property))));
  for (let frames = 0, before; frames < 60 && moving(); frames++) {
    const now = JSON.stringify(element.getBoundingClientRect());
    if (now === before && frames > 1) return;
    before = now;
    await nextFrame();
  }
}

function pointIn(box, { shares = [0.5, 0.5], pixels }) {
  if (pixels) return [box.left + pixels[0], box.top + pixels[1]];
  // The far edge is already outside.
  return [box.left + Math.min(box.width * shares[0], box.width - 1), box.top + Math.min(box.height * shares[1], box.height - 1)];
}

// While something is dragged, it lies under the pointer, and libraries let the pointer through all else.
function reachToDrop(element, spot) {
  const box = boxOf(element);
  if (!box) return { problem: "has no size on the page" };
  const [x, y] = pointIn(box, spot ?? {});
  forgetLayout();
  return isInView([x, y], clipsAround(element)) ? { x, y } : { problem: "is outside the window, and scrolling does not bring it in" };
}

function reach(element, { typing, at, spot, dropping }) {
  if (dropping) return reachToDrop(element, spot);
  const box = boxOf(element);
  if (!box) return { problem: "has no size on the page" };
  if (spot?.pixels?.some((length, down) => length < 0 || length >= box[AXES[down].size])) {
    return { problem: `is ${Math.round(box.width)} by ${Math.round(box.height)} pixels, so that position is outside it` };
  }
  const inset = at && getComputedStyle(element);
  const points = at
    ? [[box.left + element.clientLeft + parseFloat(inset.paddingLeft) + at[0], box.top + element.clientTop + parseFloat(inset.paddingTop) + at[1]]]
    : (spot ? [spot] : SPOTS.map((shares) => ({ shares }))).map((place) => pointIn(box, place));
  let cover;
  for (const [x, y] of points) {
    const top = topmostAt(x, y);
    if (!top) continue;
    const floatingLabel = typing && top.getBoundingClientRect().height <= 1.5 * box.height;
    const inner = top.closest("a[href], button, input");
    const otherControl = !spot && inner && inner !== element && isWithin(inner, element) && inner.textContent.trim() !== element.textContent.trim();
    const card = inner && !element.closest("a[href], button, input, select, textarea, label, [role=button]") && cardOf(inner);
    if (card && card !== document.body && isWithin(element, card)) return { x, y };
    if ((isWithin(top, element) && !otherControl) || top.closest("label")?.control === element || floatingLabel) return { x, y };
    cover ??= top;
  }
  if (!cover) return { problem: "is outside the window, and scrolling does not bring it in" };
  const words = (cover.innerText ?? "").trim().split("\n")[0];
  return { problem: `is covered by ${tagOf(cover)}`, words, isToast: isInToast(cover) };
}

const isInToast = (cover) => Boolean(cover?.closest("[role=status], [role=alert], [aria-live], [data-swipe-direction]"));

// What a person can't see they don't click. `hover` is where they would put the pointer to bring it out.
async function whyUnseen(element, how) {
  await stillness(element);
  let verdict = freshly(() => judgeElement(element, {}));
  if (!verdict.problem) return null;
  if (verdict.mayArrive) {
    bringIntoView(() => centreOf(element.getBoundingClientRect()), () => clipsAround(element), 0.5, new Map());
    const began = native.now();
    do {
      await nextFrame().then(nextFrame);
      verdict = freshly(() => judgeElement(element, {}));
    } while (verdict.problem && isStirring(element, began) && (how.hovered || !verdict.transparent));
    if (!verdict.problem) return null;
  }
  const around = verdict.mayArrive && !how.hovered && lineOf(element).slice(0, 6).map((box) => reach(box, {})).find((spot) => !spot.problem);
  return { problem: verdict.problem, words: (verdict.cover?.innerText ?? "").trim().split("\n")[0], isToast: isInToast(verdict.cover), hover: around || null };
}

async function aim(element, how) {
  if (how.text) element = holderOf(element, how.text.toLowerCase());
  element = drawingOf(element);
  forgetLayout();
  const host = !how.hovered && hoverHostOf(element);
  if (host) return aim(host, { pointer: true }).then((spot) => (spot.problem ? spot : { problem: "is hidden", hover: spot }));
  const unseen = how.at || how.dropping ? freshly(() => styleProblem(element, {})) : await whyUnseen(element, how);
  if (unseen) return unseen;
  let found;
  for (const candidate of [element, ...(element.labels ?? [])]) {
    await stillness(candidate);
    let tried = reach(candidate, how);
    for (const block of ["center", "start", "end"]) {
      if (!tried.problem) break;
      ((candidate.localName === "area" && imageOf(candidate)) || candidate).scrollIntoView({ block, inline: "center", behavior: "instant" });
      // A list may answer a scroll with an arrow at its edge, which moves every option.
      if (candidate.closest("[role=listbox], [role=menu]")) await nextFrame().then(nextFrame).then(nextFrame);
      tried = reach(candidate, how);
    }
    if (!found || !tried.problem) found = tried;
    if (!found.problem) break;
  }
  // Input is routed to a frame by what was last drawn.
  if (how.at && !found.problem) await nextFrame().then(nextFrame);
  return found;
}

// A slider that a library draws over a hidden input may commit only when a key or the pointer lets go.
// So it is set one step short, and a key takes the last.
function approachOf(slider, value) {
  const box = slider.getBoundingClientRect();
  const onTop = topmostAt(box.left + box.width / 2, box.top + box.height / 2) === slider;
  const seen = onTop && slider.offsetParent?.clientWidth !== 1 && slider.checkVisibility({ opacityProperty: true });
  if (seen || slider.step === "any") return null;
  const probe = slider.cloneNode();
  for (const [steps, key] of [[-1, "ArrowUp"], [1, "ArrowDown"]]) {
    probe.value = value;
    if (probe.value !== value) return null;
    probe.stepUp(steps);
    if (probe.value !== value) return { from: probe.value, key };
  }
  return null;
}

// Says whether the focus is there now, or where the page then put it.
function focusForTyping(element, { typing, appending }) {
  const before = activeElement();
  element.focus();
  if (typing && activeElement() === element && !editorAround(element)) {
    if (element.select) element.select();
    else getSelection().selectAllChildren(element);
  } else if (appending && before !== element && !editorAround(element)) {
    getSelection().modify("move", "forward", "documentboundary");
  }
  return activeElement() !== before || isWithin(before, element.parentNode);
}
