// Watches the DOM, and keeps text that may be gone again before anyone looks.

const MESSAGE = '[role=alert], [role=status], [aria-live]:not([aria-live=off]), output, ' +
  ["toast", "snack", "notif", "notice", "flash", "alert", "messagelist", "errornote"].map((word) => `[class*=${word} i], [id*=${word} i]`).join(", ");
const LONGEST_FLASH = 300;
// Such as the count of unread notifications, whose class is a message's.
const isBadge = (element) => /^\s*\d+\+?\s*$/.test(element.textContent) && !element.closest("[role=alert], [role=status], output");

const changes = { dirty: true, flashes: new Map(), wake: () => {}, muted: false, followsScrolling: false, actions: 0 };
const typed = new WeakMap();
const untyped = new WeakMap();
const awaitingKeys = new WeakSet();
const listening = new WeakSet();
const takingWheel = new WeakSet();
const shadows = new WeakMap();

// As it stands now, with no scrolling.
const isInSight = (element) => !judgeElement(element, { inPlace: true }).problem;

function noteFlash(node) {
  const element = node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement;
  if (!element?.isConnected || element.childElementCount > 10 || changes.flashes.size > 20) return;
  if (element.textContent.length > LONGEST_FLASH || element.closest("textarea, select, [contenteditable]")) return;
  if (element.querySelector("select")) return; // Its text has every option, so it would seem to have gone.
  if (!element.textContent.trim() || isBadge(element) || !element.checkVisibility({ visibilityProperty: true })) return;
  const text = element.innerText?.replace(/\s+/g, " ").trim();
  // A row that came and went was taken back, so only a message can satisfy a check.
  const marked = element.closest(MESSAGE) || /msg|message|status|error/i.test(element.getAttribute("id"));
  const position = getComputedStyle(element).position;
  if (!text) return;
  if (!marked && !(/fixed|absolute/.test(position) && !element.matches(ITEM_TAGS))) {
    if (element.checkVisibility({ opacityProperty: true }) || element.getAnimations().length) changes.flashes.set(text, "");
    return;
  }
  onceInSight(element, () => {
    changes.flashes.set(text, element.closest("[role=alert]") ? "alert" : "status");
    if (marked || (position === "fixed" && !element.matches("[role], dialog") && !element.querySelector("[role]:not([role=alert], [role=status])"))) noteMessage(element);
  });
}

// A toast starts transparent or outside the window, and some never come in.
const awaitedInSight = new WeakMap();
async function onceInSight(element, then) {
  const [action, until] = [changes.actions, native.now() + 1500];
  awaitedInSight.set(element, then);
  while (element.isConnected && awaitedInSight.get(element) === then && action === changes.actions && native.now() < until) {
    forgetLayout();
    if (isInSight(element)) return then();
    await new Promise((done) => (time.onSkip.add(done), pause(30).then(() => (time.onSkip.delete(done), done()))));
  }
}

const observer = new MutationObserver((records) => {
  changes.dirty = true;
  changes.wake();
  if (!endless.has("churn")) activity.ticks++;
  // Text that is rewritten in place is new text, should it come back to the same words.
  for (const { oldValue, target } of records) if (oldValue !== null && oldValue !== target.data) ids.delete(target);
  if (document.readyState === "loading" || changes.muted) return;
  for (const record of records) if (record.type === "attributes") beforeAction.restyled.add(record.target);
  for (const { addedNodes } of records) if (addedNodes[0]?.matches?.("script[src], link[rel=stylesheet]")) noteLoading(addedNodes[0]);
  for (const record of records.slice(0, 30)) {
    (record.type === "childList" ? Array.prototype.slice.call(record.addedNodes, 0, 5) : [record.target]).forEach(noteGlimpse);
    if (record.type === "childList") Array.prototype.slice.call(record.addedNodes, 0, 5).forEach(noteFlash);
    else if (record.type === "characterData" || record.target.matches(MESSAGE)) noteFlash(record.target);
  }
});
const watch = (root) => observer.observe(root, { subtree: true, childList: true, characterDataOldValue: true, attributes: true });
watch(document);

intercept(Element.prototype, "attachShadow", (_, proceed, host) => {
  const root = proceed();
  shadows.set(host, root);
  watch(root);
  return root;
});
const shadowOf = (element) => element.shadowRoot ?? shadows.get(element);

addEventListener("input", (event) => {
  const field = event.composedPath()[0];
  typed.set(field, field.value);
  changes.dirty = true;
}, true);

intercept(EventTarget.prototype, "addEventListener", ([type], proceed, target) => {
  if (target && (type === "click" || type === "dblclick")) listening.add(target);
  if (target && type === "keyup") awaitingKeys.add(target);
  if (target && type === "wheel") takingWheel.add(target);
  if (type === "scroll" && (!target || target === window || target === document)) changes.followsScrolling = true;
  return proceed();
});
