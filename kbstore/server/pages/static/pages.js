// Logging out, trying a case, and the confirmations of the history page.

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
trial?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [result, notice] = ["#trial", "#try-error"].map((id) => document.querySelector(id));
  const fields = [...trial.querySelectorAll("[data-column]")];
  const cells = Object.fromEntries(fields.map((field) => [field.dataset.column, field.value]));
  try {
    const response = await post("try", { model: trial.dataset.model, cells });
    result.innerHTML = await response.text(); // The server has escaped it.
    notify(notice);
  } catch (error) {
    result.replaceChildren();
    notify(notice, error.message);
  }
});
trial?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    trial.requestSubmit();
  }
});

const CONFIRMED = {
  release: ({ dataset, elements }) =>
    post("v1/tag", { model: `${dataset.name}@${dataset.version}`, tag: elements.tag.value.trim() }),
  rollback: ({ dataset, elements }) =>
    post("v1/rollback", {
      model: elements.model.value,
      to: Number(dataset.version),
      keep_corrections: elements.keep_corrections.checked,
    }),
};

for (const dialog of document.querySelectorAll("dialog")) {
  const [form, notice, confirm] = ["form", ".notice", ".primary"].map((part) => dialog.querySelector(part));
  for (const button of document.querySelectorAll(`[data-opens=${dialog.id}]`)) {
    button.addEventListener("click", () => {
      form.dataset.version = dialog.querySelector("[data-shows-version]").textContent = button.dataset.version;
      notify(notice);
      dialog.showModal();
    });
  }
  dialog.querySelector("[data-closes]").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await CONFIRMED[dialog.id](form);
      location.reload();
    } catch (error) {
      notify(notice, error.message);
      confirm.disabled = false;
    }
  });
}
