// Whether a person could see an element, or some of its words. A verdict's `problem` says why not.

const SMALLEST_TEXT = 4;
const WORDS_TRIED = 8;
const AMOUNT = /\p{Sc}\s?\d|\d\s?\p{Sc}|\d[.,]\d/u;
const INVISIBLE = /[\s\x1c-\x1f\x85\u200b\u00ad\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]/g;
const SEEN = {};
const GONE = { problem: "changed while it was being looked at" };

const centreOf = (box) => [box.left + box.width / 2, box.top + box.height / 2];
const isTiny = (box) => box.width <= 2 || box.height <= 2;
const spreadOver = (all, most) => (all.length <= most ? all : Array.from({ length: most }, (_, at) => all[Math.round((at * (all.length - 1)) / (most - 1))]));

// Every live range slows the page's own changes, so one serves all.
const measuring = document.createRange();

// The words of a text node between two offsets. Long ones come in pieces.
function wordsIn(node, from = 0, to = node.length) {
  return Array.from(node.data.slice(from, to).matchAll(/[^\s\u200b]{1,12}/gu), ({ 0: text, index }) => {
    const range = () => (measuring.setStart(node, from + index), measuring.setEnd(node, from + index + text.length), measuring);
    return { node, text, box: () => range().getBoundingClientRect(), lines: () => [...range().getClientRects()] };
  });
}

// `letters` has no spaces. Where they occur twice, those nearest to `offset` are meant.
function findWords(nodes, letters, offset) {
  const texts = nodes.map((node) => node.data.replace(INVISIBLE, ""));
  const whole = texts.join("");
  const starts = [whole.indexOf(letters, offset), whole.lastIndexOf(letters, offset)].filter((at) => at >= 0);
  if (!starts.length) return [];
  let [start] = starts.sort((one, other) => Math.abs(one - offset) - Math.abs(other - offset));
  return nodes.flatMap((node, at) => {
    const [from, to] = [Math.max(start, 0), Math.min(start + letters.length, texts[at].length)];
    start -= texts[at].length;
    if (from >= to) return [];
    const places = node.data.split("").flatMap((unit, place) => (unit.replace(INVISIBLE, "") ? [place] : []));
    return wordsIn(node, places[from], places[to - 1] + 1);
  });
}

function clipProblem({ by }) {
  if (by.isWindow) return { problem: "is outside the window, and scrolling does not bring it in", mayArrive: true };
  const style = styleOf(by.element);
  if (isTiny(by.element.getBoundingClientRect())) return { problem: "is clipped to nothing, as text for screen readers is", forReaders: true };
  const shortens = style.textOverflow !== "clip" || style.webkitLineClamp !== "none";
  return shortens ? { problem: "is cut off by an ellipsis", shortenedBy: by.element } : { problem: `is clipped by ${tagOf(by.element)}`, mayArrive: true };
}

// `how.hovering`: a control that the pointer would bring out counts as shown.
const showsOnHover = (element, how) => how.hovering && opacityOf(element) <= FAINTEST && lineOf(element).some((above) => (ownOpacity(styleOf(above)) <= FAINTEST ? fadesInOnHover(above) : false));
const slidesOnHover = (element, how) => how.hovering && lineOf(element).slice(0, 4).some((above) => isMoved(styleOf(above)) && movesOnHover(above));

const isUndisplayed = inheriting((style) => style.display === "none");

function styleProblem(element, how) {
  const line = lineOf(element);
  if (styleOf(element).visibility !== "visible" || isUndisplayed(element)) return { problem: "is hidden" };
  const opacity = showsOnHover(element, how) ? opacityOfAll(line.filter((above) => !fadesInOnHover(above))) : opacityOf(element);
  if (opacity <= FAINTEST) return { problem: "is transparent", mayArrive: true, transparent: true };
  if (isBlurred(element)) return { problem: "is blurred", mayArrive: true };
  const modal = nativeModalOver(element);
  return modal && { problem: `is behind the modal ${tagOf(modal)}`, cover: modal };
}

