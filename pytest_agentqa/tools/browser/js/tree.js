// Reads the page as a user meets it. A node is [role, id, attributes, children]; a child may be a string.

const ROLES = {
  dd: "definition", dt: "term", article: "article", aside: "complementary", button: "button", dialog: "dialog", details: "group",
  figure: "figure", form: "form", h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
  iframe: "iframe", frame: "iframe", img: "img", li: "listitem", main: "main", menu: "list", meter: "meter", nav: "navigation", ol: "list",
  option: "option", output: "status", p: "paragraph", progress: "progressbar", search: "search", summary: "button", table: "table", td: "cell",
  textarea: "textbox", tr: "row", ul: "list", canvas: "canvas", video: "video",
};
const INPUT_ROLES = {
  button: "button", submit: "button", reset: "button", image: "button", file: "button", checkbox: "checkbox", radio: "radio",
  range: "slider", number: "spinbutton", search: "searchbox",
};
const CONTROLS = new Set(("button link checkbox radio switch textbox searchbox spinbutton slider combobox listbox option tab menuitem " +
  "menuitemcheckbox menuitemradio treeitem clickable").split(" "));
const UNSEEN = new Set(["script", "style", "template", "head", "noscript", "datalist", "title", "desc", "defs"]);
const STATES = ["checked", "selected", "expanded", "pressed", "invalid", "current"];

const ids = new WeakMap();
let elements = new Map();
let lastId = 0;
// Of the latest reading: each node's own text nodes, the shadow roots and scrollers that it met, and whether it `passesPointer` anywhere.
let reading = { texts: new Map(), shadowRoots: [], scrollers: [] };

const idOf = (node) => ids.get(node) ?? (ids.set(node, ++lastId), lastId);
// A no-break space between digits is kept, since it groups one number.
const squeeze = (text) => text.replace(/[\u200b\u00ad\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]/g, "").replace(/(?!(?<=\d)[\u00a0\u202f\u2009]\d)\s+/g, " ");

function roleOf(element, tag) {
  const given = element.getAttribute("role")?.trim().split(/\s+/)[0];
  if (given) return ["none", "presentation", "generic", "rowgroup", "document"].includes(given) ? "" : given === "image" ? "img" : given;
  switch (tag) {
    case "a": case "area": return element.hasAttribute("href") ? "link" : "";
    case "input": return element.list ? "combobox" : (INPUT_ROLES[element.type] ?? "textbox");
    case "select": return element.multiple || element.size > 1 ? "listbox" : "combobox";
    case "th": return element.scope === "row" ? "rowheader" : element.scope === "col" || !element.parentNode.querySelector("td") ? "columnheader" : "rowheader";
    case "header": case "footer":
      return element.parentElement?.closest("article, aside, main, nav, section") ? "" : tag === "header" ? "banner" : "contentinfo";
    case "fieldset": return element.ariaHidden === "true" ? "" : "group"; // MUI draws a field's outline with one.
    case "section": return element.matches("[aria-label], [aria-labelledby]") ? "region" : "";
    case "svg": return element.ariaLabel || element.querySelector(":scope > title") ? "img" : "";
    default: return ROLES[tag] ?? ((element.isContentEditable && !element.parentElement?.isContentEditable) || element.editContext ? "textbox" : "");
  }
}

function wordsOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.ariaHidden === "true" || node.matches("input, select, textarea, script, style")) return "";
  const words = node.ariaLabel ?? node.getAttribute("alt") ?? Array.from(node.childNodes, (child) => (child.checkVisibility?.() === false && node.checkVisibility() ? "" : wordsOf(child))).join("");
  const style = getComputedStyle(node);
  const isBadge = /^\d+$/.test(words) && parseFloat(style.marginInlineStart) + parseFloat(style.paddingInlineStart) > 0;
  return style.display === "inline" && !isBadge ? words : ` ${words} `;
}

