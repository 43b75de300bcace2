// Keeps the JSON that answered a write, since many APIs refuse one in the body of a 200.
// The browser reports no body that the page leaves unread. This runs first, so the other files see the page's own Response.
const LONGEST_ANSWER = 100000;
const answers = [];
const isJson = (type) => /[/+]json\b/.test(type ?? "");
const keepAnswer = (method, url, text) => method !== "GET" && text.length < LONGEST_ANSWER && answers.length < 20 && answers.push({ method, url, text });

intercept(window, "fetch", ([resource, options], proceed) => {
  const method = String(options?.method ?? resource?.method ?? "GET").toUpperCase();
  return method === "GET" ? proceed() : proceed().then((response) => {
    if (response.ok && isJson(response.headers.get("content-type"))) response.clone().text().then((text) => keepAnswer(method, response.url, text), () => {});
    return response;
  });
});
intercept(XMLHttpRequest.prototype, "open", ([method], proceed, request) => {
  request.addEventListener("load", () => {
    const text = request.responseType === "json" ? stringify(request.response) : request.response;
    if (request.status < 300 && typeof text === "string" && isJson(request.getResponseHeader("content-type"))) keepAnswer(String(method).toUpperCase(), request.responseURL, text);
  }, { once: true });
  return proceed();
});

const takeAnswers = () => answers.splice(0);
