// A selector engine for what Playwright's own can't say: cards, icons, loose labels, and text as it is laid out.

const CONTROL = "a[href], button, input, select, textarea, summary, [contenteditable], [role=button], [role=link], [role=checkbox], [role=radio], " +
  "[role=switch], [role=slider], [role=combobox], [role=textbox], [role=spinbutton], [role=tab], [role=option], [role^=menuitem]";
const TOGGLE = "[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]";
const FIELD = `input, select, textarea, [role=slider], [role=combobox], ${TOGGLE}`;
const HEADING = "h1, h2, h3, h4, h5, h6, [role=heading]";
const CELL = "td, th, [role$=cell], [role$=header]";
const style = (element) => getComputedStyle(element);
const tidy = (text) => text.replace(/[\u200b\u00ad\u200e\u200f]/g, "").replace(/[^\S\n]+/g, " ").replace(/\s*\n\s*/g, "\n").trim();
const oneLine = (text) => tidy(text).replaceAll("\n", " ");
const parentOf = (element) => element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
const lineage = (element) => (element ? [element, ...lineage(parentOf(element))] : []);
const childrenOf = (element) => (element.assignedNodes?.().length ? element.assignedNodes() : [...(element.shadowRoot ?? element).childNodes]);
const inside = (root) => [...(root.shadowRoot ? inside(root.shadowRoot) : []), ...[...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? inside(each.shadowRoot) : [])])];
const controlsIn = (block) => [...block.querySelectorAll(CONTROL)].filter((each) => each.ariaHidden !== "true" && isShown(each));
const innermost = (found) => found.filter((each) => !found.some((other) => other !== each && lineage(other).includes(each)));

function isShown(element) {
  if (element.localName === "option" || element.localName === "area") return isShown(element.closest("select") ?? document.body);
  if (element.matches("input[type=file]")) return true;
  if (element.matches(TOGGLE) && element.labels?.[0]?.checkVisibility()) return true;
  if (style(element).display === "contents") return isShown(parentOf(element));
  return element.checkVisibility({ visibilityProperty: true, opacityProperty: !element.closest(CONTROL) });
}

// A line for each block. `skipped` is a selector for what is left out.
function rawText(node, skipped = "select, textarea") {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches(`script, style, title, ${skipped}`)) return "";
  if (node.matches("option")) return `\n${node.label}\n`;
  if (node.matches("br")) return "\n";
  // Controls that fade in on hover still count.
  if (!isShown(node)) return node.checkVisibility() ? `\n${controlsIn(node).map((control) => rawText(control, skipped)).join(" ")}\n` : "";
  if (node.matches("input:is([type=submit], [type=button], [type=reset])")) return ` ${node.value} `;
  const { display, marginLeft, marginRight, paddingLeft, paddingRight } = style(node);
  const spaced = [marginLeft, marginRight, paddingLeft, paddingRight].some((side) => parseFloat(side) >= 3);
  const gap = display === "contents" || (display === "inline" && !spaced) ? "" : display.startsWith("inline") ? " " : "\n";
  return gap + childrenOf(node).map((child) => rawText(child, skipped)).join("") + gap;
}

const linesOf = (element, skipped) => tidy(rawText(element, skipped)).split("\n").filter(Boolean);
const ownTexts = (element) => [element, ...inside(element)].filter(isShown).map((each) => childrenOf(each).map((child) => (child.nodeType === Node.TEXT_NODE ? child.data : "\n")).join("")).flatMap((text) => [oneLine(text), ...tidy(text).split("\n")]);
const piecesOf = (element) => [oneLine(rawText(element)), ...linesOf(element), ...ownTexts(element)];
const firstValue = (block) => [block, ...inside(block)].find((each) => each.matches("input:is([type=text], [type=email], :not([type])), textarea"))?.value ?? "";

function labelOf(element) {
  const labels = element.getAttribute("aria-labelledby")?.split(/\s+/).map((id) => element.getRootNode().getElementById(id)).filter(Boolean) ?? [];
  const caption = element.querySelector(":scope > :is(caption, legend, figcaption)");
  const said = (each) => rawText(each) || each.textContent;
  return oneLine(labels.map(said).join(" ") || element.ariaLabel || [...(element.labels ?? [])].map(said).join(" ") || caption?.textContent || element.alt ||
    (element.matches("summary") && rawText(element)) || ["title", "placeholder", "data-placeholder"].map((name) => element.getAttribute(name)).find(Boolean) || "");
}