// The name given from outside. A name that comes from the content is worked out from the tree.
function labelOf(element, tag) {
  const labelledBy = element.getAttribute("aria-labelledby")?.split(/\s+/).map((id) => element.getRootNode().getElementById(id)).filter(Boolean);
  if (labelledBy?.length) return labelledBy.map(wordsOf).join(" ");
  if (element.ariaLabel?.trim()) return element.ariaLabel;
  // A label around a button would say the button's own words twice.
  if (tag !== "form" && element.labels?.length && !(tag === "button" && element.closest("label") && element.textContent.trim())) return Array.from(element.labels, wordsOf).join(" ");
  if (tag === "img" || tag === "input" || tag === "area") return element.alt;
  const caption = { table: "caption", fieldset: "legend", figure: "figcaption", svg: "title" }[tag];
  return (caption && element.querySelector(`:scope > ${caption}`)?.textContent) || "";
}

function classesOf(element) {
  const drawn = glyphOf(element);
  const inner = element.querySelector("svg, i, span, img");
  const words = [inner?.getAttribute("data-icon"), inner?.getAttribute("class"), element.getAttribute("name"), element.id, element.getAttribute("class")];
  return [drawn, words.find(Boolean)].filter(Boolean).join(" ").slice(0, 60);
}

// It looks usable to a script, and is not to a person. A menu that is open switches off the whole page, for a while.
function takesNoInput(element) {
  if (element.readOnly && !element.matches("[role=combobox], [aria-haspopup]") && !listening.has(element)) return true;
  if (element.labels?.length && element.localName !== "button") return false;
  return getComputedStyle(element).pointerEvents === "none" && getComputedStyle(document.body).pointerEvents !== "none";
}

// What the app itself calls a control, which outlasts its wording.
function noteIdentity(element, role, attributes, wordless) {
  const field = [element.getAttribute("name"), /^(radio|checkbox)$/.test(role) && element.getAttribute("value")].filter((part) => part && part !== "on").join("=");
  const icon = (wordless || element.firstElementChild) && iconOf(element, wordless);
  if (field) attributes.field = field;
  if (icon) attributes.icon = icon;
  if (element.getAttribute("id")) attributes.id = element.getAttribute("id");
  if (element.type === "submit" && element.form) attributes.submits = true;
}

function describeControl(element, tag, attributes, children) {
  if (element.matches(":disabled") || element.closest("[aria-disabled=true]")) attributes.disabled = true;
  if (takesNoInput(element)) attributes.unusable = true;
  if (tag === "a" || tag === "area") attributes.href = element.href;
  if (tag === "summary") attributes.expanded = element.parentElement.open;
  if (tag === "option") attributes.selected = element.selected;
  if (tag === "select") {
    attributes.options = Array.from(element.options, (option) => [squeeze(option.label).trim(), option.value]);
    attributes.offered = Array.from(element.options).filter((option) => getComputedStyle(option).display !== "none" && !option.closest("[hidden]")).map((option) => option.index);
    attributes.value = Array.from(element.selectedOptions, (option) => squeeze(option.label).trim()).join(", ");
  } else if (tag === "input" && /^(checkbox|radio)$/.test(element.type)) {
    attributes.checked = element.indeterminate ? "mixed" : element.checked;
    return;
  } else if (tag === "input" && /^(button|submit|reset|image)$/.test(element.type)) {
    children.push(element.value || { submit: "Submit", reset: "Reset" }[element.type] || "");
  } else if (tag === "input" || tag === "textarea" || element.isContentEditable || element.editContext) {
    attributes.value = element.type === "file" ? Array.from(element.files, (file) => file.name).join(", ") : valueOf(element);
    if (element.editContext || editorAround(element)) attributes.editor = true;
    else if (tag === "input" && attributes.value && !element.value) attributes.chips = true;
    attributes.type = tag === "input" ? element.type : "text";
    if (tag !== "input") attributes.multiline = true;
    if (element.readOnly) attributes.readonly = true;
    if (element.matches(":user-invalid")) attributes.invalid = element.validationMessage;
  } else if (element.ariaValueNow) Object.assign(attributes, { value: element.ariaValueText ?? element.ariaValueNow, now: element.ariaValueNow });
  else if (drawnValueOf(element) !== undefined) attributes.value = drawnValueOf(element);
  if (element.ariaMultiSelectable === "true") attributes.multiple = true;
  // A value that the page has replaced since is the page's own. `typed` holds what the page had put there before.
  const isInput = (typed.has(element) && typed.get(element) === element.value) || (chosen.has(element) && chosen.get(element) === attributes.value);
  if (isInput && attributes.value) attributes.typed = untyped.get(element) ?? "";
  else if ("value" in attributes) untyped.set(element, attributes.value);
  if (element.onkeyup || awaitingKeys.has(element)) attributes.keys = true;
}

