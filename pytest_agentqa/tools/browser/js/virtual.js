// Scrolls through a list or grid that draws only the part in view, and says where in the whole each drawn thing belongs.

const GRID = "[role=grid], [role=treegrid], [role=table], table";
const INDEXES = [["aria-colindex"], ["aria-rowindex", "aria-posinset", "data-index", "data-item-index"]];

const notVirtual = new WeakMap();
let sweep = null;

const scrollsOn = (element, axis) => element[axis.extent] > element[axis.client] + 1 && (element === pageScroller() || /auto|scroll/.test(getComputedStyle(element)[axis.overflow]));
const contentBox = (scroller) => (scroller === pageScroller() ? document.body : scroller);

// Room that is kept, out of view, for what is not drawn.
function hasBlankStretch(scroller, axis, down) {
  if (!scrollsOn(scroller, axis) || !contentBox(scroller).querySelector("[style]")) return false;
  const isPage = scroller === pageScroller();
  const { shows, reaches } = windowOf(scroller, isPage ? new DOMRect() : scroller.getBoundingClientRect(), [true, true])[down];
  const isDrawn = (node) => node.nodeType === Node.TEXT_NODE || node.matches(`${FIELD_TAGS}, ${PICTURES}, [role=gridcell], [role=columnheader]`);
  const boxes = new Set(firstOf(contentOf(contentBox(scroller)), isDrawn, 3000).map((node) => (node.nodeType === Node.TEXT_NODE ? elementAbove(node) : node)));
  // A page with this much drawn holds nothing back.
  if (boxes.size > 2500 || boxes.size < 2) return false;
  const spans = [...boxes].map((box) => box.getBoundingClientRect()).map((box) => [box[axis.start], box[axis.end]]).sort((one, other) => one[0] - other[0]);
  const half = (shows[1] - shows[0]) / 2;
  let reached = reaches[0];
  return [...spans, [reaches[1], reaches[1]]].some(([start, end]) => {
    const outOfView = Math.max(Math.min(start, shows[0]) - reached, start - Math.max(reached, shows[1]));
    const atEdge = reached === reaches[0] || start === reaches[1];
    reached = Math.max(reached, end);
    return outOfView > (atEdge && !isPage ? 12 : half);
  });
}

async function scrollAndDraw(scroller, place) {
  // Each scroll sets the same timers going, which must not be taken for the page's polling.
  forgetEarlierWork();
  scroller.scrollTo({ ...place, behavior: "instant" });
  await nextFrame().then(nextFrame);
  await quiet(3000);
}

// The axes on which scrolling to either end draws something new.
async function virtualAxes(scroller) {
  const extent = `${scroller.scrollWidth} ${scroller.scrollHeight}`;
  if (notVirtual.get(scroller) === extent) return [];
  forgetLayout();
  const suspects = AXES.filter((axis, down) => hasBlankStretch(scroller, axis, down));
  const found = [];
  const home = { left: scroller.scrollLeft, top: scroller.scrollTop };
  const drawn = () => firstOf(contentOf(contentBox(scroller)), (node) => node.nodeType === Node.TEXT_NODE, 3000).map((node) => node.data).join();
  const before = suspects.length && drawn();
  for (const axis of suspects) {
    for (const end of [scroller[axis.extent], -scroller[axis.extent]]) {
      await scrollAndDraw(scroller, { ...home, [axis.start]: end });
      forgetLayout();
      if (drawn() !== before && found.push(axis)) break;
    }
  }
  if (suspects.length) await scrollAndDraw(scroller, home);
  if (suspects.length && !found.length) notVirtual.set(scroller, extent);
  return found;
}

// The virtual scrollers in or around the scopes. A scope of 0 is the whole document.
async function findVirtual(scopes) {
  const within = scopes.map((id) => (id ? elements.get(id) : document.body)).filter(Boolean);
  const isItem = (scope) => scope.closest(`${GRID}, ${ITEM_TAGS}, ul, ol, [role=list], [role=listbox], [role=tree], [role=feed]`) || scope.querySelector("[style]");
  const bears = (scroller) => within.some((scope) => isWithin(scroller, scope) || (isWithin(scope, scroller) && isItem(scope)));
  const scrollers = [...reading.scrollers, pageScroller()].filter(bears);
  const found = [];
  changes.muted = true;
  try {
    await scrollingEnded();
    for (const scroller of scrollers) {
      const axes = await virtualAxes(scroller);
      const screens = axes.reduce((product, axis) => product * Math.ceil(scroller[axis.extent] / (0.9 * scroller[axis.client])), 1);
      if (axes.length) found.push({ id: idOf(scroller), screens, extent: scroller === pageScroller() ? null : scroller.scrollHeight, scroller, axes });
    }
  } finally {
    changes.muted = false;
  }
  sweep = { found };
  return found.map(({ id, screens, extent }) => ({ id, screens, extent }));
}

// Goes to the next screenful, along each row of them and then down. False, and back where it was, after the last.
async function sweepOn({ id, stop }) {
  const { scroller, axes } = sweep.found.find((virtual) => virtual.id === id);
  const startOf = (axis) => (axis === AXES[0] && getComputedStyle(scroller).direction === "rtl" ? 0 : -scroller[axis.extent]);
  if (!sweep.scroller && !stop) {
    Object.assign(sweep, { scroller, region: scroller.closest(GRID) ?? scroller, home: { left: scroller.scrollLeft, top: scroller.scrollTop } });
    changes.muted = true;
    await scrollAndDraw(scroller, Object.fromEntries(axes.map((axis) => [axis.start, startOf(axis)])));
    return true;
  }
  for (const axis of stop ? [] : axes) {
    const before = scroller[axis.scroll];
    scroller.scrollBy({ [axis.start]: (startOf(axis) ? 0.9 : -0.9) * scroller[axis.client], behavior: "instant" });
    if (Math.abs(scroller[axis.scroll] - before) >= 1) return scrollAndDraw(scroller, {}).then(() => true);
    if (axis !== axes.at(-1)) scroller.scrollTo({ [axis.start]: startOf(axis), behavior: "instant" });
  }
  if (sweep.scroller) await scrollAndDraw(scroller, sweep.home);
  sweep.scroller = null;
  changes.muted = false;
  return false;
}

// The same for one row or cell at every scroll position, though its element may be new or reused. Null for what holds the rows.
function placeInSweep(element) {
  const { scroller, region } = sweep;
  if (element === region || !isWithin(element, region)) return null;
  const line = lineOf(element).slice(0, lineOf(element).indexOf(region));
  const box = element.getBoundingClientRect();
  const origin = scroller === pageScroller() ? new DOMRect() : scroller.getBoundingClientRect();
  const place = AXES.map((axis, down) => {
    const index = line.flatMap((above) => INDEXES[down].map((name) => above.getAttribute(name))).find(Boolean);
    if (index) return `#${index}`;
    if (box[axis.size] >= 0.9 * scroller[axis.client]) return "";
    const stays = !isWithin(element, scroller) || line.some((above) => styleOf(above).position === "fixed" || (styleOf(above).position === "sticky" && styleOf(above)[axis.start] !== "auto"));
    return stays ? "" : String(Math.round(box[axis.start] - origin[axis.start] + scroller[axis.scroll]));
  });
  return place.some(Boolean) ? place.join() : null;
}
