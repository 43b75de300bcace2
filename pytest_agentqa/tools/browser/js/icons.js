// What a control's icon is called. Exported tests carry this file too, so it stands alone.

const ICON_CLASS = /^(?:lucide|fa|bi|mdi|ri|ti|ph|pi|bx|la|icon|icons|glyphicon|octicon|anticon|codicon|feather|heroicon|tabler-icon|icon-tabler|ion|el-icon)-(.+)$|^(.+)-icon$/;
const ICON_STYLE = /^(solid|regular|light|thin|brands|duotone|fw|lg|sm|xs|md|\dx|spin|small|large|only|left|right|button|btn|svg|icon|tabler|has|with|is)$/;

function iconNamedBy(element) {
  const classes = Array.from(element.classList, (name) => ICON_CLASS.exec(name)?.slice(1).find(Boolean));
  const file = (element.localName === "use" ? element.href.baseVal : element.localName === "img" && element.getAttribute("src")) || "";
  return element.getAttribute("data-icon") || /^(\w+)Icon$/.exec(element.getAttribute("data-testid"))?.[1].toLowerCase() ||
    classes.find((name) => name && !ICON_STYLE.test(name)) || (!/^(data|blob):/.test(file) && /([a-z][a-z_-]*)(\.\w+)?(\?[^#]*)?$/i.exec(file)?.[1]);
}

const glyphOf = (element) => ["::before", "::after"].map((part) => /^"([^\uE000-\uF8FF]+)"$/.exec(getComputedStyle(element, part).content)?.[1]).find(Boolean);

// The name that its icon set gives it, or a swatch's colour. A drawing with none is told from others by a digest of its lines.
function iconOf(element, wordless) {
  const inner = [...element.querySelectorAll(wordless ? "svg, use, i, span, img" : "svg, use, i")].slice(0, 6);
  const name = [...inner, element].map(iconNamedBy).find(Boolean) || (wordless && (glyphOf(element) || element.style.backgroundColor));
  const lines = !name && wordless && Array.from(element.querySelectorAll("svg [d], svg [points]"), (line) => line.getAttribute("d") ?? line.getAttribute("points")).join();
  return lines ? `#${[...lines].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1679609, 0).toString(36)}` : (name || "").replace(/-(?=\d)/, "").slice(0, 40);
}