function childrenOf(element, tag) {
  if (tag === "slot" && element.assignedNodes().length) return element.assignedNodes();
  if (tag === "details" && !element.open) return element.querySelectorAll(":scope > summary");
  return (shadowOf(element) ?? element).childNodes;
}

// All its words are in the name of a control that is shown.
const onlyNames = (label) => label.control?.checkVisibility() && !label.control.matches("label button, [aria-label], [aria-labelledby]") &&
  !label.querySelector("[aria-hidden], [aria-label], a, button, label");

// A closed drawer is fixed outside the window, and a closed pop-over is scaled to nothing.
function isStowed(element, style) {
  if (style.transform.startsWith("matrix(0, 0, 0, 0,") || style.scale === "0") return true;
  const box = style.position === "fixed" && !element.offsetParent && element.getBoundingClientRect();
  return box && box.width > 0 && box.height > 0 && (box.right <= 0 || box.bottom <= 0 || box.left >= innerWidth || box.top >= innerHeight);
}

// A message that floats over the page in a box of its own, and not in a dialog or an app's fixed frame.
function isToast(element) {
  // A live region may itself lie in the page, and hold nothing but the floating box.
  const inner = [...element.children].find((child) => child.textContent.trim() === element.textContent.trim());
  let lifted = false;
  for (let box = inner ?? element; box && box.textContent.length < 3 * LONGEST_FLASH; box = box.parentElement) {
    if (box.matches("dialog, [role=dialog], [role=alertdialog]:not([aria-modal=false])") || box.querySelector("input, select, textarea")) return false;
    if (box.matches("[class*=toast i], [id*=toast i], [class*=snack i]")) return true;
    const style = getComputedStyle(box);
    const isFrame = () => style.pointerEvents !== "none" && box.offsetWidth > innerWidth / 2 && box.offsetHeight > innerHeight / 2;
    if (style.position === "fixed") return lifted || !isFrame();
    lifted ||= style.position === "absolute";
  }
  return false;
}

const textNodesOf = (node) => (node.nodeType === Node.TEXT_NODE ? [node] : [...node.childNodes].flatMap(textNodesOf));

const isSpaced = (style) => ["marginLeft", "marginRight", "paddingLeft", "paddingRight"].some((side) => parseFloat(style[side]) >= 3);

const shapeOf = (element) => element && `${element.localName} ${element.classList[0]} ${element.firstElementChild?.localName}`;
const repeats = (element) => [element.previousElementSibling, element.nextElementSibling].map(shapeOf).includes(shapeOf(element));
// It is drawn as a box of its own, as a card or a badge is.
const isBoxed = (style) => (parseFloat(style.borderTopWidth) > 0 && parseFloat(style.borderRightWidth) > 0 && parseFloat(style.borderBottomWidth) > 0) ||
  (parseFloat(style.borderTopLeftRadius) > 0 && (hasBackground(style) || style.boxShadow !== "none"));
