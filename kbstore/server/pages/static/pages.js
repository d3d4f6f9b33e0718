// Logging out, trying a case, and the forms that change a model.

import { notify, post } from "./requests.js";

document.querySelector("#needs-https")?.toggleAttribute("hidden", window.isSecureContext);

document.querySelector("#logout")?.addEventListener("click", async () => {
  try {
    await post("logout", {});
  } catch (error) {
    if (error.status !== 401) return notify(document.querySelector("#logout-error"), `You are still logged in. ${error.message}`);
  }
  location.assign(`${document.documentElement.dataset.root}login`);
});

const trial = document.querySelector("#try");
if (trial) {
  const [result, notice, outdated] = ["#trial", "#try-error", "#try-outdated"].map((id) => document.querySelector(id));
  const fields = [...trial.querySelectorAll("[data-column]")];
  const typed = () => Object.fromEntries(fields.map((field) => [field.dataset.column, field.value]));
  let answered = null;
  const markOutdated = () => {
    outdated.hidden = answered === null || answered === JSON.stringify(typed());
    result.classList.toggle("outdated", !outdated.hidden);
  };
  trial.addEventListener("input", markOutdated);
  trial.addEventListener("change", () => history.replaceState({ cells: typed() }, ""));
  trial.addEventListener("submit", async (event) => {
    event.preventDefault();
    const cells = typed();
    history.replaceState({ cells, submitted: true }, ""); // Back then brings the case back.
    try {
      const response = await post("try", { model: trial.dataset.model, cells });
      result.innerHTML = await response.text(); // The server has escaped it.
      answered = JSON.stringify(cells);
      notify(notice);
    } catch (error) {
      result.replaceChildren();
      answered = null;
      notify(notice, error.message);
    }
    markOutdated();
  });
  for (const field of history.state?.cells ? fields : []) field.value = history.state.cells[field.dataset.column] ?? "";
  if (history.state?.submitted) trial.requestSubmit();
}
trial?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    trial.requestSubmit();
  }
});

/** The form's `data-body`, with its fields on top. Fields that are named `x[]` make the list `x`. */
function bodyOf(form) {
  const body = JSON.parse(form.dataset.body);
  for (const [name, typed] of new FormData(form)) {
    const value = typed.trim();
    if (name.endsWith("[]")) (body[name.slice(0, -2)] ??= []).push(...(value ? [value] : []));
    else body[name] = value;
  }
  return body;
}

// A form with `data-post` is sent as JSON. Its reply fills the element `data-into`, or else leads to the next page.
// A reply's `data-replaces` selects the parts of the page that it has made out of date.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { post: path, asks, into, then, done } = form.dataset;
  if (!path) return;
  event.preventDefault();
  if (asks && !confirm(asks)) return;
  const [button, notice] = ["button", ".notice"].map((part) => form.querySelector(part));
  button.disabled = true;
  try {
    const response = await post(path, bodyOf(form));
    if (!into) {
      const { warnings = [] } = await response.json();
      sessionStorage.setItem("notices", JSON.stringify({ done, warnings: warnings.join("\n") }));
      return then ? location.assign(then) : location.reload();
    }
    document.getElementById(into).innerHTML = await response.text(); // The server has escaped it.
    const outdated = document.querySelector("[data-replaces]")?.dataset.replaces;
    for (const part of outdated ? document.querySelectorAll(outdated) : []) part.remove();
    notify(notice);
  } catch (error) {
    notify(notice, error.status ? error.message : `${error.message} Reload the page to see whether the change was made.`);
  }
  button.disabled = false;
});

for (const [id, message] of Object.entries(JSON.parse(sessionStorage.getItem("notices") ?? "{}"))) {
  notify(document.getElementById(id), message);
}
sessionStorage.removeItem("notices");

// Once the choices have changed, the effect that is shown for them must not be confirmed.
const choices = document.querySelector("[data-previews]");
choices?.addEventListener("input", (event) => {
  document.querySelector("#effect")?.remove();
  if (event.target.matches("select, [type=checkbox]")) choices.requestSubmit();
});
