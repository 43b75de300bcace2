// Keeps what the latest action showed, however briefly: short texts, spinners and the browser's own complaints about a field.

const MOST_GLIMPSES = 200;
const SPINNER = "progress, [role=progressbar], [aria-busy=true], [class*=spin i], [class*=skeleton i], [class*=loader i]";

const glimpses = { texts: new Set(), spinner: false, complaint: "" };
const forgetGlimpses = () => Object.assign(glimpses, { texts: new Set(), spinner: false, complaint: "" });
const takesRoom = (element) => element.checkVisibility({ visibilityProperty: true }) && !isTiny(element.getBoundingClientRect()) &&
  (element.checkVisibility({ opacityProperty: true }) || lineOf(element).some((above) => above.getAnimations().length || above.style?.opacity));

function noteGlimpse(node) {
  const element = node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement;
  if (!changes.actions || !element?.isConnected || glimpses.texts.size >= MOST_GLIMPSES) return;
  glimpses.spinner ||= [element, element.querySelector(SPINNER)].some((box) => box?.matches(SPINNER) && takesRoom(box));
  const text = element.childElementCount > 10 ? "" : element.textContent;
  if (!text.trim() || text.length > LONGEST_FLASH || glimpses.texts.has(text) || element.closest("textarea, [contenteditable]")) return;
  if (takesRoom(element)) glimpses.texts.add(element.innerText ?? text);
}

// A script that only asks whether a field is valid causes this event too, but then no bubble shows and the focus stays.
addEventListener("invalid", (event) => {
  const field = event.composedPath()[0];
  pause(0).then(() => {
    if (event.defaultPrevented || focusedElement() !== field) return;
    glimpses.complaint = field.validationMessage;
    changes.flashes.set(field.validationMessage, "alert");
  });
}, true);
