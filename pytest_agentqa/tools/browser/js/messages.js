// Keeps the messages that the page has shown, so that one which expires is not taken never to have come.

const MESSAGES_KEPT = 30;

const shownMessages = [];
const notedTexts = new WeakMap();
let lastMessage = 0;

function keepMessage(element, text, details) {
  const around = lineOf(element).slice(1).map(idOf);
  shownMessages.push({ number: ++lastMessage, element, text, around, ...details });
  if (shownMessages.length > MESSAGES_KEPT) shownMessages.shift();
}

function noteMessage(element) {
  const nodes = textNodesOf(element).filter((node) => node.data.trim());
  if (nodes.every((node) => notedTexts.get(node) === node.data)) return;
  for (const node of nodes) notedTexts.set(node, node.data);
  const holder = element.closest("[role=alert], [role=status], output") ?? element.querySelector("[role=alert], [role=status]");
  const role = holder ? roleOf(holder, holder.localName) : "";
  const busy = Boolean(element.closest("[aria-busy=true]"));
  // Its classes may change as it leaves.
  const copy = document.implementation.createHTMLDocument("").importNode(element, true);
  keepMessage(element, squeeze(element.innerText ?? element.textContent).trim(), { role, busy, copy, nodes, urgent: role === "alert" || isToast(element) });
}

intercept(window, "alert", ([text], proceed) => {
  if (document.body) keepMessage(document.body, squeeze(String(text)), { role: "alert", nodes: [], urgent: true });
  return proceed();
});

function reportMessages(selectors) {
  return shownMessages.map((message) => {
    const { number, element, text, around, role, busy, urgent, copy, nodes } = message;
    const isUp = element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && nodes.some((node) => node.isConnected && notedTexts.get(node) === node.data);
    // Should the page show the same element again, that is a new message.
    if (!isUp && !message.gone && !element.getAnimations().length) {
      message.gone = true;
      if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) nodes.forEach((node) => notedTexts.delete(node));
    }
    const has = (selector) => copy && [copy, element].some((box) => box.matches(selector) || box.querySelector(selector));
    const testid = copy && (copy.closest("[data-testid]") ?? copy.querySelector("[data-testid]"))?.getAttribute("data-testid");
    return { number, text, around, role, busy: Boolean(busy), urgent, attributes: { css: selectors.filter(has), testid } };
  });
}
