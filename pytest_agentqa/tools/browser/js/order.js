// An element's children in the order in which they stand on the screen.

const likenessOf = (element) => `${element.localName} ${element.getAttribute("role")}`;
const isDisplaced = (style) => style.position === "absolute" || style.transform !== "none" || style.translate !== "none";

function inScreenOrder(nodes, tag, style) {
  if (nodes.length < 2 || tag === "tr") return nodes;
  const isFlex = style.display.endsWith("flex");
  const isGrid = style.display.endsWith("grid");
  const boxes = Array.prototype.filter.call(nodes, (node) => node.nodeType === Node.ELEMENT_NODE);
  let ordered = nodes;
  if (isFlex || isGrid) {
    const orderOf = (node) => (node.nodeType === Node.ELEMENT_NODE ? Number(styleOf(node).order) : 0);
    ordered = [...nodes].sort((one, other) => orderOf(one) - orderOf(other));
    if (isFlex && style.flexDirection.endsWith("reverse")) ordered.reverse();
  }
  if (boxes.length < 2) return ordered;
  const wrapsBack = isFlex && (style.flexWrap === "wrap-reverse" || (style.flexWrap === "wrap" && style.flexDirection === "row-reverse"));
  const isPlaced = (own) => wrapsBack || isDisplaced(own) || (tag !== "tbody" && (own.float === "right" || (isGrid && /^\d/.test(own.gridRowStart)) || (own.position === "relative" && Math.abs(parseFloat(own.top)) > 8)));
  const placed = boxes.filter((box) => isPlaced(styleOf(box)) && box.textContent.trim());
  // One badge in a corner is no row.
  const isRow = (box) => box.matches(ITEM_TAGS) || placed.some((other) => other !== box && likenessOf(other) === likenessOf(box)) ||
    (box.classList.length > 0 && [box.previousElementSibling, box.nextElementSibling].map(shapeOf).includes(shapeOf(box)));
  const kinds = new Set(placed.filter(isRow).map(likenessOf));
  return kinds.size ? byPosition([...ordered], boxes.filter((box) => kinds.has(likenessOf(box))), style.direction === "rtl") : ordered;
}

// The rows change places among themselves, and all else stays where it is.
function byPosition(nodes, rows, rightToLeft) {
  const boxes = new Map(rows.map((row) => [row, row.getBoundingClientRect()]).filter(([, box]) => box.width || box.height));
  const apart = (one, other, axis) => (Math.abs(one[axis.start] - other[axis.start]) * 2 > Math.min(one[axis.size], other[axis.size]) &&
    Math.min(one[axis.end], other[axis.end]) - Math.max(one[axis.start], other[axis.start]) < Math.min(one[axis.size], other[axis.size]) / 2 ? one[axis.start] - other[axis.start] : 0);
  const sorted = nodes.filter((node) => boxes.has(node)).sort((one, other) =>
    apart(boxes.get(one), boxes.get(other), AXES[1]) || apart(boxes.get(one), boxes.get(other), AXES[0]) * (rightToLeft ? -1 : 1));
  let next = 0;
  return nodes.map((node) => (boxes.has(node) ? sorted[next++] : node));
}

// Rows that glide to their new places stand in the old order for a moment.
async function rowsAtRest() {
  const gliding = document.getAnimations().filter(({ playState, effect }) => playState === "running" && effect.getComputedTiming().endTime <= 1000 &&
    effect.target?.matches(ITEM_TAGS) && effect.getKeyframes().some((frame) => "transform" in frame || "translate" in frame || "top" in frame));
  if (!gliding.length) return;
  await Promise.race([Promise.allSettled(gliding.map((animation) => animation.finished)), pause(1000)]);
  changes.dirty = true;
}
