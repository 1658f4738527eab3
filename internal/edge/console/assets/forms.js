
// Forms

function alertOf(text) {
  return Object.assign(document.createElement("div"), { role: "alert", textContent: text });
}

// showProblem puts an error where the server would have: beside its field, or at the top of its form.
function showProblem(form, problem) {
  for (const earlier of all("main .alert[role=alert], main .error, main > .alert[role=status]")) earlier.remove();
  for (const field of all("[aria-invalid]")) field.removeAttribute("aria-invalid");
  const field = form.elements[problem.dataset.field];
  if (field) {
    field.setAttribute("aria-invalid", "true");
    field.closest("label").append(problem);
    field.closest("details")?.setAttribute("open", "");
    return field.focus();
  }
  problem.className = "alert bad";
  problem.tabIndex = -1;
  form.prepend(problem);
  enhance(problem);
  problem.focus();
}

// A page cannot refill a file field, so a form that has one is posted without leaving the page.
// One marked data-reports is not, because its answer is a page to show.
async function postInPlace(form, button) {
  try {
    await checkSignIn();
    const answer = await fetch(form.action, { method: "POST", body: new FormData(form, button), headers: scripted });
    if (answer.ok) {
      form.reset(); // Going back must not offer the same message again.
      return location.assign(answer.headers.get("Location"));
    }
    const ended = answer.status === 401 && alertOf("Your sign-in has ended, so nothing was sent. Sign in again in another tab, and then send this.");
    showProblem(form, ended || parse(await answer.text()).querySelector("main [role=alert]"));
  } catch {
    showProblem(form, alertOf("The server did not answer. It is safe to send this again."));
  }
  form.ariaBusy = null;
}

// Saving one form loads the page afresh, so what was typed into its other forms is carried over.
const carriedKey = "postmeter_typed";
const edited = new Set();
const carriable = (field) => field.name && field.form?.id && !["password", "file", "hidden"].includes(field.type) && field.name !== "selected";
document.addEventListener("input", ({ target }) => carriable(target) && edited.add(target));

function carryOver(posted) {
  const fields = [...edited].filter((field) => field.isConnected && field.form !== posted);
  const typed = fields.map(({ form, name, type, value, checked }) => ({ action: form.action, name, value, checked: type === "checkbox" ? checked : null }));
  sessionStorage.setItem(carriedKey, JSON.stringify(typed));
}

function restoreCarried() {
  for (const { action, name, value, checked } of JSON.parse(sessionStorage.getItem(carriedKey) ?? "[]")) {
    const form = [...document.forms].find((candidate) => candidate.action === action);
    const field = [...form?.elements ?? []].find((candidate) => candidate.name === name && (checked === null || candidate.value === value));
    if (!field) continue;
    if (checked === null) field.value = value;
    else field.checked = checked;
    edited.add(field);
    if (!form.querySelector(".unsaved")) form.prepend(Object.assign(document.createElement("p"), { className: "alert warn unsaved", textContent: "What you typed here is not saved yet." }));
  }
  sessionStorage.removeItem(carriedKey);
}
restoreCarried();

// A form in which mail is written is marked while it holds something that is stored nowhere else.
function markUnsaved() {
  const differs = (field) => field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
  for (const form of all("form:has(textarea[name=text])")) {
    const refused = form.querySelector("[data-refused]") !== null;
    form.toggleAttribute("data-unsaved", refused || all("input, textarea", form).some(differs));
  }
}
for (const type of ["input", "pageshow"]) addEventListener(type, markUnsaved);

addEventListener("beforeunload", (event) => {
  if (document.querySelector("form[data-unsaved]:not([aria-busy])")) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  const selected = all("[name=selected]:checked", form).length;
  const question = (event.submitter?.dataset.confirm ?? form.dataset.confirm)?.replace("the selected messages", `${selected} selected message${selected === 1 ? "" : "s"}`);
  if (form.ariaBusy || question && !confirm(question)) return event.preventDefault();
  form.ariaBusy = "true";
  const sendAt = (form.elements.send_at ?? form.elements.next_action_at)?.value;
  if (sendAt) form.elements.zone_offset.value = new Date(sendAt).getTimezoneOffset();
  if (form.enctype === "multipart/form-data" && !("reports" in form.dataset)) {
    event.preventDefault();
    return postInPlace(form, event.submitter);
  }
  carryOver(form);
  // The person may stop the page loading. The server counts a repeat only once.
  setTimeout(() => { form.ariaBusy = null; }, 5000);
});

addEventListener("pageshow", () => all("form").forEach((form) => { form.ariaBusy = null; }));

// The browser cannot point at a half-typed field that is folded away, and would then refuse the form in silence.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
