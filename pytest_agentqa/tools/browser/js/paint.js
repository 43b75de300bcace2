// What an element paints: how opaque it is, and whether its ink stands out from what lies behind.

const FAINTEST = 0.1;
const LEAST_CONTRAST = 18; // In any one channel, of 255.
const UNREADABLE_BLUR = 4;
const PICTURES = "img, svg, canvas, video, iframe, object, embed";
const COLOUR = /(?:rgba?|(?:ok)?l(?:ab|ch)|color)\([^()]*\)/g;

const knownColours = new Map();

function pixelOf(draw) {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  draw(context);
  const [red, green, blue, alpha] = context.getImageData(0, 0, 1, 1).data;
  return [red, green, blue, alpha / 255];
}

// A canvas reads every notation that CSS has.
function colourOf(text) {
  if (!knownColours.has(text)) knownColours.set(text, pixelOf((context) => ((context.fillStyle = text), context.fillRect(0, 0, 1, 1))));
  return knownColours.get(text);
}

const coloursIn = (text) => (text.match(COLOUR) ?? []).map(colourOf);
const thinned = ([red, green, blue, alpha], opacity) => [red, green, blue, alpha * opacity];

function laidOver(top, under) {
  const alpha = top[3] + under[3] * (1 - top[3]);
  return [...[0, 1, 2].map((channel) => (top[channel] * top[3] + under[channel] * under[3] * (1 - top[3])) / (alpha || 1)), alpha];
}

function ownOpacity(style) {
  const mask = style.maskImage ?? "none";
  if (mask.includes("gradient") && !mask.includes("url(") && coloursIn(mask).every((colour) => !colour[3])) return 0;
  return style.opacity * (/opacity\(([\d.e-]+)\)/.exec(style.filter)?.[1] ?? 1);
}

const opacityOfAll = (elements) => elements.reduce((opacity, element) => opacity * ownOpacity(styleOf(element)), 1);
const opacityOf = remembering((element) => ownOpacity(styleOf(element)) * (lineOf(element).length > 1 ? opacityOf(lineOf(element)[1]) : 1));
const blurOf = (filter) => Number(/blur\(([\d.]+)px/.exec(filter)?.[1] ?? 0);

const drawnParts = remembering((element) => ["::before", "::after"].map((part) => getComputedStyle(element, part)).filter((style) => style.content !== "none" && style.display !== "none"));
const hasBackground = (style) => style.backgroundImage !== "none" || colourOf(style.backgroundColor)[3] > 0;
const paintsBox = (style) => hasBackground(style) || style.boxShadow !== "none" || ["Top", "Right", "Bottom", "Left"].some((side) => parseFloat(style[`border${side}Width`]) > 0);

// The colours that a background may have at one point. Null for a picture, which may have any.
function fillsOf(style) {
  if (style.backgroundClip.includes("text")) return [[0, 0, 0, 0]];
  if (/url\(|paint\(/.test(style.backgroundImage)) return null;
  const colour = colourOf(style.backgroundColor);
  const stops = coloursIn(style.backgroundImage);
  return stops.length ? stops.map((stop) => laidOver(stop, colour)) : [colour];
}

const hasBackgroundForInk = inheriting((style) => style.backgroundClip.includes("text") && hasBackground(style));
const isRecoloured = inheriting((style) => style.mixBlendMode !== "normal" || /invert|brightness|drop-shadow|url/.test(style.filter));
const isBlurred = inheriting((style) => blurOf(style.filter) >= UNREADABLE_BLUR);

const groundsOf = remembering((element) => {
  const fillsBox = (part) => part.position !== "static" && hasBackground(part) && parseFloat(part.height) > 8 && parseFloat(part.width) > 8;
  return drawnParts(element).some(fillsBox) || styleOf(element).boxShadow.includes("inset") ? null : fillsOf(styleOf(element));
});

// The colours in which an element's text is drawn. Null when they can't be told.
const inksOf = remembering((element) => {
  const style = styleOf(element);
  if (element instanceof SVGElement) return /url\(/.test(style.fill) ? null : coloursIn(`${style.fill} ${style.stroke}`);
  if (hasBackgroundForInk(element)) return null;
  const stroke = parseFloat(style.webkitTextStrokeWidth) ? style.webkitTextStrokeColor : "";
  return coloursIn(`${style.webkitTextFillColor} ${stroke} ${style.textShadow}`);
});

// Behind everything. A frame lets the page around it show through.
const canvasColour = remembering(() => {
  const declared = styleOf(document.documentElement).colorScheme;
  const scheme = declared === "normal" ? (document.querySelector("meta[name=color-scheme]")?.content ?? "") : declared;
  if (scheme.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme: dark)").matches)) return [18, 18, 18, 1];
  return [255, 255, 255, window.top === window ? 1 : 0];
});

// Whether any ink differs from the layers behind it, nearest first. Null when the page around this frame decides.
function standsOut(inks, element, layers) {
  if (isRecoloured(element)) return true;
  let grounds = [[0, 0, 0, 0]];
  for (const layer of new Set([...layers, document.body, document.documentElement].filter(Boolean))) {
    const fills = groundsOf(layer);
    const isPicture = layer !== element && (layer.matches(PICTURES) || layer instanceof SVGElement);
    if (!fills || isPicture) return true;
    if (fills.every((fill) => !fill[3])) continue;
    const opacity = isWithin(element, layer) ? 1 : opacityOf(layer);
    grounds = grounds.flatMap((ground) => fills.map((fill) => laidOver(ground, thinned(fill, opacity)))).slice(0, 64);
    if (grounds.every((ground) => ground[3] > 0.99)) break;
  }
  grounds = grounds.map((ground) => laidOver(ground, canvasColour()));
  if (grounds.some((ground) => ground[3] < 0.99)) return grounds.some((ground) => ground[3] > 0) || null;
  return inks.some((ink) => grounds.some((ground) => [0, 1, 2].some((channel) => Math.abs(ink[channel] - ground[channel]) * ink[3] >= LEAST_CONTRAST)));
}

const isBroken = (image) => !image.complete || !image.naturalWidth;

function opacityOfImage(image, [x, y]) {
  if (isBroken(image)) return 0;
  const box = image.getBoundingClientRect();
  try {
    return pixelOf((context) => context.drawImage(image, box.left - x, box.top - y, box.width, box.height))[3];
  } catch {
    return 1; // Another origin's pixels can't be read.
  }
}
