// Knows what a step has set going: requests, short timers, frames, messages and navigation.

const SHORT_TIMER_MS = 1000;
const POLLING_ROUNDS = 3;
const SOCKET_QUIET_MS = 120;

const pending = new Set();
const rounds = new Map();
const endless = new Set();
const activity = { ticks: 0, leaving: false, openingTab: false, lastLoopingFrame: -1e9, socketUntil: 0, runningTimer: null };

// Work that keeps starting again is the page's own polling, and nobody's effect.
function track(key, remember, isTimer = false) {
  const round = (rounds.get(key) ?? 0) + 1;
  if (remember && (round >= POLLING_ROUNDS || key === activity.runningTimer)) endless.add(key);
  if (round > POLLING_ROUNDS || endless.has(key)) return null;
  const work = { key, isTimer };
  pending.add(work);
  return (finished = true) => {
    if (pending.delete(work)) activity.ticks++;
    if (finished) rounds.set(key, round);
  };
}

function trackCallbacks(start, cancel, keyOf, onLooping) {
  const endings = new Map();
  intercept(window, start, ([callback, ...rest], proceed) => {
    const key = typeof callback === "function" && keyOf(callback, rest[0]);
    const end = key && track(key, true, start === "setTimeout");
    if (!end) {
      if (key) onLooping?.();
      return proceed();
    }
    const id = proceed([function (...args) {
      endings.delete(id);
      end();
      activity.runningTimer = start === "setTimeout" && rest[0] > 20 ? key : null;
      try { return callback.apply(this, args); } finally { activity.runningTimer = null; }
    }, ...rest]);
    endings.set(id, end);
    return id;
  });
  intercept(window, cancel, ([id], proceed) => {
    endings.get(id)?.(false);
    endings.delete(id);
    return proceed();
  });
}

const sourceOf = (callback) => Function.prototype.toString.call(callback).slice(0, 200);
trackCallbacks("setTimeout", "clearTimeout", (callback, delay) => !(delay > SHORT_TIMER_MS) && `${delay} ${sourceOf(callback)}`);
trackCallbacks("requestAnimationFrame", "cancelAnimationFrame", sourceOf, () => (activity.lastLoopingFrame = native.now()));

function trackPromise(key, promise) {
  const end = track(key, false);
  // The page gets a promise that rejects as its own would, so an unhandled rejection stays one.
  return end ? promise.finally(end) : promise;
}

const addressOf = (resource) => String(resource?.url ?? resource).split("?")[0];
intercept(window, "fetch", ([resource], proceed) => trackPromise(addressOf(resource), proceed().then(watchBody)));
for (const reader of ["json", "text", "blob", "arrayBuffer"]) {
  intercept(Response.prototype, reader, (_, proceed, response) => trackPromise(`body ${addressOf(response)}`, proceed()));
}

// The host can't tell a body that is still coming from one that the page has stopped reading, or never began to.
const BODIES_KEPT = 200;
const READER_GONE_MS = 1000;
const bodies = [];
const bodyBehind = new WeakMap();
function watchBody(response) {
  if (!response.body) return response;
  const body = { response, reading: 0, lastRead: Infinity };
  bodyBehind.set(response.body, body);
  if (bodies.push(body) > BODIES_KEPT) bodies.shift();
  return response;
}
intercept(Response.prototype, "clone", (_, proceed) => watchBody(proceed()));
for (const name of ["getReader", "pipeThrough"]) {
  intercept(ReadableStream.prototype, name, (_, proceed, stream) => {
    const next = proceed();
    bodyBehind.set(next, bodyBehind.get(stream));
    return next;
  });
}
intercept(ReadableStreamDefaultReader.prototype, "read", (_, proceed, reader) => {
  const body = bodyBehind.get(reader);
  if (!body) return proceed();
  body.reading++;
  return proceed().finally(() => {
    body.reading--;
    body.lastRead = native.now();
  });
});
function isUnread(url) {
  const own = bodies.filter((body) => body.response.url === url);
  const isRead = (body) => body.response.bodyUsed && (body.reading > 0 || native.now() - body.lastRead < READER_GONE_MS);
  return own.length > 0 && !own.some(isRead);
}
Object.defineProperty(window, Symbol.for("agentqa.isUnread"), { value: isUnread });

const requestAddresses = new WeakMap();
intercept(XMLHttpRequest.prototype, "open", ([, url], proceed, request) => (requestAddresses.set(request, addressOf(url)), proceed()));
intercept(XMLHttpRequest.prototype, "send", (_, proceed, request) => {
  const end = track(requestAddresses.get(request), false);
  if (end) request.addEventListener("loadend", () => end(), { once: true });
  return proceed();
});

// A message sent on a socket is usually answered by a burst of them.
const watchedSockets = new WeakSet();
intercept(WebSocket.prototype, "send", (_, proceed, socket) => {
  activity.socketUntil = native.now() + 4 * SOCKET_QUIET_MS;
  if (!watchedSockets.has(socket)) {
    watchedSockets.add(socket);
    socket.addEventListener("message", () => {
      if (native.now() < activity.socketUntil && !endless.has("socket")) activity.socketUntil = native.now() + SOCKET_QUIET_MS;
      else activity.socketUntil = 0;
    });
  }
  return proceed();
});

// React and others schedule their rendering through message ports.
intercept(MessagePort.prototype, "postMessage", (_, proceed) => (endless.has("churn") || activity.ticks++, proceed()));

intercept(window, "open", (_, proceed) => ((activity.openingTab = true), proceed()));
window.navigation?.addEventListener("navigate", (event) => {
  if (event.hashChange) {
    const end = track("hash", false);
    addEventListener("hashchange", () => end?.(), { once: true });
    pause(100).then(end);
  } else if (!event.destination.sameDocument) activity.leaving = true;
});
for (const type of ["navigatesuccess", "navigateerror"]) window.navigation?.addEventListener(type, () => (activity.leaving = false));
addEventListener("submit", (event) => (activity.leaving ||= !event.defaultPrevented && event.target.getAttribute("method") !== "dialog"));
addEventListener("click", (event) => {
  const link = event.composedPath().find((element) => element.localName === "a");
  activity.openingTab ||= !event.defaultPrevented && link?.target === "_blank";
});

// On going back, the browser puts what was typed into the fields again. It is still not the app's.
addEventListener("pageshow", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  const end = track("restored fields", false);
  pause(0).then(() => {
    for (const field of document.querySelectorAll("input, textarea, select")) {
      const edited = field.options ? [...field.options].some((option) => option.selected && !option.defaultSelected && option.index > 0) : field.value !== field.defaultValue;
      if (edited) typed.set(field, field.value);
    }
    end?.();
  });
});

function forgetEarlierWork() {
  pending.clear();
  rounds.clear();
  activity.leaving = activity.openingTab = false;
  if (!awaitedFrames.size) endless.delete("motion");
}
