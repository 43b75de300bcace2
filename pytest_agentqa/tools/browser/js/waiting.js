// Waits until the page is at rest, or until it changes. Time in which it only waits is skipped.

const MOTION_STEP_MS = 200;
const LONGEST_MOTION_MS = 1600;
const WATCHED_STEP_MS = 100;
const ONLY_PAINT = /^(offset|computedOffset|easing|composite|fill|stroke)$|color$|shadow$/i;

const shortAnimations = () => endingAnimations().filter((animation) => animation.effect.getComputedTiming().endTime <= SHORT_TIMER_MS);
const onlyPaints = (animation) => animation instanceof CSSTransition && animation.effect.getKeyframes().every((frame) => Object.keys(frame).every((name) => ONLY_PAINT.test(name)));

function fadesOrSlides({ effect }) {
  const slides = effect.target && getComputedStyle(effect.target).position === "fixed";
  return slides || effect.getKeyframes().some((frame) => "opacity" in frame || "visibility" in frame);
}

const awaitsOthers = () => document.readyState !== "complete" || native.now() < activity.socketUntil || [...pending].some((work) => !work.isTimer);
const busy = () => awaitsOthers() || pending.size > 0;
const onlyWaits = () => !awaitsOthers() && maySkipTime();

// What lasts no time when it is skipped is all awaited. In real time, only what changes which things show.
function isAnimated() {
  if (!onlyWaits()) return shortAnimations().some(fadesOrSlides);
  shortAnimations().filter(onlyPaints).forEach((animation) => animation.finish());
  return shortAnimations().length > 0;
}

// A timer may be there to let the page be drawn, so a frame comes first. Says whether that frame changed the page.
async function skipAfterFrame(most) {
  const ticks = activity.ticks;
  await nextFrame();
  await pause(0);
  const [changed, settled] = [activity.ticks !== ticks, activity.ticks];
  if (changed) await pause(0);
  if (activity.ticks === settled && onlyWaits() && !activity.leaving) {
    const step = time.onSkip.size ? WATCHED_STEP_MS : awaitedFrames.size ? MOTION_STEP_MS : most();
    if (most() > 0) skipTime(Math.min(step, most()));
  }
  await pause(0);
  return changed;
}

async function quiet(capMs) {
  const deadline = pageNow() + capMs;
  const motionEnds = pageNow() + LONGEST_MOTION_MS;
  let [churned, mayBeMoving] = [0, true];
  const isMovedByScript = () => mayBeMoving && awaitedFrames.size > 0 && !endless.has("motion") && onlyWaits();
  const isAwaited = () => pending.size > 0 || isAnimated() || isMovedByScript();
  for (let calm = 0; calm < 2 && !activity.leaving && !activity.openingTab; ) {
    if (pageNow() > deadline) {
      for (const work of pending) endless.add(work.key);
      if (native.now() < activity.socketUntil) endless.add("socket");
      return pending.clear();
    }
    const ticks = activity.ticks;
    const waiting = busy() || (calm === 1 && isAwaited());
    if (waiting && onlyWaits()) {
      const byScript = isMovedByScript();
      const changed = await skipAfterFrame(() => (isAwaited() ? SHORT_TIMER_MS : 0));
      if (byScript && !changed) mayBeMoving = false;
      if (byScript && pageNow() > motionEnds) endless.add("motion");
      // The page is told in its next frame that an animation has ended.
      if (time.hasEndedAnimation) await nextFrame();
      time.hasEndedAnimation = false;
    } else await pause(waiting ? 4 : 0);
    calm = waiting || busy() || activity.ticks !== ticks ? 0 : calm + 1;
    if (!waiting && !calm && ++churned > 60) return void endless.add("churn");
  }
}

// For how long nothing can happen, as far as the page can tell.
function restsFor() {
  const isOpen = time.hasUnseenWork || awaitsOthers() || awaitedFrames.size > 0 || activity.leaving || document.querySelector("meta[http-equiv=refresh i], video, audio");
  return isOpen ? 0 : Math.min(untilNextEvent(), Number.MAX_SAFE_INTEGER);
}

// `skippable`: how much of the page's time may be skipped to get to its next event.
async function changeOr(ms, skippable) {
  const isNear = () => restsFor() > 0 && restsFor() <= skippable;
  if (changes.dirty) await pause(15);
  else if (onlyWaits() && isNear()) await skipAfterFrame(() => (isNear() ? skippable : 0));
  else await Promise.race([new Promise((done) => (changes.wake = done)), pause(ms)]);
}
