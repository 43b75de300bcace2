// Answers the host's questions about what a check matched, and leaves the page as it was.

const ALL_HIT_TESTED = 25;
const MOST_FRUITLESS_WAITS = 2;
const SMALLEST_FRAME = 12;
const ARRIVAL_MS = 1500;

const textsOf = (id) => reading.texts.get(id) ?? [...(elements.get(id)?.childNodes ?? [])].filter((node) => node.nodeType === Node.TEXT_NODE);

// `letters`: words of the element's own text. `value`: a field's. `point` and `inks`: a place in a frame, and what is drawn there.
function answer({ id, letters, offset, isName, value, point, inks }, how) {
  const element = id ? elements.get(id) : document.body;
  if (!element?.isConnected) return GONE;
  how = { ...how, isName, hovering: Boolean(element.closest("a, button, input, select, [role=button], [role=link], [role=checkbox], [role=menuitem]")) };
  if (value || (letters && element.matches("input, select, option"))) return judgeValue(element, how);
  if (letters) return judgeWords(findWords(textsOf(id), letters, offset), how);
  if (!point && inks) return judgeBox(element, how).problem ? judgeBox(element, how) : lookAt(element, () => centreOf(element.getBoundingClientRect()), () => clipsAround(element), inks, how);
  if (!point) return judgeElement(element, how);
  if (Math.min(element.clientWidth, element.clientHeight) < SMALLEST_FRAME) return { problem: "is in a frame that is too small to show it" };
  const pointNow = () => {
    const frame = element.getBoundingClientRect();
    const zoom = frame.width / element.offsetWidth;
    return [frame.left + (element.clientLeft + point[0]) * zoom, frame.top + (element.clientTop + point[1]) * zoom];
  };
  const left = clipped(new DOMRect(pointNow()[0] - 1, pointNow()[1] - 1, 2, 2), clipsAround(element));
  return styleProblem(element, how) || (left.across && left.down ? lookAt(element, pointNow, () => clipsAround(element), inks, how) : clipProblem(left));
}

function freshly(work) {
  forgetLayout();
  return withEverythingSolid(work);
}

function sendPointer(element, types) {
  for (const type of types) {
    const bubbles = /over|out/.test(type);
    for (const target of bubbles ? [element] : lineOf(element).filter((above) => !above.matches(":hover"))) target.dispatchEvent(new PointerEvent(type, { bubbles, composed: true, pointerType: "mouse" }));
  }
}

// Whether it may still appear, for an approach that began at that time.
function isStirring(element, began) {
  const waited = native.now() - began;
  const isLoading = [element, ...element.querySelectorAll("img")].some((image) => image.complete === false);
  const isMoving = native.now() - activity.lastLoopingFrame < 50 || lineOf(element).some((above) => above.getAnimations().some(({ playState }) => playState === "running"));
  return waited < 250 || (waited < ARRIVAL_MS && (isLoading || isMoving));
}

// Scrolls to the element, and hovers if it is a control, then gives it time to appear. Null if there is nothing to try.
async function afterApproach(question, verdict) {
  forgetLayout();
  const element = elements.get(question.id);
  if (!element?.isConnected) return null;
  const [word] = question.letters ? findWords(textsOf(question.id), question.letters, question.offset) : [];
  const pointNow = () => centreOf(word?.box() ?? element.getBoundingClientRect());
  const moved = new Map();
  bringIntoView(pointNow, () => clipsAround(element), 0.5, moved);
  const scrolled = [...moved].some(([scroller, { left, top }]) => scroller.scrollTop !== top || scroller.scrollLeft !== left);
  const hovers = verdict.transparent && element.matches("a, button, [role=button]");
  if (hovers) sendPointer(element, ["pointerover", "pointerenter", "mouseover", "mouseenter"]);
  const began = native.now();
  while ((scrolled || hovers) && verdict.problem && isStirring(element, began)) {
    await nextFrame().then(nextFrame);
    verdict = freshly(() => answer(question, {}));
  }
  if (hovers) sendPointer(element, ["pointerout", "pointerleave", "mouseout", "mouseleave"]);
  if (verdict.transparent) lineOf(word ? elementAbove(word.node) : element).forEach((above) => ownOpacity(styleOf(above)) <= FAINTEST && stayingFaded.add(above));
  scrollBack(moved);
  return scrolled || hovers ? { ...verdict, point: null } : null;
}

async function inspect(questions) {
  await scrollingEnded();
  // Hit tests are slow on a long page. Past the first few, one question in a stretch has one, and its cover goes for the rest.
  const stretch = Math.ceil(questions.length / ALL_HIT_TESTED);
  let sample;
  const verdicts = freshly(() => questions.map((question, at) => {
    if (at < ALL_HIT_TESTED || at % stretch === 0 || at === questions.length - 1 || (stretch < 5 && sample.cover)) return (sample = answer(question, {}));
    return sample.cover ? sample : answer(question, { quickly: true });
  }));
  let fruitless = 0;
  for (const [at, question] of questions.entries()) {
    if (!verdicts[at].mayArrive || fruitless >= MOST_FRUITLESS_WAITS) continue;
    const later = await afterApproach(question, verdicts[at]);
    if (later?.problem) fruitless++;
    verdicts[at] = later ?? verdicts[at];
  }
  return verdicts.map(({ problem, word, point, inks }) => ({ problem, word, point, inks }));
}

// Why words that are in the document were not read from it.
function whyUnread(words) {
  const wanted = squeeze(words).toLowerCase();
  const root = [document.body, ...reading.shadowRoots.flatMap((shadow) => [...shadow.children])].find((box) => box && !UNSEEN.has(box.localName) && squeeze(box.textContent).toLowerCase().includes(wanted));
  const holder = root && holderOf(root, wanted);
  if (!holder || !squeeze(holder.innerText ?? "").toLowerCase().includes(wanted)) return {};
  const texts = firstOf(contentOf(holder), (node) => node.nodeType === Node.TEXT_NODE, 200);
  const found = findWords(texts, words.replace(INVISIBLE, ""), 0);
  const { problem } = freshly(() => (found.length ? judgeWords(found, {}) : judgeElement(holder, {})));
  return { problem };
}
