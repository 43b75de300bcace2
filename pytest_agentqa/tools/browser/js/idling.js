// While the host is away, as when a model thinks, endless motion would only use up the CPU. It is slowed until the next call.

const IDLE_AFTER_MS = 3000;
const IDLE_FRAME_MS = 1000;

const idling = { calls: 0, timer: 0, isIdle: false, stopped: new Map(), frames: [] };
const runHeldFrames = () => idling.frames.splice(0).forEach((run) => native.frame(run));

// `run` gets the frame's time.
function inFrameOrLater(run, at) {
  if (!idling.isIdle) run(at);
  else if (idling.frames.push(run) === 1) pause(IDLE_FRAME_MS).then(runHeldFrames);
}

function beginIdling() {
  idling.isIdle = true;
  for (const animation of document.getAnimations().filter(({ effect }) => effect.getComputedTiming().endTime === Infinity)) {
    idling.stopped.set(animation, animation.playbackRate);
    animation.playbackRate = 0;
  }
}

async function whileAwake(work) {
  idling.calls++;
  idling.isIdle = false;
  native.clearTimer(idling.timer);
  idling.stopped.forEach((rate, animation) => (animation.playbackRate = rate));
  idling.stopped.clear();
  runHeldFrames();
  try {
    return await work();
  } finally {
    if (--idling.calls === 0 && !time.isAlwaysReal) idling.timer = native.setTimeout(beginIdling, IDLE_AFTER_MS);
  }
}
