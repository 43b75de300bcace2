// Scrolls for a step, and to what a page loads only once it is in view.

const MOST_LAZY_REGIONS = 10;
const LONGEST_PLACEHOLDER = 80;

// Says whether it moved.
async function scrollSideways(element, screens) {
  const [axis] = AXES;
  forgetLayout();
  // Only where columns are held back: text that is drawn is found without scrolling.
  const box = reading.scrollers.find((scroller) => (!element || isWithin(scroller, element) || isWithin(element, scroller)) && hasBlankStretch(scroller, axis, 0));
  if (!box) return false;
  const before = box.scrollLeft;
  const forwards = getComputedStyle(box).direction === "rtl" ? -1 : 1;
  box.scrollBy({ left: forwards * screens * box.clientWidth * 0.9, behavior: "instant" });
  await nextFrame().then(nextFrame);
  return box.scrollLeft !== before;
}

async function scrollScreens(box, screens, axis) {
  const before = box[axis.scroll];
  box.scrollBy({ [axis.start]: screens * box[axis.client] * 0.9, behavior: "instant" });
  await nextFrame().then(nextFrame);
  return box[axis.scroll] !== before;
}

async function scrollToElement(element) {
  // A row is as wide as its grid, whose columns must stay as they are.
  const lefts = reading.scrollers.map((box) => box.scrollLeft);
  const isWide = element && reading.scrollers.some((box) => isWithin(element, box) && element.offsetWidth > box.clientWidth);
  element?.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  if (isWide) reading.scrollers.forEach((box, at) => box.scrollTo({ left: lefts[at], behavior: "instant" }));
  await nextFrame().then(nextFrame);
  return true;
}

const scrollPlaces = () => reading.scrollers.map((box) => [idOf(box), box.scrollLeft, box.scrollTop]);

// Says whether any had to go back sideways.
async function scrollHome(places) {
  const boxes = places.map(([id]) => reading.scrollers.find((box) => idOf(box) === id));
  const crossed = boxes.some((box, at) => box && box.scrollLeft !== places[at][1]);
  boxes.forEach((box, at) => box?.scrollTo({ left: places[at][1], top: places[at][2], behavior: "instant" }));
  if (crossed) await nextFrame().then(nextFrame);
  return crossed;
}

function isOutOfView(element) {
  forgetLayout();
  const box = element.getBoundingClientRect();
  return clipsAround(element).some(({ axes }) => axes.some((axis, down) => axis && (box[AXES[down].start] >= axis.shows[1] || box[AXES[down].end] < axis.shows[0])));
}

// An element that is out of view, and has nothing in it that scrolls, is scrolled to.
function scrollOnce(element, screens, axis, seeking) {
  const scrolls = (box) => box.nodeType === Node.ELEMENT_NODE && box !== pageScroller() && scrollsOn(box, axis);
  const page = pageScroller();
  const searches = element || !scrollsOn(page, axis);
  const inner = searches && [element ?? page, ...(element ?? page).querySelectorAll("*")].find(scrolls);
  if (element && !inner && !seeking && isOutOfView(element)) return scrollToElement(element);
  let around = element;
  while (around && !scrolls(around)) around = parentOf(around);
  return scrollScreens(inner || around || page, screens, axis);
}

// The list that an option is in, and never the page behind it. Some hide their overflow and scroll it by script.
function scrollList({ id, screens }) {
  forgetEarlierWork();
  forgetLayout();
  const line = lineOf(elements.get(id));
  const popup = line.findIndex((above, at) => at > 0 && (above.matches("[role=listbox]") || /fixed|absolute/.test(styleOf(above).position)));
  const isLifted = line.some((above) => /fixed|absolute/.test(styleOf(above).position));
  const isList = (box) => !box.matches("html, body") && box.scrollHeight > box.clientHeight + 1 && styleOf(box).overflowY !== "visible";
  const [list] = line.slice(1, isLifted ? popup + 4 : Math.max(popup + 1, 3)).filter(isList).sort((one, other) => other.scrollHeight / other.clientHeight - one.scrollHeight / one.clientHeight);
  return Boolean(list) && scrollScreens(list, screens, AXES[1]);
}

// Those that a script watches, or the browser puts off, and that have little in them yet.
function lazyRegionsIn(scope, inside) {
  const isWatched = (element) => watchedForView.has(element) || element.matches("iframe[loading=lazy]");
  const isEmpty = (element) => element.textContent.trim().length < LONGEST_PLACEHOLDER && !element.closest("a, button, img") && !element.querySelector("img");
  const awaited = [...watchedElements, ...scope.querySelectorAll("iframe[loading=lazy]")].filter((element) => element.isConnected && isWatched(element));
  const isAway = scope !== document.body && isOutOfView(scope);
  const related = awaited.filter((element) => (isWithin(element, scope) ? inside || isAway : isAway && isWithin(scope, element)));
  const candidates = [...related, ...(isAway && changes.followsScrolling ? [scope] : [])];
  return candidates.filter((element) => !visitedLazily.has(element) && isEmpty(element) && element.checkVisibility() && isOutOfView(element));
}

const visitedLazily = new WeakSet();

// Says whether there were any. The page is left scrolled as it was.
async function visitLazy({ scopes, inside }) {
  const within = scopes.map((id) => (id ? elements.get(id) : document.body)).filter((scope) => scope?.isConnected);
  const regions = [...new Set(within.flatMap((scope) => lazyRegionsIn(scope, inside)))].slice(0, MOST_LAZY_REGIONS);
  const moved = new Map();
  for (const region of regions) {
    if (!region.isConnected) continue;
    visitedLazily.add(region);
    forgetEarlierWork();
    forgetLayout();
    bringIntoView(() => centreOf(region.getBoundingClientRect()), () => clipsAround(region), 0.5, moved);
    await nextFrame().then(nextFrame).then(nextFrame);
    await quiet(3000);
  }
  scrollBack(moved);
  return regions.length > 0;
}