function valuesOf(field) {
  if (field.matches("select")) return [[...field.selectedOptions].map((option) => oneLine(option.label)).join(", "), field.value];
  if (field.matches("input[type=file]")) return [[...field.files].map((file) => file.name).join(", ")];
  if (field.matches(TOGGLE)) return [];
  if (field.matches("input, textarea, progress, meter")) return [oneLine(String(field.value))];
  if (field.ariaValueNow) return [field.ariaValueText ?? field.ariaValueNow, field.ariaValueNow];
  return field.isContentEditable || field.role === "combobox" ? [oneLine(rawText(field))] : [];
}

function hasState(element, { value, enabled }) {
  const disabled = element.matches(":disabled, [readonly]:not([role=combobox], [aria-haspopup])") || Boolean(element.closest("[aria-disabled=true]"));
  if (enabled === disabled) return false;
  if (value === undefined) return true;
  if (valuesOf(element).length) return valuesOf(element).includes(oneLine(String(value)));
  const on = element.checked ?? element.selected ?? (element.ariaChecked ?? element.ariaSelected ?? element.ariaPressed ?? element.ariaExpanded) === "true";
  return on === /^(true|checked|on)$/i.test(value);
}

function isBoxed(block) {
  const own = style(block);
  const filled = own.backgroundImage !== "none" || !/^rgba\(.*, 0\)$/.test(own.backgroundColor) || own.boxShadow !== "none";
  return ["Top", "Right", "Bottom"].every((side) => parseFloat(own[`border${side}Width`]) > 0) || (parseFloat(own.borderTopLeftRadius) > 0 && filled);
}

function isCard(block) {
  if (block.matches(`${CONTROL}, body, li, tr, form, main, dialog, [role]:not([role=group])`) || style(block).display.startsWith("inline")) return false;
  const [lines, controls] = [linesOf(block), controlsIn(block)];
  if (lines.join(" ").length > 600 || (lines.length < 2 && !controls.length)) return false;
  const shape = (each) => each && `${each.localName} ${each.classList[0]} ${each.firstElementChild?.localName}`;
  const offers = (each) => controlsIn(each).map((control) => `${control.localName} ${control.matches(TOGGLE) ? "" : oneLine(control.textContent) || iconOf(control, true)}`);
  const isListed = (other) => shape(other) === shape(block) && offers(other).some((offer) => offers(block).includes(offer));
  // A form's rows repeat too.
  const offersMoreThanFields = controls.some((control) => control.matches(TOGGLE) || !control.matches(FIELD));
  return isBoxed(block) || (offersMoreThanFields && [block.previousElementSibling, block.nextElementSibling].some(isListed));
}

// A card's wrapper is not a second one.
function cardsIn(root) {
  const cards = inside(root).filter(isCard);
  return cards.filter((card) => !cards.some((inner) => inner !== card && card.contains(inner) && inner.textContent === card.textContent));
}

const holders = (root, words) => innermost([root, ...inside(root)].filter((each) => each.nodeType === Node.ELEMENT_NODE && /\S/.test(each.textContent) &&
  words.test(oneLine(rawText(each))) || childrenOf(each).some((child) => child.nodeType === Node.TEXT_NODE && words.test(oneLine(child.data)) && isShown(each))));

function cardsTitled(root, title) {
  const named = inside(root).filter((each) => each.matches("fieldset, [role=group]") && title.test(labelOf(each)));
  if (named.length) return named;
  const found = holders(root, title);
  const titled = found.map((holder) => {
    const card = lineage(holder).find(isCard);
    const heading = card?.querySelector(HEADING);
    const isTitle = heading ? heading.contains(holder) || holder.contains(heading) : card && (style(holder).fontWeight >= 500 || title.test(linesOf(card).find((line) => /\p{L}{2}/u.test(line))));
    return isTitle && card;
  }).filter(Boolean);
  const joined = found.map((holder) => lineage(holder).find((block) => !block.matches(CONTROL) && controlsIn(block).some((control) => !control.contains(holder))));
  return [...new Set(titled.length ? titled : joined)].filter((block) => block && block !== root && lineage(block).includes(root.documentElement ?? root));
}

const cellsOf = (row) => [...row.querySelectorAll(CELL)].filter((cell) => cell.closest("tr, [role=row]") === row);
const rowsOf = (cell) => [...cell.closest("table, [role=table], [role=grid]")?.querySelectorAll("tr, [role=row]") ?? []];
const columnOf = (cell) => cellsOf(cell.closest("tr, [role=row]")).indexOf(cell);

