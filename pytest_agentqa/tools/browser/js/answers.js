// Keeps the JSON that answered a write, since many APIs refuse one in the body of a 200.
// The browser reports no body that the page leaves unread. This runs before activity.js, which so sees the page's own Response.
const LONGEST_ANSWER = 100000;
const answers = [];
const isJson = (type) => /[/+]json\b/.test(type ?? "");
const keepAnswer = (method, url, text) => method !== "GET" && text.length < LONGEST_ANSWER && answers.length < 20 && answers.push({ method, url, text });

// A write from a timer may be an autosave, which only happens to follow the action.
const SHORTEST_DELAY_MS = 100;
const timerWrites = [];
let runningTimers = 0;
// The promises that a timer settles count as the timer. They all run before the page's next task can.
async function whileItsPromisesRun() {
  runningTimers++;
  for (let turn = 0; turn < 30; turn++) await null;
  runningTimers--;
}
for (const name of ["setTimeout", "setInterval"]) {
  intercept(window, name, ([callback, delay, ...rest], proceed) => {
    if (typeof callback !== "function" || !(delay >= SHORTEST_DELAY_MS)) return proceed();
    return proceed([function (...args) {
      whileItsPromisesRun();
      return callback.apply(this, args);
    }, delay, ...rest]);
  });
}
const noteIfByTimer = (method, url) => runningTimers > 0 && method !== "GET" && timerWrites.length < 20 && timerWrites.push(`${method} ${URL.parse(url, document.baseURI)?.pathname}`);

intercept(window, "fetch", ([resource, options], proceed) => {
  const method = String(options?.method ?? resource?.method ?? "GET").toUpperCase();
  noteIfByTimer(method, resource?.url ?? resource);
  return method === "GET" ? proceed() : proceed().then((response) => {
    if (response.ok && isJson(response.headers.get("content-type"))) response.clone().text().then((text) => keepAnswer(method, response.url, text), () => {});
    return response;
  });
});
intercept(XMLHttpRequest.prototype, "open", ([method, url], proceed, request) => {
  noteIfByTimer(String(method).toUpperCase(), url);
  request.addEventListener("load", () => {
    const text = request.responseType === "json" ? stringify(request.response) : request.response;
    if (request.status < 300 && typeof text === "string" && isJson(request.getResponseHeader("content-type"))) keepAnswer(String(method).toUpperCase(), request.responseURL, text);
  }, { once: true });
  return proceed();
});

const takeAnswers = () => answers.splice(0);
