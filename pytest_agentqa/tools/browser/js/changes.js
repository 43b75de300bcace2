// Watches the DOM, and keeps text that may be gone again before anyone looks.

const MESSAGE = '[role=alert], [role=status], [aria-live]:not([aria-live=off]), output, ' +
  ["toast", "snack", "notif", "notice", "flash", "alert", "messagelist", "errornote"].map((word) => `[class*=${word} i], [id*=${word} i]`).join(", ");
const LONGEST_FLASH = 300;

const changes = { dirty: true, flashes: new Map(), wake: () => {} };
const typed = new WeakMap();
const untyped = new WeakMap();
const awaitingKeys = new WeakSet();
const listening = new WeakSet();
const shadows = new WeakMap();

function noteFlash(node) {
  const element = node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement;
  if (!element?.isConnected || element.childElementCount > 10 || changes.flashes.size > 20) return;
  if (element.textContent.length > LONGEST_FLASH || element.closest("textarea, select, [contenteditable]")) return;
  const fadesIn = () => element.getAnimations().length > 0;
  if (!element.checkVisibility({ visibilityProperty: true }) || !(element.checkVisibility({ opacityProperty: true }) || fadesIn())) return;
  const text = element.innerText?.replace(/\s+/g, " ").trim();
  // A row that came and went was taken back, so only a message can satisfy a check.
  const message = element.closest(MESSAGE) || /fixed|absolute/.test(getComputedStyle(element).position) || /msg|message|status/i.test(element.getAttribute("id"));
  if (text) changes.flashes.set(text, message ? (element.closest("[role=alert]") ? "alert" : "status") : "");
}

const observer = new MutationObserver((records) => {
  changes.dirty = true;
  changes.wake();
  if (!endless.has("churn")) activity.ticks++;
  // Text that is rewritten in place is new text, should it come back to the same words.
  for (const { oldValue, target } of records) if (oldValue !== null && oldValue !== target.data) ids.delete(target);
  if (document.readyState === "loading") return;
  for (const record of records.slice(0, 30)) {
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
  return proceed();
});

const changeOr = (ms) => (changes.dirty ? pause(15) : Promise.race([new Promise((done) => (changes.wake = done)), pause(ms)]));
