// Makes a page's pictures comparable from run to run.
const THUMBNAIL_SIDE = 6;
let restoreText = () => {};

// Writes one fixed word in place of each value that every run has its own of, until `unsteady`.
function steady(pattern) {
  const varying = new RegExp(pattern, "gi");
  const undo = [];
  function rewrite(owner, property) {
    const own = owner[property];
    const fixed = own.replace(varying, "xxxxx");
    if (fixed === own) return;
    owner[property] = fixed;
    undo.push(() => owner[property] === fixed && (owner[property] = own));
  }
  for (const root of [document, ...reading.shadowRoots]) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) if (!UNSEEN.has(texts.currentNode.parentNode.localName)) rewrite(texts.currentNode, "data");
    for (const field of root.querySelectorAll("textarea, input")) if (/^(text|search|email|url)/.test(field.type)) rewrite(field, "value");
  }
  restoreText = () => undo.forEach((step) => step());
  observer.takeRecords();
}

// The same in place of each placeholder and of these titles, whose wording the look is not about. It follows `steady`.
function unword(titles) {
  const undo = [restoreText];
  for (const field of inAllRoots("input[placeholder]:not([placeholder='']), textarea[placeholder]:not([placeholder=''])")) {
    const own = field.placeholder;
    field.placeholder = "xxxxx";
    undo.unshift(() => (field.placeholder = own));
  }
  for (const holder of [...titles.map((id) => elements.get(id)).filter(Boolean), ...inAllRoots("[role=combobox][data-placeholder]")]) {
    for (const [at, text] of textNodesOf(holder).filter((node) => node.data.trim()).entries()) {
      const own = text.data;
      text.data = at ? "" : "xxxxx";
      undo.unshift(() => (text.data = own));
    }
  }
  restoreText = () => undo.forEach((step) => step());
  observer.takeRecords();
}

function unsteady() {
  restoreText();
  observer.takeRecords();
}

// An image's colours on a coarse grid, as hex digits. Another origin's pixels can't be read, so its path stands in.
function fingerprint(id) {
  const image = elements.get(id);
  if (image?.localName !== "img" || !image.complete) return {};
  const canvas = new OffscreenCanvas(THUMBNAIL_SIDE, THUMBNAIL_SIDE).getContext("2d");
  Object.assign(canvas, { fillStyle: "white", imageSmoothingQuality: "high" }).fillRect(0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
  const address = image.currentSrc.slice(0, 500);
  try {
    canvas.drawImage(image, 0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
    const channels = [...canvas.getImageData(0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE).data].filter((_, at) => at % 4 < 3);
    return { address, image: channels.map((value) => (value >> 4).toString(16)).join("") };
  } catch {
    return { address, image: new URL(image.currentSrc, location).pathname };
  }
}

// Marks what a failed check is about and scrolls to it, until `unmark`.
let unmark = () => {};
function mark(ids) {
  const marked = ids.map((id) => elements.get(id)).filter((element) => element?.isConnected);
  const moved = new Map();
  for (let at = marked[0]; at; at = at.assignedSlot ?? at.parentElement ?? at.getRootNode().host) {
    moved.set(at, { left: at.scrollLeft, top: at.scrollTop });
  }
  marked.forEach((element) => element.setAttribute("data-agentqa-mark", ""));
  const hasMoved = ([element, { left, top }]) => element.scrollLeft !== left || element.scrollTop !== top;
  marked[0]?.scrollIntoView({ block: "nearest", behavior: "instant" });
  if ([...moved].some(hasMoved)) marked[0].scrollIntoView({ block: "center", behavior: "instant" });
  for (const place of moved) if (!hasMoved(place)) moved.delete(place[0]);
  unmark = () => {
    marked.forEach((element) => element.removeAttribute("data-agentqa-mark"));
    scrollBack(moved);
  };
}