// Looks at one point, scrolling to it, and from under a bar, as a person would. `inks` are the colours drawn there.
function lookAt(element, pointNow, clipsNow, inks, how) {
  const inked = (layers) => {
    const stands = !inks || standsOut(inks, element, layers);
    return stands === false ? { problem: "is the colour of its background", inkless: true } : { inks: stands ? null : inks };
  };
  // Without a hit test, what lies behind is not known for sure.
  if (how.quickly && !inked(lineOf(element)).problem) return SEEN;
  const moved = new Map();
  let verdict = SEEN;
  for (const share of how.inPlace ? [null] : [null, 0.5, 0.15, 0.85]) {
    if (share) bringIntoView(pointNow, clipsNow, share, moved);
    if (share && !moved.size) break;
    const point = pointNow();
    if (!isInView(point, clipsNow())) continue;
    const { cover, modal, missed, under } = layersOver(element, point);
    if (cover) verdict = { problem: `is ${modal ? "behind a modal dialog, under" : "covered by"} ${tagOf(cover)}`, cover };
    else if (missed && !how.inPlace) verdict = { problem: "is clipped or turned away", mayArrive: true };
    else {
      verdict = { ...(under && !showsOnHover(element, how) ? inked(under) : SEEN), point: moved.size ? null : point };
      break;
    }
  }
  scrollBack(moved);
  return verdict;
}

function wordProblem(word, how) {
  const element = elementAbove(word.node);
  const problem = styleProblem(element, how);
  if (problem) return problem;
  const box = word.box();
  if (!element.checkVisibility({ contentVisibilityAuto: true }) && element.checkVisibility()) return { problem: "is not drawn yet", mayArrive: true };
  if (box.height < SMALLEST_TEXT || box.width < word.text.length / 2) {
    // Joiners and accents take no room of their own.
    return /[\p{L}\p{N}\p{S}]/u.test(word.text) ? { problem: "has no size on the page", mayArrive: true } : null;
  }
  if (inksOf(element)?.every((ink) => ink[3] * opacityOf(element) <= FAINTEST) && !showsOnHover(element, how)) return { problem: "is transparent", mayArrive: true, inkless: true };
  const left = clipped(box, clipsInside(element));
  const lettersLost = (1 - left.across) * word.text.length;
  return (lettersLost > 0.6 || left.down < 0.5) && !slidesOnHover(element, how) ? clipProblem(left) : null;
}

function lookAtWord(word, how) {
  const element = elementAbove(word.node);
  const lookDown = (share) => lookAt(element, () => {
    const { box } = clipped(word.lines().find((line) => line.width) ?? word.box(), clipsInside(element));
    return [box.left + box.width / 2, box.top + box.height * share];
  }, () => clipsInside(element), inksOf(element)?.map((ink) => thinned(ink, opacityOf(element))), how);
  const middle = lookDown(0.5);
  // A word can still be read when a badge overlaps half its height.
  return middle.cover ? ([0.65, 0.35].map(lookDown).find((verdict) => !verdict.problem) ?? middle) : middle;
}

// A title is known by its start, but an amount or a code is not.
function isShortenedTitle(words, problems) {
  const box = problems.find(Boolean).shortenedBy;
  if (!box || problems.some((problem) => problem && problem.shortenedBy !== box) || AMOUNT.test(words.filter((_, at) => problems[at]).map((word) => word.text).join(""))) return false;
  const inside = words.filter((word) => isWithin(word.node, box));
  if (!/\s/.test(box.textContent.trim()) && /\d/.test(box.textContent) && !/[@/.]/.test(box.textContent)) return false;
  const [said, whole] = [inside.map((word) => word.text).join(""), box.textContent.replace(INVISIBLE, "")];
  const first = clipped(inside[0].box(), clipsInside(elementAbove(inside[0].node)));
  return first.down >= 0.5 && first.across * inside[0].text.length >= Math.min(inside[0].text.length - 0.6, 4) && (whole.startsWith(said) || said.length >= 0.6 * whole.length);
}

