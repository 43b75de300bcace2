// What lies over and under a point of an element.

const OPAQUE = 0.9;
const LARGE_PAGE = 3000;

const tagOf = (element) => `<${element.localName}${element.hasAttribute("id") ? ` id="${element.getAttribute("id")}"` : ""}>`;

const SOLID = "{ pointer-events: auto !important }";
const ALL_SOLID = `@layer { *, ::before, ::after ${SOLID} }`;
const solidSheets = new Map();

const passingRulesOf = styleRules(({ style }, selector) => /none|var\(/.test(style?.getPropertyValue("pointer-events")) && { selector: selector(), insists: Boolean(style.getPropertyPriority("pointer-events")) });

// Restyling the whole page is slow, so where its rules can be read, only those that let the pointer through are overruled.
function solidRulesFor(root) {
  const rules = passingRulesOf(root);
  const isInUse = (selector) => /^[>+~]|:(before|after|host|scope)|::/.test(selector) || root.querySelector(selector);
  if (!rules.some((rule) => rule === UNREADABLE_SHEET || (rule.insists && isInUse(rule.selector)))) {
    return ["[style*=pointer-events]", "[pointer-events]", ...rules.map((rule) => rule.selector)].map((selector) => `${selector} ${SOLID}`).join("\n");
  }
  const veils = (box) => drawnParts(box).some((part) => part.pointerEvents === "none" && hasBackground(part));
  const isPlain = elements.size > LARGE_PAGE && !reading.passesPointer && ![...document.querySelectorAll("html, body, body > *, main, main > *, table")].slice(0, 200).some(veils);
  return isPlain ? "" : ALL_SOLID;
}

function solidSheetFor(root) {
  const rules = solidRulesFor(root);
  if (!solidSheets.has(rules)) solidSheets.set(rules, new CSSStyleSheet()).get(rules).replaceSync(rules);
  return solidSheets.get(rules);
}

// Hit tests pass through what has `pointer-events: none`, and eyes do not.
function withEverythingSolid(work) {
  const roots = [document, ...reading.shadowRoots];
  roots.map(solidSheetFor).forEach((sheet, at) => roots[at].adoptedStyleSheets.push(sheet));
  try {
    return work();
  } finally {
    for (const root of roots) root.adoptedStyleSheets.pop();
  }
}

// Nearest the eye first, with the insides of other shadow roots.
function layersAt(point, root, opened = new Set([root])) {
  return root.elementsFromPoint(...point).flatMap((layer) => {
    const shadow = shadowOf(layer);
    if (!shadow || opened.has(shadow)) return [layer];
    return [...layersAt(point, shadow, opened.add(shadow)).filter((inner) => inner !== layer && isWithin(inner, layer) && inner.getRootNode() !== root), layer];
  });
}

const rootsAround = (node) => [node.getRootNode(), ...(node.getRootNode().host ? rootsAround(node.getRootNode().host) : [])];

const holdsPoint = (box, [x, y]) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

// How much a layer hides of what is under it, from 0 to 1.
function densityOf(layer, element, point) {
  const area = (part) => parseFloat(part.width) * parseFloat(part.height) || 0;
  const [part] = drawnParts(layer).filter((style) => /absolute|fixed/.test(style.position)).sort((one, other) => area(other) - area(one));
  const density = (style) => (blurOf(style.backdropFilter) >= UNREADABLE_BLUR ? 1 : Math.min(...(fillsOf(style) ?? [colourOf(style.backgroundColor)]).map((fill) => fill[3])));
  // A hit on `::before` or `::after` is reported as one on its element.
  const mayBeAbove = !lineOf(element).includes(layer) || (!part && lineOf(element).some((above) => styleOf(above).zIndex < 0));
  const onItself = mayBeAbove && [...layer.getClientRects()].some((box) => holdsPoint(box, point));
  const onPart = part && (!onItself || area(part) >= 0.8 * layer.offsetWidth * layer.offsetHeight);
  const picture = layer.localName === "img" ? opacityOfImage(layer, point) : Number(layer.localName === "video" && layer.readyState > 1);
  const own = Math.max(onItself ? Math.max(density(styleOf(layer)), picture) : 0, onPart ? density(part) * ownOpacity(part) : 0);
  return own * opacityOfAll(lineOf(layer).filter((above) => !lineOf(element).includes(above)));
}

function fillsWindow(layer) {
  const box = layer.getBoundingClientRect();
  return box.width >= 0.9 * innerWidth && box.height >= 0.9 * innerHeight;
}

// It floats over a small part of the window for a while, and hides nothing for good.
function isInSmallToast(layer) {
  const message = layer.closest(MESSAGE);
  const box = layer.getBoundingClientRect();
  return message && box.width * box.height < 0.1 * innerWidth * innerHeight && lineOf(layer).some((above) => styleOf(above).position === "fixed") && isToast(message);
}

const isSetAside = (element) => lineOf(element).some((above) => above.inert || above.ariaHidden === "true");
const inAllRoots = (selector) => [document, ...reading.shadowRoots].flatMap((root) => [...root.querySelectorAll(selector)]);

const modalsOn = remembering(() => inAllRoots("[aria-modal=true], [role=dialog], [role=alertdialog], [class*=modal i], [id*=modal i]").filter((box) =>
  !box.matches("html, body, button, a, [aria-modal=false], [popover]") && box.textContent.trim() && box.checkVisibility({ opacityProperty: true, visibilityProperty: true })));

function isBehindModal(element) {
  return modalsOn().some((modal) => {
    if (isWithin(element, modal)) return false;
    if (modal.matches("[aria-modal=true], [role=alertdialog]")) return true;
    return modal.role === "dialog" ? isSetAside(element) : !modal.querySelector("[role=menu], [role=listbox]");
  });
}

const nativeModalsOn = remembering(() => inAllRoots("dialog:modal"));

// A modal <dialog> puts all else out of reach, and out of hit tests.
function nativeModalOver(element) {
  const top = lineOf(element).at(-1);
  const modals = isInTopLayer(top) ? [] : nativeModalsOn();
  return modals.at(-1);
}

// `cover` is what hides the point. Otherwise `under` is the element and what lies behind it.
function layersOver(element, point) {
  const layers = layersAt(point, element.getRootNode(), new Set(rootsAround(element)));
  const boxed = lineOf(element).find((above) => styleOf(above).display !== "contents" && styleOf(above).pointerEvents !== "none") ?? element;
  let at = layers.findIndex((layer) => isWithin(layer, boxed));
  const isHit = at >= 0;
  const floats = (layer) => !isWithin(element, layer) && lineOf(layer).some((above) => styleOf(above).position === "fixed" && !isWithin(element, above));
  const isInert = !isHit && lineOf(element).some((above) => above.inert);
  const over = isHit ? layers.slice(0, at) : layers.filter((layer) => isInert && floats(layer));
  let clear = 1;
  for (const layer of over.filter((above) => !isInSmallToast(above))) {
    const density = densityOf(layer, element, point);
    clear *= 1 - density;
    if (clear <= 1 - OPAQUE) return { cover: layer };
    if (density > 0.05 && fillsWindow(layer) && isBehindModal(element)) return { cover: layer, modal: true };
  }
  if (!isHit) return { missed: !isInert && !nativeModalsOn().length };
  at = Math.max(at, layers.indexOf(boxed));
  return { under: layers.slice(at) };
}
