// Talking to the server, and what the browser stores between visits.

const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

// `reason` is one of the server's names for a refusal.
class Refused extends Error {
  constructor(reply) {
    super(reply?.error);
    this.reason = reply?.error;
    this.reply = reply;
  }
}

const explain = (error) => say.errors[error.reason] ?? say.errors.other;

// Tries until the server answers. That is safe, since it counts a move once however often it comes.
async function call(path, { token, body } = {}) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  for (let wait = 0.5; ; wait = Math.min(2 * wait, 4)) {
    const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
    const response = await fetch(`api/${path}`, { ...request, signal: AbortSignal.timeout(40_000) }).catch(() => null);
    const reply = await response?.json().catch(() => null);
    const temporary = reply?.error === "unsaved" || (reply?.error === "too_often" && token);
    if ((reply && !temporary) || response?.status === 413) {
      byId("connection").replaceChildren();
      if (response.ok) return reply;
      throw new Refused(reply);
    }
    if (!byId("connection").firstChild) byId("connection").append(element("p", "warning", say.reconnecting));
    // The next try must not wait for news, or the warning would stay although the server is back.
    [path] = path.split("?");
    await pause(wait);
  }
}

// A browser may forbid storage, and then things last only as long as the page.
function storage(kind) {
  const held = {};
  return (name, ...value) => {
    if (value.length) [held[name]] = value;
    try {
      if (value.length) window[kind].setItem(`dwenv.${name}`, JSON.stringify(value[0]));
      return JSON.parse(window[kind].getItem(`dwenv.${name}`));
    } catch {
      return held[name];
    }
  };
}
const [stored, storedInTab] = ["localStorage", "sessionStorage"].map(storage);

const randomName = () => [...crypto.getRandomValues(new Uint32Array(5))].map((part) => part.toString(36)).join("-");
const player = () => stored("player") ?? stored("player", randomName());

// `draw` gives the screen's parts. It is called again if the language changes.
let drawScreen = () => [];

function show(draw = drawScreen) {
  drawScreen = draw;
  byId("screen").replaceChildren(...[draw()].flat().filter(Boolean));
}

function showError(error) {
  if (!(error instanceof Refused)) throw error;
  show(() => element("p", { class: "warning", role: "alert" }, explain(error)));
}

// A form that is sent once at a time, and tells of a refusal under its fields.
function form(classes, fields, label, send) {
  const problem = element("p", { class: "problem", role: "alert" });
  const button = element("button", "primary", label);
  async function onsubmit(event) {
    event.preventDefault();
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = true;
    try {
      problem.textContent = (await send()) ?? "";
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      problem.textContent = explain(error);
    } finally {
      button.ariaDisabled = false;
    }
  }
  return element("form", { class: classes, onsubmit, autocomplete: "off" }, fields, problem, button);
}
