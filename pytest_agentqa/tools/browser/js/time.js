// The page's time. While the page only waits for it to pass, it is moved on: timers, animations and performance.now() together.
// Date stays true, since what the page stores and sends must agree with other documents and with the server.

// Old pages define globals of these names for themselves.
const { Map, Set, Node, Promise, JSON } = window;
const native = {
  setTimeout: setTimeout.bind(window), setInterval: setInterval.bind(window), clearTimer: clearTimeout.bind(window),
  frame: requestAnimationFrame.bind(window), now: performance.now.bind(performance),
};
const pause = (ms) => new Promise((done) => native.setTimeout(done, ms));
const nextFrame = () => Promise.race([new Promise(native.frame), pause(100)]);

function intercept(owner, name, replacement) {
  owner[name] = new Proxy(owner[name], { apply: (original, self, args) => replacement(args, (given = args) => Reflect.apply(original, self, given), self) });
}

const SHORTEST_SKIP_MS = 20;

const time = {
  skipped: 0,
  isAlwaysReal: window.top !== window,
  isRealThisStep: false,
  hasUnseenWork: false,
  hasMetServer: true,
  owedToServer: 0,
  hasEndedAnimation: false,
  runningTimer: null,
  loading: new Set(),
  onSkip: new Set(),
};
const pageNow = () => native.now() + time.skipped;

// By the id that the page knows. `running` is the id of the browser's timer that stands for it now.
const timers = new Map();
for (const name of ["setTimeout", "setInterval"]) {
  intercept(window, name, ([callback, given, ...args], proceed) => {
    if (typeof callback !== "function") return (noteUnseenWork(), proceed());
    const delay = Math.max(given | 0, 0);
    const timer = { delay, repeats: name === "setInterval", due: pageNow() + delay, reallyDue: native.now() + delay };
    // A debounce that has looked at Date waits again for what is really left.
    const isShorter = delay > SHORTEST_SKIP_MS && delay < time.runningTimer?.delay;
    if (isShorter && Math.abs(timer.reallyDue - time.runningTimer.reallyDue) < SHORTEST_SKIP_MS) time.isRealThisStep = true;
    timer.run = () => {
      if (timer.repeats) timer.due = pageNow() + delay;
      else timers.delete(id);
      time.runningTimer = timer;
      try { callback.apply(window, args); } finally { time.runningTimer = null; }
    };
    const id = (timer.running = proceed([timer.run, delay]));
    timers.set(id, timer);
    return id;
  });
}
for (const name of ["clearTimeout", "clearInterval"]) {
  intercept(window, name, ([id], proceed) => {
    proceed([timers.get(Number(id))?.running ?? id]);
    timers.delete(Number(id));
  });
}

function restart(timer) {
  native.clearTimer(timer.running);
  timer.running = native.setTimeout(() => {
    if (timer.repeats) timer.running = native.setInterval(timer.run, timer.delay);
    timer.run();
  }, Math.ceil(timer.due - pageNow()));
}

const awaitedFrames = new Set();
intercept(window, "requestAnimationFrame", ([callback], proceed) => {
  if (typeof callback !== "function") return proceed();
  const run = (at) => awaitedFrames.delete(id) && callback(at + time.skipped);
  const id = proceed([(at) => inFrameOrLater(run, at)]);
  awaitedFrames.add(id);
  return id;
});
intercept(window, "cancelAnimationFrame", ([id], proceed) => (awaitedFrames.delete(id), proceed()));

// Libraries compare all of these with each other.
intercept(Performance.prototype, "now", (_, proceed) => proceed() + time.skipped);
for (const [owner, name] of [[Event.prototype, "timeStamp"], [AnimationTimeline.prototype, "currentTime"], [Animation.prototype, "startTime"]]) {
  const { get, set } = Object.getOwnPropertyDescriptor(owner, name);
  const moved = (value, by) => (typeof value === "number" ? value + by : value);
  Object.defineProperty(owner, name, {
    get() { return moved(get.call(this), time.skipped); },
    set: set && function (value) { set.call(this, moved(value, -time.skipped)); },
  });
}