function judgeWords(words, how) {
  if (!words.length || !words.every((word) => word.node.isConnected && word.node.data.includes(word.text))) return GONE;
  const problems = words.map((word) => wordProblem(word, how));
  // A name may have a part for screen readers.
  const spoken = words.filter((_, at) => problems[at]?.forReaders);
  if (how.isName && spoken.length && spoken.length < words.length) return judgeWords(words.filter((word) => !spoken.includes(word)), how);
  const first = problems.findIndex(Boolean);
  if (first >= 0 && !isShortenedTitle(words, problems)) return { ...problems[first], word: problems.every(Boolean) ? undefined : words[first].text };
  const whole = words.filter((word, at) => (!problems[at] || at === 0) && word.box().width);
  const verdicts = spreadOver(whole, WORDS_TRIED).map((word) => lookAtWord(word, how));
  const seen = verdicts.find((verdict) => !verdict.problem);
  const isUnderBar = ({ cover }) => seen && cover && lineOf(cover).some((above) => styleOf(above).position === "fixed");
  return verdicts.find((verdict) => verdict.problem && !isUnderBar(verdict)) ?? seen ?? SEEN;
}

function judgeBox(element, how) {
  const problem = styleProblem(element, how);
  if (problem) return problem;
  if (element.localName === "img" && isBroken(element)) return { problem: "is an image that did not load", mayArrive: true };
  const box = boxOf(element);
  if (!box) return { problem: "has no size on the page", mayArrive: true };
  const left = clipped(box, clipsAround(element));
  if (isTiny(left.box) || !left.across || !left.down) return slidesOnHover(element, how) ? SEEN : left.by ? clipProblem(left) : isTiny(box) && element.matches("hr, progress, [role=separator], [role=progressbar]") ? SEEN : { problem: "has no size on the page" };
  const drawnBy = element.getClientRects()[0]?.width > 1 ? element : (cardOf(element) ?? element);
  return firstSeen(SPOTS, ([across, down]) => lookAt(drawnBy, () => {
    const now = clipped(boxOf(element), clipsAround(element)).box;
    return [now.left + now.width * across, now.top + now.height * down];
  }, () => clipsAround(element), null, how));
}

function firstSeen(candidates, judge) {
  let first;
  for (const candidate of candidates) {
    const verdict = judge(candidate);
    if (!verdict.problem) return verdict;
    first ??= verdict;
  }
  return first;
}

function* contentOf(element) {
  for (const child of childrenOf(element, element.localName)) {
    if (child.nodeType === Node.TEXT_NODE && child.data.trim()) yield child;
    if (child.nodeType !== Node.ELEMENT_NODE || UNSEEN.has(child.localName) || styleOf(child).display === "none") continue;
    yield child;
    if (!child.matches(`${FIELD_TAGS}, ${PICTURES}`)) yield* contentOf(child);
  }
}

function firstOf(items, test, most) {
  const found = [];
  for (const item of items) if (test(item) && found.push(item) === most) break;
  return found;
}

function isGraphic(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  return node.matches(`${FIELD_TAGS}, ${PICTURES}`) || styleOf(node).backgroundImage.includes("url(") || drawnParts(node).length > 0 || (!node.textContent.trim() && paintsBox(styleOf(node)));
}

