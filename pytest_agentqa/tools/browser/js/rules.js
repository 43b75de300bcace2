// Finds rules in the page's style sheets.

const UNREADABLE_SHEET = {};

// Gives a function from a document or shadow root to what `pick` makes of its rules. Another origin's sheet can't be read.
function styleRules(pick) {
  const known = new WeakMap();

  function pickFrom(rules, outer) {
    return [...rules].flatMap((rule) => {
      const selector = (outer && rule.selectorText?.replaceAll("&", `:is(${outer})`)) || rule.selectorText || outer;
      const inner = rule.styleSheet ? ofSheet(rule.styleSheet) : rule.cssRules?.length ? pickFrom(rule.cssRules, selector) : [];
      const own = rule.style && selector && pick({ selector, style: rule.style });
      return own ? [own, ...inner] : inner;
    });
  }

  function ofSheet(sheet) {
    try {
      const { length } = sheet.cssRules;
      if (known.get(sheet)?.length !== length) known.set(sheet, { length, picked: pickFrom(sheet.cssRules) });
      return known.get(sheet).picked;
    } catch {
      return [UNREADABLE_SHEET];
    }
  }

  return remembering((root) => [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(ofSheet));
}
