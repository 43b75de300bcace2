// What a settled page offers its visitor, and what went wrong on it. One call, and no event crosses to the host.
(() => {
  if (window !== top) return;
  const later = setTimeout.bind(window);
  const pause = (ms) => new Promise((done) => later(done, ms));
  // Nobody looks at these pages, and what is transparent is laid out but not painted.
  const unpainted = new CSSStyleSheet();
  unpainted.replaceSync(":root { opacity: 0 !important }");
  document.adoptedStyleSheets = [unpainted];

  const faults = [];
  const fetched = [];
  let leavingFor = "";
  let wrote = false;

  const uncaught = (error) => {
    // Our guard drops the page's writes, and the error that follows is not the app's.
    if (!(wrote && /Failed to fetch|Network Error/.test(error?.message))) faults.push(`uncaught ${String(error).split("\n")[0]}`);
  };
  addEventListener("error", (event) => event instanceof ErrorEvent && uncaught(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => uncaught(event.reason));
  window.navigation?.addEventListener("navigate", ({ destination }) => (leavingFor = destination.sameDocument ? "" : destination.url));
  const isWrite = (method) => !/^(GET|HEAD)$/i.test(method ?? "GET");
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply: (original, self, args) => ((wrote ||= isWrite(args[0])), Reflect.apply(original, self, args)),
  });
  window.fetch = new Proxy(fetch, {
    apply(original, self, args) {
      wrote ||= isWrite(args[1]?.method ?? args[0]?.method);
      // An answer whose body is never read is not among the page's resources.
      return Reflect.apply(original, self, args).then((answer) => (fetched.push({ name: answer.url, responseStatus: answer.status }), answer));
    },
  });

  function* everything(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      const inner = element.shadowRoot ?? (element.localName === "iframe" && element.contentDocument);
      if (inner) yield* everything(inner);
    }
  }

  const wordsOf = (element) => (element.ariaLabel ?? element.textContent).replace(/\s+/g, " ").trim().slice(0, 80);
  const WRITES = "[data-method], [data-turbo-method], [hx-post], [hx-put], [hx-patch], [hx-delete], [data-confirm]";

  function isEmpty(elements) {
    const main = document.querySelector("main, [role=main]") ?? document.body ?? document.documentElement;
    if ((main.innerText ?? main.textContent).trim()) return false;
    const drawn = (element) => element.shadowRoot || element.matches("img, svg, canvas, video, iframe, embed, object, input, textarea, select, button");
    return !elements.some((element) => main.contains(element) && drawn(element) && element.checkVisibility());
  }

  async function survey(settle) {
    await window[Symbol.for("agentqa")].quiet(settle);
    // If it does leave, this call dies with the page. If it is still here, a guard stopped it.
    if (leavingFor) await pause(settle);
    let elements = [...everything(document)];
    const status = performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0;
    // A page that is slow to draw is not an empty one.
    for (let waited = 0; waited < settle && status < 400 && isEmpty(elements); waited += 100) {
      await pause(100);
      elements = [...everything(document)];
    }
    const matching = (selector) => elements.filter((element) => element.matches(selector));
    const shown = (selector) => matching(selector).filter((element) => element.checkVisibility());
    // Links in closed menus count: a user can open those.
    const links = matching("a[href], area[href]").filter((link) => typeof link.href === "string" && !link.matches(WRITES));
    const password = shown("input[type=password]");
    const broke = [...fetched, ...performance.getEntriesByType("resource")].filter((entry) => entry.responseStatus >= 500);
    return {
      url: leavingFor || location.href,
      status,
      text: document.body?.innerText.slice(0, 20000) ?? "",
      links: links.map((link) => `${link.href.replaceAll(" ", "%20")} ${wordsOf(link)}`).join("\n"),
      controls: matching("a[href], button").map(wordsOf).join("\n"),
      wants_password: password.length === 1,
      heading: [document.title, ...shown("h1").map(wordsOf)].join("\n"),
      empty: !leavingFor && isEmpty(elements),
      held_back: wrote,
      faults,
      failed: broke.map((entry) => `${entry.responseStatus} from ${entry.name.split("?")[0]}`),
    };
  }

  Object.defineProperty(window, Symbol.for("agentqa.survey"), { value: survey });
})();