// Its end can't be seen from here, and a timer may be there to give it time.
function noteUnseenWork() {
  time.isRealThisStep = time.hasUnseenWork = true;
}
for (const [owner, names] of [
  [Worker.prototype, ["postMessage"]],
  [IDBFactory.prototype, ["open"]],
  [IDBDatabase.prototype, ["transaction"]],
  [FileReader.prototype, ["readAsArrayBuffer", "readAsDataURL", "readAsText"]],
  [HTMLMediaElement.prototype, ["load", "play"]],
  [Geolocation.prototype, ["getCurrentPosition", "watchPosition"]],
  [window.SubtleCrypto?.prototype, ["deriveBits", "deriveKey", "generateKey"]],
  [window.RTCPeerConnection?.prototype, ["setLocalDescription"]],
  [window.Scheduler?.prototype, ["postTask"]],
  [window.SpeechSynthesis?.prototype, ["speak"]],
  [window.WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
]) {
  for (const name of owner ? names : []) intercept(owner, name, (_, proceed) => (noteUnseenWork(), proceed()));
}

// A timer may be there to let a script or a style sheet load.
function noteLoading(element) {
  time.loading.add(element);
  for (const type of ["load", "error"]) element.addEventListener(type, () => time.loading.delete(element), { once: true });
}

// After one request, a timer may be there to give the server time. So the next request leaves no sooner than it would have.
// It blocks, since a navigation can't be put off in any other way.
function meetServer() {
  const due = native.now() + time.owedToServer;
  time.isRealThisStep ||= time.owedToServer > 0;
  while (native.now() < due);
  Object.assign(time, { hasMetServer: true, owedToServer: 0 });
}
for (const [owner, name] of [[window, "fetch"], [XMLHttpRequest.prototype, "send"], [WebSocket.prototype, "send"], [Navigator.prototype, "sendBeacon"]]) {
  intercept(owner, name, (_, proceed) => (meetServer(), proceed()));
}
window.navigation?.addEventListener("navigate", (event) => event.destination.sameDocument || meetServer());

const beginStepInTime = () => Object.assign(time, { loading: new Set(), isRealThisStep: false, hasMetServer: false, owedToServer: 0 });

function timeLeftOf(animation) {
  const [end, rate] = [animation.effect.getComputedTiming().endTime, animation.playbackRate];
  return (rate > 0 ? end - animation.currentTime : animation.currentTime) / Math.abs(rate);
}
const endingAnimations = () => document.getAnimations().filter((animation) => animation.playState === "running" && animation.timeline === document.timeline && Number.isFinite(timeLeftOf(animation)));

function untilNextEvent() {
  const waits = [...Array.from(timers.values(), (timer) => timer.due - pageNow()), ...endingAnimations().map(timeLeftOf)];
  return waits.reduce((least, wait) => Math.min(least, wait), Infinity);
}

const isLoadingImage = (image) => !image.complete && image.loading !== "lazy";
const maySkipTime = () => !(time.isAlwaysReal || time.isRealThisStep || time.loading.size || window.length || Array.prototype.some.call(document.images, isLoadingImage));

// Never past the next timer or the end of an animation, so all happens in its own order.
function skipTime(most) {
  const ms = Math.min(untilNextEvent(), most);
  if (ms < SHORTEST_SKIP_MS) return;
  time.skipped += ms;
  if (time.hasMetServer) time.owedToServer += ms;
  for (const animation of endingAnimations()) {
    const ends = timeLeftOf(animation) <= ms + 1;
    if (ends) animation.finish();
    else animation.currentTime += ms * animation.playbackRate;
    time.hasEndedAnimation ||= ends;
  }
  [...timers.values()].sort((one, other) => one.due - other.due).forEach(restart);
  time.onSkip.forEach((tell) => tell());
  time.onSkip.clear();
}
