// What the host calls. The files before this one share its scope.

const documentId = Math.random().toString(36).slice(2);
const RECENT_MS = 250;
let lastTree = "";
let lastReading = { at: -Infinity, state: "" };

function begin() {
  forgetEarlierWork();
  beginStepInTime();
  changes.flashes.clear();
  changes.actions++;
  forgetGlimpses();
  noteStates();
}

// Prototype.js gives arrays a toJSON, which would turn them into strings.
function stringify(value) {
  const own = Object.getOwnPropertyDescriptor(Array.prototype, "toJSON");
  delete Array.prototype.toJSON;
  const text = JSON.stringify(value);
  if (own) Object.defineProperty(Array.prototype, "toJSON", own);
  return text;
}

function read({ selectors, holding, lazily, recent, wait }) {
  try {
    selectors.forEach((selector) => document.createDocumentFragment().querySelector(selector));
  } catch {
    return JSON.stringify({ badSelector: true });
  }
  const state = stringify([activity.ticks, time.skipped, changes.actions, scrolling.lastAt, selectors]);
  const isRecent = recent && state === lastReading.state && native.now() - lastReading.at < RECENT_MS;
  const keeps = (lazily || isRecent) && !changes.dirty && holding === documentId;
  const tree = keeps ? lastTree : stringify(readTree(selectors));
  if (!keeps) lastReading = { at: native.now(), state };
  const same = tree === lastTree && holding === documentId;
  [lastTree, changes.dirty] = [tree, false];
  const facts = stringify({ document: documentId, title: document.title, url: location.href, scripted: Boolean(document.querySelector("script[src]")), flashes: [...changes.flashes], messages: reportMessages(selectors), focus: focusShown(), answers: takeAnswers(), copied: takeCopied(), timerWrites: timerWrites.splice(0), skipped: time.skipped, restsFor: wait ? restsFor() : 0 });
  return same ? facts : `${facts.slice(0, -1)},"tree":${tree}}`;
}

const api = {
  // Only text crosses, both ways: it is quicker, and a page's globals can't spoil it.
  async call(name, argument) {
    const answer = await whileAwake(() => api[name](JSON.parse(argument)));
    return typeof answer === "string" ? answer : stringify(answer ?? null);
  },

  quiet,
  keepRealTime: () => (time.isAlwaysReal = true),
  element: (id) => elements.get(id),

  async look(request) {
    if (request.begin) begin();
    if (request.wait) await changeOr(request.wait, request.skippable);
    if (request.settle) await quiet(request.settle);
    if (request.settle) await rowsAtRest();
    const leaving = activity.openingTab ? "tab" : activity.leaving && "page";
    if (!(request.settle && leaving)) return read(request);
    activity.leaving = activity.openingTab = false;
    return JSON.stringify({ leaving });
  },

  async aim({ document: wanted, id, fresh, ...how }) {
    const element = elements.get(id);
    if (wanted !== documentId || !element?.isConnected || (changes.dirty && !fresh)) return { stale: true };
    const found = how.pointer ? await aim(element, how) : {};
    if (!element.isConnected) return { stale: true };
    if (found.problem) return found;
    if (!how.continuing) begin();
    // Else the keys would go to whatever had the focus. A group is filled through its parts.
    const needsFocus = how.appending || (how.typing && CONTROLS.has(roleOf(element, element.localName)));
    if (how.focus && !focusForTyping(element, how) && needsFocus) return { problem: "does not take the focus" };
    return found;
  },

  approach: ({ id, to }) => approachOf(elements.get(id), to),
  refocus: ({ id }) => focusForTyping(elements.get(id), { typing: true }),
  readBack,
  paste,
  noteChosen,
  scroll({ id, screens, sideways, seeking }) {
    forgetEarlierWork();
    return sideways && seeking ? scrollSideways(elements.get(id), screens) : scrollOnce(elements.get(id), screens, AXES[sideways ? 0 : 1], seeking);
  },
  scrollTo: ({ id }) => scrollToElement(elements.get(id)),
  scrollPlaces,
  scrollHome,
  scrollList,
  visitLazy,
  inspect,
  whyUnread,
  statesOf,
  restyledElements,
  beginRest,
  endRest,
  misfits,
  poseFor,
  drawAsBars,
  letteringOf,
  endPose,
  glimpsed: () => ({ ...glimpses, texts: [...glimpses.texts] }),
  // A page that names only its language leaves the region, and so the order of a date, to the browser.
  locale: () => ({ locale: navigator.language.startsWith(document.documentElement.lang) ? navigator.language : document.documentElement.lang }),
  findVirtual,
  sweepOn,
  steady,
  unsteady,
  unword,
  fingerprint,
  mark,
  unmark: () => unmark(),
  mask: (masked) => masked.forEach((id) => elements.get(id)?.setAttribute("data-agentqa-mask", "")),
};

Object.defineProperty(window, Symbol.for("agentqa"), { value: api });
