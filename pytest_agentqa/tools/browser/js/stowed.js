// Tells, as the page is read, what it has put away from what a person would bring out by scrolling or hovering.

const FIELD_TAGS = "input, select, textarea";
const ITEM_TAGS = "tr, li, article, [role=row], [role=listitem], [role=option], [role=gridcell], [role=columnheader]";
const MOVES = /^(transform|translate|scale|--tw-(translate|scale)-.|top|right|bottom|left|(max-)?(width|height)|clip-path)$/;

const watchedForView = new WeakSet();
const stayingFaded = new WeakSet();
const watchedElements = new Set();
intercept(IntersectionObserver.prototype, "observe", ([target], proceed) => (target && watchedForView.add(target) && watchedElements.add(target), proceed()));
intercept(IntersectionObserver.prototype, "unobserve", ([target], proceed) => (watchedElements.delete(target), proceed()));

// The rules that style one element while the pointer is on another, with selectors that match without it.
const hoverRulesOf = styleRules((rule, selector) => /(?<!\\):hover[^\s,]*\s+[^\s,]/.test(selector()) && rule.style && { selector: selector().replace(/(?<!\\):hover/g, ":is(*)"), style: rule.style });
const hoverStylesOf = (element) => hoverRulesOf(element.getRootNode()).filter((rule) => rule !== UNREADABLE_SHEET && element.matches(rule.selector)).map(({ style }) => style);
const fadesInOnHover = remembering((element) => !element.style?.opacity && hoverStylesOf(element).some((style) => style.opacity && !(parseFloat(style.opacity) <= FAINTEST)));
const movesOnHover = remembering((element) => hoverStylesOf(element).some((style) => [...style].some((name) => MOVES.test(name))));

const PRESSABLE_TAGS = "a[href], button, [role=button], [role=link], [role=menuitem]";
const isHiddenItself = (element) => styleOf(element).display === "none" || (styleOf(element).visibility !== "visible" && styleOf(elementAbove(element) ?? element).visibility === "visible");
const comesOutOnHover = (element) => !element.style?.display && !element.style?.visibility && hoverStylesOf(element).some((style) =>
  (styleOf(element).display === "none" ? style.display && style.display !== "none" : style.visibility === "visible"));

// For an element that a style sheet shows only under the pointer: what to put the pointer on.
function hoverHostOf(element) {
  const hidden = lineOf(element).filter(isHiddenItself);
  if (hidden.length !== 1 || !comesOutOnHover(hidden[0])) return null;
  return lineOf(hidden[0]).slice(1).find((above) => !isTiny(above.getBoundingClientRect()));
}

// The links and buttons that the pointer would bring out of a hidden element.
function controlsOnHover(element) {
  const controls = element.matches(PRESSABLE_TAGS) ? [element] : element.querySelectorAll(PRESSABLE_TAGS);
  return controls.length && isHiddenItself(element) && comesOutOnHover(element) ? [...controls].filter(hoverHostOf) : [];
}

const isFadingIn = (element) => element.getAnimations().some((animation) => animation.playState === "running" && animation.effect.getKeyframes().at(-1)?.opacity > FAINTEST);

// Many pages fade a section in when it is scrolled to.
function awaitsScrolling(element, style) {
  if (stayingFaded.has(element) || style.position === "fixed" || element.ariaHidden === "true" || element.matches(`${MESSAGE}, [class*=error i]`)) return false;
  const inFlow = style.position !== "absolute" && style.pointerEvents !== "none";
  const watched = watchedForView.has(element) || (inFlow && (lineOf(element).slice(1, 4).some((above) => watchedForView.has(above)) || changes.followsScrolling));
  const box = watched && element.getBoundingClientRect();
  return watched && (box.top < 0 || box.bottom > 0.75 * innerHeight || box.right > innerWidth);
}

const holdsOnlyFields = (element) => element.matches(`${FIELD_TAGS}, label`) || element.querySelector("[type=file]") || (element.querySelector(FIELD_TAGS) && !element.textContent.trim());

// For a transparent element: "arriving", "on hover", "closed", or "faded" when its controls may yet show under the pointer.
function fadingOf(element, style) {
  if (fadesInOnHover(element)) return "on hover";
  if (isFadingIn(element) || awaitsScrolling(element, style)) return "arriving";
  if (holdsOnlyFields(element) || element.parentElement?.closest(ITEM_TAGS)) return "faded";
  const hasProse = () => textNodesOf(element).some((node) => node.data.trim() && !node.parentElement.closest("a, button, [role=button], [role=link]"));
  return style.pointerEvents === "none" || hasProse() ? "closed" : "faded";
}

const isMoved = (style) => style.transform !== "none" || style.translate !== "none" || style.position === "absolute" || style.position === "fixed";

// "closed" for a panel that was moved or clipped out of sight, "cut" for content that runs past a box's edge, "partly" or "".
function clippingOf(element, style) {
  const own = element.getBoundingClientRect();
  const isFlattened = element.offsetWidth > 1 && element.offsetHeight > 1 && (own.width < 0.5 || own.height < 0.5);
  if (!isFlattened && (own.width <= 1 || own.height <= 1)) return "partly";
  // A carousel's track may be out of sight while a slide that overflows it is not.
  const [across, down] = AXES.map((axis) => (style[axis.overflow] === "visible" ? Math.max(0, element[axis.extent] - element[axis.client]) : 0));
  const clips = clipsAround(element);
  const left = clipped(new DOMRect(own.left - (style.direction === "rtl" ? across : 0), own.top, own.width + across, own.height + down), clips);
  if (!isFlattened && left.across && left.down) return left.across < 0.99 || left.down < 0.99 ? "partly" : "";
  if (holdsOnlyFields(element) || watchedForView.has(element) || element.getAnimations().length || !element.checkVisibility({ contentVisibilityAuto: true })) return "";
  if (lineOf(element).slice(0, 3).some(movesOnHover) || [...element.querySelectorAll("*")].some((inner) => styleOf(inner).position === "fixed")) return "";
  if (left.by?.isWindow && left.across && own.top > 0) return ""; // The page's scrolling may be locked for a while.
  const isOffCanvas = left.by?.isWindow && own.right <= 0;
  const isPanel = isFlattened || isOffCanvas || left.by.element === element || (isMoved(style) && !element.matches(ITEM_TAGS));
  return isPanel ? "closed" : "cut";
}

// How many letters of these text nodes stand above the edge that cuts them off. Null if all do.
function lettersAboveEdge(nodes) {
  const isCut = (word) => word.box().height > 0 && !clipped(word.box(), clipsInside(elementAbove(word.node))).down;
  const last = nodes.findLast((node) => node.data.replace(INVISIBLE, ""));
  if (!last || !isCut(wordsIn(last).at(-1))) return null;
  const words = nodes.flatMap((node) => wordsIn(node));
  let [shown, cut] = [0, words.length - 1];
  while (shown < cut) {
    const middle = (shown + cut) >> 1;
    if (isCut(words[middle])) cut = middle;
    else shown = middle + 1;
  }
  return words.slice(0, cut).map((word) => word.text).join("").length;
}