// What is drawn in place of a transparent or tiny field, or under a transparent link that is spread over a card.
function standInsOf(element) {
  const isField = element.matches(FIELD_TAGS);
  if (!isField && (styleOf(element).position !== "absolute" || !element.matches("a, button"))) return [];
  const own = element.getBoundingClientRect();
  const around = lineOf(element).slice(1, 4).find((above) => !isTiny(above.getBoundingClientRect()));
  const isSmall = isTiny(own) || around !== elementAbove(element) || shapeClip(element) || own.right <= 0;
  if (!isSmall && ownOpacity(styleOf(element)) > FAINTEST && opacityOf(element) > FAINTEST && !element.matches("[type=checkbox], [type=radio], [type=file], [type=range], select")) return [];
  const labels = element.matches("[type=checkbox], [type=radio], [type=file]") ? [...element.labels] : [];
  if (!around || around === document.body) return element.matches("[type=range]") && isSmall ? [document.body] : labels;
  const outer = around.getBoundingClientRect();
  const fills = own.width * own.height >= 0.6 * outer.width * outer.height;
  if (!isField) return fills ? [around] : [];
  const overlaps = (box) => box.left < own.right && box.right > own.left && box.top < own.bottom && box.bottom > own.top;
  const isDrawnThere = [...around.children].some((child) => !isWithin(element, child) && overlaps(child.getBoundingClientRect()));
  const mayBeSmall = element.matches("[type=checkbox], [type=radio], [type=file], [type=range], [role=combobox], [aria-autocomplete], select, textarea");
  const isBehindDrawing = (isSmall && mayBeSmall) || isDrawnThere || (fills && styleOf(element).position === "absolute");
  return isBehindDrawing ? [...labels, around] : labels;
}

// An element is shown when some of what it holds is. One that holds nothing is judged by its box.
function judgeElement(element, how) {
  if (!element?.isConnected) return GONE;
  if (drawingOf(element) !== element) return judgeBox(drawingOf(element), how);
  if (how.hovering && hoverHostOf(element)) return judgeBox(hoverHostOf(element), how);
  if (element.localName === "area") return judgeBox(imageOf(element), how);
  if (element.localName === "option") return judgeElement(element.closest("select"), how);
  const isLeaf = element.matches(`${FIELD_TAGS}, ${PICTURES}, progress, meter`) || element.isContentEditable;
  const own = isLeaf ? judgeBox(element, how) : judgeContent(element, how);
  if (!own.problem) return own;
  const standIn = firstSeen(standInsOf(element), (drawing) => judgeBox(drawing, how));
  return standIn && !standIn.problem ? standIn : own;
}

function judgeContent(element, how) {
  const texts = firstOf(contentOf(element), (node) => node.nodeType === Node.TEXT_NODE, 30);
  const read = firstSeen(texts, (node) => firstSeen(spreadOver(wordsIn(node), 3), (word) => judgeWords([word], how)));
  if (read && !read.problem) return read;
  const isControl = CONTROLS.has(roleOf(element, element.localName));
  if (read?.inkless && isControl && !styleOf(element).backgroundImage.includes("url(") && !drawnParts(element).length) return read;
  const graphics = [...(isGraphic(element) ? [element] : []), ...firstOf(contentOf(element), isGraphic, 10)];
  const drawn = firstSeen(graphics, (graphic) => (graphic === element ? judgeBox : judgeElement)(graphic, how));
  if (drawn && !drawn.problem) return drawn;
  if (read && !(read.forReaders && isControl && !graphics.length)) return read;
  return graphics.some((graphic) => graphic.localName === "img") ? drawn : judgeBox(element, how);
}

// The text of a field or of an <input> button is no text node.
function judgeValue(field, how) {
  const verdict = judgeElement(field, how);
  if (verdict.problem || !field.matches(FIELD_TAGS) || judgeBox(field, how).problem || standInsOf(field).length) return verdict;
  if (parseFloat(styleOf(field).fontSize) < SMALLEST_TEXT) return { problem: "has no size on the page" };
  const isDrawnBeside = styleOf(field).position === "absolute";
  return isDrawnBeside ? verdict : lookAt(field, () => centreOf(field.getBoundingClientRect()), () => clipsAround(field), inksOf(field), how);
}
