// Shifts a document's time. Its timers stay the browser's own, so their errors and our wait for them are as ever.
// performance.now() is left alone, since animations compare it with the time of each frame.
// Playwright's clock swallows those errors, and stops every timer after a reload once it has jumped 25 days.
(ahead) => {
  const KEY = Symbol.for("agentqa.clock");
  if (window[KEY]) return window[KEY](ahead);
  const real = { Date, elapsed: performance.now.bind(performance), setTimeout, setInterval, clearTimeout };
  let jumped = 0;
  const now = () => real.Date.now() + ahead;
  const elapsed = () => real.elapsed() + jumped;

  window.Date = new Proxy(real.Date, {
    construct: (date, args, target) => Reflect.construct(date, args.length ? args : [now()], target),
    apply: (date) => new date(now()).toString(),
    get: (date, key, self) => (key === "now" && self === window.Date ? now : Reflect.get(date, key, self)),
  });
  real.Date.prototype.constructor = window.Date;

  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const formatOf = Object.getOwnPropertyDescriptor(formats, "format").get;
  Object.defineProperty(formats, "format", { get() { return (date = now()) => formatOf.call(this)(date); } });
  formats.formatToParts = function (date = now()) { return formatToParts.call(this, date); };
  if (window.Temporal) {
    const instant = () => Temporal.Instant.fromEpochMilliseconds(now());
    const zoned = (zone = Temporal.Now.timeZoneId()) => instant().toZonedDateTimeISO(zone);
    Object.assign(Temporal.Now, { instant, zonedDateTimeISO: zoned });
    for (const kind of ["DateTime", "Date", "Time"]) Temporal.Now[`plain${kind}ISO`] = (zone) => zoned(zone)[`toPlain${kind}`]();
  }

  // By the id that the page knows. `running` is the id of the browser's timer that stands for it now.
  const timers = new Map();
  const native = (name, ...args) => real[name].apply(window, args);
  for (const name of ["setTimeout", "setInterval"]) {
    window[name] = (callback, delay, ...args) => {
      const id = native(name, callback, delay, ...args);
      if (typeof callback !== "function" || !(delay > 0)) return id;
      const timer = { running: id, due: elapsed() + Number(delay), every: name === "setInterval" && Number(delay), run: () => callback(...args) };
      timers.set(id, timer);
      return id;
    };
  }
  window.clearTimeout = window.clearInterval = (id) => {
    native("clearTimeout", timers.get(id)?.running ?? id);
    timers.delete(id);
  };

  function restart(id, timer, delay) {
    native("clearTimeout", timer.running);
    timer.due = elapsed() + delay;
    timer.running = native("setTimeout", () => {
      if (timer.every) timer.running = native("setInterval", timer.run, timer.every);
      else timers.delete(id);
      timer.run();
    }, delay);
  }

  window[KEY] = (further) => {
    const before = elapsed();
    const jump = further - ahead;
    ahead = further;
    jumped += jump;
    for (const [id, timer] of [...timers].sort(([, one], [, other]) => one.due - other.due)) {
      if (timer.every && timer.due < before) timer.due += Math.ceil((before - timer.due) / timer.every) * timer.every;
      if (timer.due < before) timers.delete(id);
      else restart(id, timer, Math.max(timer.due - elapsed(), 0));
    }
  };
}
