// Keeps what the page copies. The machine's clipboard is never read: other trials, and the user, write there too.

let copied = null;

function noteCopy(promise, textOf) {
  const end = track("copy", false);
  return promise.then(async () => void (copied = await textOf())).finally(() => end?.());
}

if (window.Clipboard) {
  intercept(Clipboard.prototype, "writeText", ([text], proceed) => noteCopy(proceed(), () => String(text)));
  intercept(Clipboard.prototype, "write", ([items], proceed) => noteCopy(proceed(), async () => {
    const item = [...items].find(({ types }) => types.includes("text/plain"));
    return item ? (await item.getType("text/plain")).text() : "";
  }));
}

// A listener may put other words in place of the selection, or forbid the copy.
let copying = null;
intercept(DataTransfer.prototype, "setData", ([type, text], proceed, data) => {
  if (data === copying?.event.clipboardData && /^text(\/plain)?$/i.test(type)) copying.given = String(text);
  return proceed();
});
for (const type of ["copy", "cut"]) {
  addEventListener(type, (event) => {
    if (!event.isTrusted) return;
    const field = activeElement();
    const inField = field?.type !== "password" && field?.value?.slice?.(field.selectionStart ?? 0, field.selectionEnd ?? 0);
    const copy = (copying = { event, selected: inField || String(getSelection()) });
    const end = track("copy", false);
    pause(0).then(() => {
      copied = (event.defaultPrevented ? copy.given : copy.selected) || copied;
      end?.();
    });
  }, true);
}

function takeCopied() {
  const text = copied;
  copied = null;
  return text;
}
