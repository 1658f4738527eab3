// Conveniences only: every page works without this script.
"use strict";

const refreshMilliseconds = 10_000;
const scripted = { "X-Requested-With": "fetch" };
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// enhance finishes what the server has rendered.
function enhance(root) {
  for (const time of all("time[datetime]", root)) {
    const at = new Date(time.dateTime);
    const year = at.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = at.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
  }
  for (const button of all("[data-copy], [data-theme-switch]", root)) button.hidden = false;
  for (const note of all("[data-zone]", root)) note.textContent = "your local time";
}

// Live parts of the page

const rendered = new Map(all("[data-live]").map((part) => [part.id, part.innerHTML]));
const refused = document.querySelector("[role=alert]") !== null;
let refreshing = false;
let refreshAgain = false;

function replaceChanged(page) {
  for (const fresh of all("[data-live]", page)) {
    const part = document.getElementById(fresh.id);
    if (!part || rendered.get(fresh.id) === fresh.innerHTML) continue;
    rendered.set(fresh.id, fresh.innerHTML);
    const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
    part.replaceChildren(...fresh.childNodes);
    enhance(part);
    all("a", part).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  if (document.hidden || refused) return;
  refreshAgain = refreshing;
  if (refreshing) return;
  refreshing = true;
  try {
    const answer = await fetch(location.href, { headers: scripted });
    if (answer.ok) replaceChanged(parse(await answer.text()));
  } catch {
    // The server is away; the next refresh tries again.
  }
  refreshing = false;
  if (refreshAgain) refresh();
}

// A hidden tab gives its connection up, since a browser has only six for each server.
let changes;
function listen() {
  changes?.close();
  const source = document.querySelector("[data-changes]");
  if (!source || document.hidden) return;
  changes = new EventSource(source.dataset.changes);
  changes.onmessage = refresh;
}

if (document.querySelector("main [data-live]")) {
  setInterval(refresh, refreshMilliseconds);
  document.addEventListener("visibilitychange", () => { listen(); refresh(); });
  addEventListener("pagehide", () => changes?.close());
  addEventListener("pageshow", listen);
  // A message that has just been accepted has usually left a moment later.
  if (document.querySelector("[role=status]")) setTimeout(refresh, 1000);
}

// Forms

function showProblem(form, problem) {
  if (!problem) {
    problem = document.createElement("div");
    problem.role = "alert";
    problem.textContent = "The server did not answer. It is safe to send this again.";
  }
  problem.className = "alert bad";
  problem.tabIndex = -1;
  for (const earlier of all(".alert[role]")) earlier.remove();
  form.prepend(problem);
  enhance(problem);
  problem.focus();
}

// A page cannot refill a file field, so a form that has one is posted without leaving the page.
async function postInPlace(form, button) {
  const sendAt = form.elements.send_at.value;
  if (sendAt) form.elements.zone_offset.value = new Date(sendAt).getTimezoneOffset();
  button.disabled = true;
  try {
    const answer = await fetch(form.action, { method: "POST", body: new FormData(form), headers: scripted });
    if (answer.ok) return location.assign(answer.headers.get("Location"));
    showProblem(form, parse(await answer.text()).querySelector("[role=alert]"));
  } catch {
    showProblem(form);
  }
  button.disabled = false;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (form.enctype !== "multipart/form-data") return;
  event.preventDefault();
  postInPlace(form, form.querySelector("button"));
});

addEventListener("pageshow", () => all("button:disabled").forEach((button) => { button.disabled = false; }));

// Reloading a page that shows a new secret must not make another.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);

// Buttons

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // Over plain HTTP there is no clipboard object.
  if (navigator.clipboard) await navigator.clipboard.writeText(code.textContent);
  else document.execCommand("copy");
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  // In a cookie, so that the server renders the next page in it and nothing flashes.
  document.cookie = `postmeter_theme=${theme}; path=/; samesite=lax; max-age=${theme === system ? 0 : 31536000}`;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
  if (target.closest("[data-theme-switch]")) switchTheme();
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
});

// Keys

function moveInList(step) {
  const rows = all(".rows a");
  rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") for (const menu of all(".menu[open]")) menu.open = false;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) return target.form?.requestSubmit();
  // Enter in an address or a subject must not send the message.
  if (key === "Enter" && target.form?.elements.text && target.matches("input:not([type=file])")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select")) return;
  if (key === "j" || key === "k") return moveInList(key === "j" ? 1 : -1);
  const bound = all("[data-key]").find((element) => element.dataset.key === key);
  if (!bound) return;
  event.preventDefault();
  if (bound.matches("a")) bound.click();
  else bound.focus();
});

// HTML mail

const tallestFramePixels = 20_000;
for (const frame of all("iframe")) {
  const fit = () => {
    const body = frame.contentDocument?.body;
    if (body?.hasChildNodes()) frame.style.height = `${Math.min(body.scrollHeight + 20, tallestFramePixels)}px`;
  };
  frame.addEventListener("load", fit);
  addEventListener("resize", fit);
  fit();
}

enhance(document);
const current = document.querySelector("#sections [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
