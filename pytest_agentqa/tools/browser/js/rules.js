// Finds rules in the page's style sheets.

const UNREADABLE_SHEET = {};

// Gives a function from a document or shadow root to what `pick` makes of its rules. Another origin's sheet can't be read.
function styleRules(pick) {
  const known = new WeakMap();

  // Each page has thousands of rules, so a selector is written out only where `pick` asks for it.
  function pickFrom(rules, outer, picked = []) {
    for (let at = 0, { length } = rules; at < length; at++) {
      const rule = rules[at];
      const selector = () => (outer() && rule.selectorText?.replaceAll("&", `:is(${outer()})`)) || rule.selectorText || outer();
      const own = pick(rule, selector);
      if (own && selector()) picked.push(own);
      if (rule.styleSheet) picked.push(...ofSheet(rule.styleSheet));
      else if (rule.cssRules?.length) pickFrom(rule.cssRules, selector, picked);
    }
    return picked;
  }

  function ofSheet(sheet) {
    try {
      const { length } = sheet.cssRules;
      if (known.get(sheet)?.length !== length) known.set(sheet, { length, picked: pickFrom(sheet.cssRules, () => "") });
      return known.get(sheet).picked;
    } catch {
      return [UNREADABLE_SHEET];
    }
  }

  return remembering((root) => [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(ofSheet));
}