// React listens for every event on the element that it draws into.
const isAppRoot = (element) => Object.keys(element).some((key) => key.startsWith("_reactListening") || key === "_reactRootContainer");
const holdsControl = (children) => children.some((child) => typeof child !== "string" && (CONTROLS.has(child[0]) || holdsControl(child[3])));
const isBlank = (child) => typeof child === "string" && !child.trim();

function append(out, child) {
  if (typeof child === "string" && typeof out.at(-1) === "string") out[out.length - 1] += child;
  else out.push(child);
}

function readTree(selectors) {
  forgetLayout();
  const known = new Map();
  const found = { texts: new Map(), shadowRoots: [], scrollers: [] };
  const texts = [];
  const messages = [];
  const modal = [...document.querySelectorAll("dialog:modal")].at(-1);

  function emit(element, role, attributes, children, out) {
    const id = idOf(element);
    known.set(id, element);
    if (sweep?.scroller) attributes.place = placeInSweep(element);
    out.push([role, id, attributes, children]);
  }

  // `faded`: inside something fully transparent, where controls still work but text can't be read.
  // `around`: whether it is in a `control`, or in a box that `overflows` its clip.
  function visit(element, out, parentCursor, faded, around) {
    const tag = element.localName;
    if (UNSEEN.has(tag)) return;
    if (tag === "br") return append(out, "\n");
    const style = getComputedStyle(element);
    const display = style.display;
    if ((display === "none" || style.visibility === "hidden") && !around.control) {
      // Their words are not the page's until the pointer has brought them out.
      for (const control of controlsOnHover(element)) {
        const name = squeeze(labelOf(control, control.localName) || control.textContent || control.title).trim();
        emit(control, roleOf(control, control.localName), { name, onHover: true, inline: true, href: control.href, disabled: control.disabled || undefined }, [], out);
      }
    }
    if (isTypedDrawing(element)) return;
    if (display === "none" || style.contentVisibility === "hidden") {
      // Styled checkboxes and upload buttons hide the real input and show its label.
      const labelled = /^(checkbox|radio)$/.test(element.type) && element.labels?.[0]?.checkVisibility();
      const mapped = tag === "area" && imageOf(element)?.checkVisibility();
      if (!mapped && (tag !== "input" || !(labelled || element.type === "file"))) return;
    }
    let role = roleOf(element, tag);
    // Most of a large page is cells of plain text, which need none of the questions below.
    if (role === "cell" && !faded && !selectors.length && !element.firstElementChild && !element.hasAttributes() && style.visibility === "visible" && style.opacity > FAINTEST && style.textDecorationLine === "none" && !element.textContent.trim().includes("\n")) {
      return emit(element, role, {}, [squeeze(element.textContent)], out);
    }
    const inline = display.startsWith("inline") || display === "contents" || display === "none";
    const overflow = inline || display === "table-cell" ? "visible" : style.overflowY;
    if (overflow !== "visible" && tag !== "body" && (!CONTROLS.has(role) || (role === "listbox" && tag !== "select")) && !(element.clientHeight && element.clientWidth)) {
      if (![...element.querySelectorAll("*")].some((each) => getComputedStyle(each).position === "fixed")) return;
    }
    if (isStowed(element, style)) return;
    const shown = style.visibility === "visible";
    const cursor = style.cursor;
    const fading = style.opacity <= FAINTEST ? fadingOf(element, style) : "";
    faded ||= Boolean(fading) && fading !== "arriving";
    if (faded && element.ariaHidden === "true" && element.type !== "file") return;
    const mayBeClipped = around.overflows || isMoved(style) || style.clipPath !== "none" || (!inline && role !== "row" && parseFloat(style.marginLeft) < -50);
    const clipping = mayBeClipped && !around.control && !fading ? clippingOf(element, style) : "";
    if ((fading === "closed" || clipping === "closed") && !around.control) return;
    const hidesOverflow = !inline && display !== "table-cell" && style.overflow !== "visible";
    const overflows = hidesOverflow && (element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1);
    if (overflows && /auto|scroll/.test(style.overflow) && element !== windowOverflow()) found.scrollers.push(element);
    if (!found.passesPointer && !around.control && style.pointerEvents === "none") found.passesPointer = tag === "img" || hasBackground(style) || Boolean(element.textContent.trim());
    if (shadowOf(element)) found.shadowRoots.push(shadowOf(element));
    const inside = { control: around.control || (CONTROLS.has(role) && role !== "listbox"), overflows: clipping === "partly" || (overflows && /hidden|clip/.test(style.overflow)) };

    const children = [];
    const firstText = texts.length;
    const field = role === "combobox" && tag === "select" || tag === "textarea" || (role === "textbox" && Boolean(element.isContentEditable || element.editContext));
    if (!field && role !== "iframe" && role !== "video") {
      const readable = shown && (!faded || CONTROLS.has(role));
      const lines = element.firstChild && (tag === "pre" || tag === "code");
      for (const child of inScreenOrder(childrenOf(element, tag), tag, style)) {
        if (child.nodeType === Node.ELEMENT_NODE) visit(child, children, cursor, faded && !CONTROLS.has(role), inside);
        else if (child.nodeType === Node.TEXT_NODE && readable) {
          const breaks = child.data.includes("\n") && /^(pre|break-spaces)/.test(style.whiteSpace);
          append(children, lines ? child.data : breaks ? child.data.split("\n").map(squeeze).join("\n") : squeeze(child.data));
          texts.push(child);
        }
      }
    }
    if (!shown || (faded && !CONTROLS.has(role)) || (role === "img" && element.alt === "" && element.hasAttribute("alt"))) role = "";

    const attributes = {};
    if (clipping === "cut") attributes.cut = true;
    const readable = inside.overflows && !inside.control && element.clientHeight > 4 ? lettersAboveEdge(texts.slice(firstText)) : null;
    if (readable !== null) attributes.readable = readable;
    if (fading === "arriving") attributes.arriving = true;
    if (role && faded && !element.matches(FIELD_TAGS) && !lineOf(element).some((above) => styleOf(above).opacity <= FAINTEST && fadesInOnHover(above))) attributes.faded = true;
    if (role && element.ariaRowCount) attributes.rowcount = Number(element.ariaRowCount);
    const answersClicks = (cursor === "pointer" && parentCursor !== "pointer") || listening.has(element) || element.onclick || element.draggable;
    if (shown && !faded && answersClicks && !role && !/^(body|img|label)$/.test(tag) && element.ariaHidden !== "true" && !holdsControl(children)) {
      if (element.textContent.length < 200 && !isAppRoot(element) && !element.querySelector("[role=alert], [role=status]")) role = "clickable";
    }
    if (element.hasAttributes()) {
      if (element.hasAttribute("data-testid")) attributes.testid = element.getAttribute("data-testid");
      if (element.ariaBusy === "true") attributes.busy = true;
      if (element.ariaHidden === "true" || element.inert) attributes.aside = true;
      for (const state of role ? STATES : []) {
        const value = element.getAttribute(`aria-${state}`);
        if (value && (value !== "false" || state === "checked" || state === "expanded")) attributes[state] = value === "mixed" ? value : value !== "false";
      }
      if ((!role || /^(list|paragraph)$/.test(role)) && !faded && shown && !inline && element.matches(MESSAGE) && element.textContent.length < LONGEST_FLASH && !isBadge(element)) attributes.message = true;
    }
    const announces = attributes.message || /^(alert|alertdialog|status)$/.test(role) || (role === "region" && element.ariaLive && element.ariaLive !== "off");
    if (announces && element.textContent.length < 3 * LONGEST_FLASH) messages.push(element);
    if (announces && isToast(element)) attributes.toast = textNodesOf(element).map((node) => [idOf(node), node.data]);
    if (element === modal || (element.ariaModal === "true" && role)) attributes.modal = true;
    if (role === "heading") attributes.level = element.ariaLevel ?? tag.slice(1);
    if (role === "row" && element.parentNode.localName === "thead") attributes.header = true;
    if (role === "row" && element.parentNode.localName === "tfoot") attributes.footer = true;
    if (style.textDecorationLine.includes("line-through")) attributes.struck = true;
    if (display === "grid") {
      const columns = style.gridTemplateColumns.split(" ").length;
      if (columns > 1 && element.childElementCount > columns) attributes.columns = columns;
    }
    if (tag === "label" && onlyNames(element)) attributes.label = true;
    if ((overflow === "auto" || overflow === "scroll") && !field && element.scrollHeight > element.clientHeight + 20) attributes.scrolls = element.scrollHeight;
    if (shown && selectors.length) {
      const matched = selectors.filter((selector) => element.matches(selector));
      if (matched.length && (!faded || role)) attributes.css = matched;
    }

    if (role) {
      const label = role === "cell" && !element.hasAttributes() ? "" : squeeze(labelOf(element, tag)).trim();
      if (label) attributes.name = label;
      if (CONTROLS.has(role)) noteIdentity(element, role, attributes, !element.textContent.trim() && tag !== "input");
      if (CONTROLS.has(role)) describeControl(element, tag, attributes, children);
      else if (role === "progressbar" || role === "meter") Object.assign(attributes, { value: String(element.ariaValueNow ?? element.value ?? ""), max: String(element.ariaValueMax ?? element.max ?? 100) });
      if (role !== "cell") {
        // A form has a property for each of its fields, so a field named "title" hides the real one.
        const hint = element.getAttribute("title") || element.getAttribute("placeholder") || element.getAttribute("data-placeholder") || (role === "button" && element.labels?.length && !element.ariaLabel && element.textContent);
        if (hint) attributes.hint = squeeze(hint).trim();
        else if (!label && CONTROLS.has(role) && !children.some((child) => typeof child === "string" && child.trim())) attributes.classes = classesOf(element);
      }
    } else if (!Object.keys(attributes).length) {
      const solid = children.filter((child) => !isBlank(child));
      if (inline || /^t(head|body|foot)$/.test(tag) || !solid.length || (solid.length === 1 && typeof solid[0] !== "string" && !solid[0][2].inline)) {
        const gap = !inline ? "\n" : display === "contents" || (display === "inline" && !isSpaced(style)) ? "" : " ";
        // What a wrapper is, the one block in it now stands for.
        const only = (!inline || display === "contents") && solid.length === 1 && typeof solid[0] !== "string" && !solid[0][0] && !solid[0][2].inline && solid[0][2];
        if (only && !inline && isBoxed(style)) only.boxed = true;
        if (only && repeats(element)) only.repeats = true;
        for (const child of [gap, ...children, gap]) append(out, child);
        return;
      }
    }
    const gap = display === "inline" && isSpaced(style) ? " " : "";
    if (gap) append(out, gap);
    if (inline) attributes.inline = true;
    else if (!role && repeats(element)) attributes.repeats = true;
    if (!inline && (!role || role === "paragraph")) {
      if (isBoxed(style)) attributes.boxed = true;
      if (texts.length > firstText && style.fontWeight >= 500 && parseFloat(style.fontSize) >= 14) attributes.bold = true;
    }
    emit(element, role, attributes, children, out);
    found.texts.set(idOf(element), texts.splice(firstText));
    if (gap) append(out, gap);
  }

  const top = [];
  const root = document.body ?? document.documentElement;
  if (root) visit(root, top, "auto", false, {});
  found.texts.set(0, texts);
  [elements, reading] = [known, found];
  for (const message of messages.slice(0, MESSAGES_KEPT / 2)) if (isInSight(message)) noteMessage(message);
  return top;
}