function captionsOf(control) {
  for (const [at, around] of lineage(control).slice(1, 8).entries()) {
    const siblings = childrenOf(around);
    const own = siblings.indexOf(lineage(control)[at]);
    const sides = [siblings.slice(0, own).reverse(), siblings.slice(own + 1)];
    const shared = controlsIn(around).some((other) => other !== control && other.matches(FIELD));
    for (const side of shared ? [sides[control.matches(TOGGLE) ? 1 : 0]] : sides) {
      const hasControl = (node) => node.matches && ((node.matches(CONTROL) && node.ariaHidden !== "true") || controlsIn(node).length);
      const next = side.find((node) => hasControl(node) || /\p{L}{2}/u.test(rawText(node)));
      if (next && !hasControl(next)) return linesOf(next);
    }
    if (around.matches(CELL)) return linesOf(cellsOf(rowsOf(around)[0])[columnOf(around)] ?? around);
    if (shared) break;
  }
  return [];
}

function isUsable(element) {
  const dialogs = [...document.querySelectorAll("dialog:modal, [aria-modal=true]")].filter(isShown);
  const isPopUp = element.closest("[role=listbox], [role=menu], [role=dialog], [role=alertdialog]");
  const isBehind = dialogs.length && !isPopUp && !dialogs.some((dialog) => lineage(element).includes(dialog));
  const isClosing = isPopUp?.dataset.state === "closed";
  return isShown(element) && !isBehind && !isClosing && !element.parentElement?.closest("[inert], [data-aria-hidden=true]");
}

const withoutNumbers = (text) => text.split(" ").filter((word) => !/\d/.test(word)).join(" ");
const keep = (test) => (root, what) => (test(root, what) ? [root] : []);
const isLike = (one, other) => one.localName === other.localName && one.role === other.role && (one.localName !== "div" || one.role || isCard(one));
const keepInnermost = (test) => keep((root, what) => test(root, what) && !inside(root).some((inner) => isLike(inner, root) && test(inner, what)));
const shows = (element, title) => [oneLine(rawText(element)), ...linesOf(element), firstValue(element)].some((text) => text && title.test(text));
const holds = (block, name) => name.test(labelOf(block)) || piecesOf(block).some((piece) => name.test(piece));
const says = (element, words, skipped) => words.test([rawText(element, skipped), ...(element.type === "password" ? [] : valuesOf(element))].map(oneLine).join("\n"));

const QUERIES = {
  shown: keep(isShown),
  usable: keep(isUsable),
  state: keep(hasState),
  named: keep((element, name) => name.test(labelOf(element))),
  saying: keep(says),
  mentioning: keep((element, words) => says(element, words, "textarea")),
  holding: keepInnermost(holds),
  showing: keepInnermost(shows),
  icon: keep((control, name) => (name ? /^(\d[\d.,]*[kKM+]?)?$/ : /^$/).test(oneLine(rawText(control))) && iconOf(control, true) === name && Boolean(name || !labelOf(control))),
  beside: keep((control, label) => captionsOf(control).some((line) => label.test(line) || label.test(withoutNumbers(line)))),
  text: (root, words) => holders(root.body ?? root, words),
  card: (root, title) => cardsTitled(root.body ?? root, title),
  cards: cardsIn,
  groups: (root) => {
    const marked = inside(root).filter((each) => each.matches("fieldset, [role=group]") && isShown(each));
    return marked.length ? marked : cardsIn(root);
  },
  clickable: (root) => inside(root).filter((each) => !each.matches(CONTROL) && (each.onclick || (style(each).cursor === "pointer" && style(parentOf(each) ?? each).cursor !== "pointer")) && !controlsIn(each).length),
  area: (root) => inside(root).filter((each) => /auto|scroll/.test(style(each).overflowY) && each.scrollHeight > each.clientHeight + 20),
  scroller: (root) => [lineage(root).find((each) => /auto|scroll/.test(style(each).overflow) && each.localName !== "body") ?? document.scrollingElement],
  handle: (box) => [box.labels?.[0] && !(box.checkVisibility({ opacityProperty: true }) && box.offsetWidth > 4) ? box.labels[0] : box],
  column: (header) => rowsOf(header).filter((row) => !row.contains(header) && !row.closest("thead, tfoot")).map(cellsOf)
    .filter((cells) => cells.length === cellsOf(header.closest("tr, [role=row]")).length).map((cells) => cells[columnOf(header)]),
};

function queryAll(root, body) {
  const [how, what] = JSON.parse(body);
  return QUERIES[how](root, what?.pattern ? new RegExp(what.pattern, what.flags) : what);
}

// Its text without prices that are crossed out, or the value of the field that it is or holds.
function read(element) {
  const text = tidy(rawText(element, "select, textarea, s, del, .line-through"));
  const field = [element, ...(text ? [] : inside(element))].find((each) => each.type !== "password" && valuesOf(each).length);
  return field ? valuesOf(field)[0] : text || tidy(rawText(element)) || labelOf(element);
}

return { queryAll, query: (root, body) => queryAll(root, body)[0], read };
