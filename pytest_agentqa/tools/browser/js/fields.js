// What a field holds when a library draws it: a list's choice, a code editor's lines, a row of one-letter boxes.

const NOT_A_CHOICE = "label, legend, svg, [aria-hidden=true], [aria-live], [role=listbox], [data-placeholder], [class*=placeholder i]";
const LISTS = "[role=combobox], :not(input)[aria-haspopup=listbox]";
const FRAME_DEPTH = 6;

// Monaco takes input in an element of no size, and draws the lines beside it.
const editorAround = (field) => field.matches(".native-edit-context, textarea.inputarea") && field.closest(".monaco-editor");
const inputOfEditor = (editor) => editor.querySelector(".native-edit-context, textarea.inputarea");
// Its lines are read as its value once they were typed, since what was typed is not the page's own text.
const isTypedDrawing = (element) => element.classList.contains("view-lines") && typed.has(inputOfEditor(element.closest(".monaco-editor") ?? element));

function linesOf(editor) {
  const lines = [...editor.querySelectorAll(".view-lines > .view-line")].sort((one, other) => one.offsetTop - other.offsetTop);
  return lines.map((line) => line.textContent.replaceAll("\u00a0", " ")).join("\n");
}

const hasOutline = (element) => parseFloat(getComputedStyle(element).borderBottomWidth) > 0 || element.querySelector(":scope > fieldset[aria-hidden]");

// The box that is drawn around a bare input, and holds no other.
function frameOf(input) {
  for (let box = input, depth = 0; box && depth < FRAME_DEPTH; box = box.parentElement, depth++) {
    if (box.querySelectorAll("input:not([type=hidden], [aria-hidden]), select, textarea").length > 1) return null;
    if (hasOutline(box)) return box === input || box.matches("form, fieldset, dialog") || box.querySelector("label") ? null : box;
  }
  return null;
}

// What a person sees and points at in place of a field that has no size of its own.
const drawingOf = (field) => editorAround(field) || (field.matches("input[role=combobox]") && field.offsetWidth < 20 && frameOf(field)) || field;

// The words that a closed list shows. Several choices are joined as a native list's are.
function choicesIn(box) {
  const choices = new Map();
  for (const node of textNodesOf(box)) {
    const holder = node.parentElement;
    const other = holder.closest(NOT_A_CHOICE);
    if (!/[\p{L}\p{N}]/u.test(node.data) && !choices.has(holder)) continue;
    if ((other && box.contains(other)) || !holder.checkVisibility({ visibilityProperty: true })) continue;
    choices.set(holder, (choices.get(holder) ?? "") + node.data);
  }
  return Array.from(choices.values(), (words) => squeeze(words).trim()).join(box.matches(LISTS) ? " " : ", ");
}

// Undefined for a field that holds its own value.
function drawnValueOf(field) {
  if (editorAround(field)) return linesOf(editorAround(field));
  if (field.editContext) return field.innerText.trim() || field.editContext.text;
  if (!field.matches(LISTS) || field.matches("select") || field.isContentEditable) return undefined;
  if (!field.matches("input, textarea")) return field.querySelector("input") ? undefined : choicesIn(field);
  return (!field.value && frameOf(field) && choicesIn(frameOf(field))) || undefined;
}

const valueOf = (field) => drawnValueOf(field) ?? field.value ?? (field.isContentEditable ? null : (field.ariaValueText ?? field.ariaValueNow)) ?? field.innerText.trim();

// An EditContext sends no input event.
for (const type of ["keydown", "beforeinput", "paste"]) {
  addEventListener(type, (event) => {
    const field = event.composedPath()[0];
    const writes = type !== "keydown" || (event.key?.length === 1 && !event.ctrlKey && !event.metaKey);
    if (field.editContext && writes) typed.set(field, field.value);
  }, true);
}

// A code is often split over boxes of one letter each. The others are those from this one on.
function boxesFrom(field) {
  for (let group = field.parentElement, depth = 0; group && depth < 3; group = group.parentElement, depth++) {
    const boxes = [...group.querySelectorAll("input:not([type=hidden])")];
    const isSmall = (box) => box.maxLength === 1 || box.offsetWidth < 2 * box.offsetHeight;
    if (boxes.length > 1) return boxes.length > 2 && boxes.every(isSmall) ? boxes.slice(boxes.indexOf(field)) : [];
  }
  return [];
}

// Once the page has answered the input. `elsewhere` is the value of a field that it opened and gave the focus to.
async function readBack({ id, settle }) {
  const field = elements.get(id);
  await quiet(settle);
  if (!field?.isConnected || activity.leaving || !field.checkVisibility()) return { gone: true };
  const focused = activeElement();
  const boxes = boxesFrom(field);
  const scroller = editorAround(field) || field.closest(".cm-editor");
  return {
    value: valueOf(field),
    limit: field.maxLength > 0 ? field.maxLength : null,
    boxes: boxes.length ? boxes.map((box) => box.value).join("") : null,
    elsewhere: focused && focused !== field && !elements.has(ids.get(focused)) ? (focused.value ?? null) : null,
    partial: Boolean(scroller),
  };
}

// As a person pastes: an editor then neither indents the lines nor closes their brackets. False if the page ignored it.
function paste({ text }) {
  const field = activeElement();
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }));
}

// A choice that was just made is the user's input, as one in a native list is.
function noteChosen({ id, was }) {
  const field = elements.get(id);
  if (!field) return;
  chosen.set(field, valueOf(field));
  untyped.set(field, was);
  changes.dirty = true;
}
const chosen = new WeakMap();
