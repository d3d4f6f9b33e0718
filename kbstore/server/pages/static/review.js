// The review queue. A few cases are fetched ahead and decisions are saved behind, so the next case shows at once.

import { Finder } from "./finder.js";
import { notify, post } from "./requests.js";

const AHEAD = 5;
const FEWEST_AHEAD = 3;
const part = (id) => document.getElementById(id);
const { model, queue, most } = part("review").dataset;
const session = [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");
const finder = new Finder(part("find"), part("matches"), decide);

const cases = []; // The first is on the page.
const done = []; // Each has its case, and the promise of the server's reply, which is null if saving failed.
let shown = null;
let waiting = 0;
let unsaved = 0;
let fetching = false;

async function ask(action, body = {}, options = {}) {
  return (await post(`review/${action}`, { model, queue, session, ...body }, options)).json();
}

function draw() {
  if (cases[0] !== shown) {
    shown = cases[0];
    part("card").innerHTML = shown?.html ?? ""; // The server has escaped it.
    finder.clear();
  }
  part("work").hidden = part("skip").disabled = !shown;
  part("loading").hidden = Boolean(shown) || !fetching;
  part("empty").hidden = Boolean(shown) || fetching;
  part("undo").disabled = !done.length;
  part("discard")?.toggleAttribute("hidden", !shown);
  const left = waiting >= most ? `over ${Number(most).toLocaleString("en")}` : waiting + cases.length;
  part("progress").textContent = fetching && !shown ? "" : `${done.length} done, ${left} waiting`;
}

async function refill() {
  if (fetching || cases.length > FEWEST_AHEAD) return draw();
  fetching = true;
  draw();
  try {
    const reply = await ask("next", { count: AHEAD - cases.length });
    // A case that was held too long may be offered again.
    cases.push(...reply.cases.filter((fresh) => !cases.some((each) => each.id === fresh.id)));
    reply.classes.forEach((label) => finder.classes.add(label));
    waiting = reply.waiting;
    fetching = false;
    if (reply.cases.length && waiting) return refill();
  } catch (error) {
    notify(part("error"), error.message);
  }
  fetching = false;
  draw();
}

/** Take the case off the page, and save what was done with it. If that fails, it comes up again as the next. */
function finish(action, body, outcome) {
  if (!shown) return;
  const step = { item: cases.shift() };
  unsaved += 1;
  notify(part("error"));
  part("status").textContent = "Saving…";
  step.saved = ask(action, { id: step.item.id, ...body })
    .then((reply) => {
      part("status").textContent = reply.model ? `${outcome}. Live in ${reply.model}.` : `${outcome}.`;
      return reply;
    })
    .catch((error) => {
      if (done.includes(step)) done.splice(done.indexOf(step), 1);
      const gone = [404, 409].includes(error.status); // It was erased, or another reviewer has it.
      if (!gone) cases.splice(1, 0, step.item);
      part("status").textContent = "";
      notify(part("error"), `A decision was not saved${gone ? "" : ", so its case comes up again"}. ${error.message}`);
      draw();
      return null;
    })
    .finally(() => (unsaved -= 1));
  done.push(step);
  refill();
}

function decide(label) {
  finder.classes.add(label);
  finish("decide", { label }, `Saved as ${label}`);
}

function skip() {
  finish("skip", {}, "Skipped for a day");
}

async function undo() {
  const step = done.pop();
  const reply = await step?.saved;
  if (!reply) return;
  part("status").textContent = "Undoing…";
  try {
    await ask("undo", { id: step.item.id, ...reply.undoing });
    cases.unshift(step.item);
    part("status").textContent = "Undone.";
  } catch (error) {
    done.push(step);
    part("status").textContent = "";
    notify(part("error"), `It was not undone. ${error.message}`);
  }
  draw();
}

/** Run something that changes the whole queue, and then look at the queue again. */
async function changeQueue(change) {
  notify(part("error"));
  try {
    part("status").textContent = await change();
  } catch (error) {
    part("status").textContent = "";
    notify(part("error"), error.message);
  }
  refill();
}

async function upload(input) {
  const [file] = input.files;
  part("status").textContent = `Reading ${file.name}…`;
  try {
    const query = new URLSearchParams({ model, name: file.name, encoding: part("encoding").value });
    const response = await post(`review/upload?${query}`, file);
    const { rows, banned } = await response.json();
    const leftOut = banned ? ` Left out ${banned.toLocaleString("en")} that had been erased.` : "";
    return `Added ${rows.toLocaleString("en")} from ${file.name}.${leftOut}`;
  } finally {
    input.value = "";
    input.blur();
  }
}

async function discard() {
  await ask("discard");
  await ask("leave");
  cases.length = done.length = 0;
  return "Discarded.";
}

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
  const choices = part("card").querySelectorAll("[data-label]");
  const activates = ["Enter", " "].includes(event.key) && event.target.matches("a, button, summary");
  const choice = event.key === "Enter" ? choices[0] : /^[1-9]$/.test(event.key) && choices[event.key - 1];
  const action = choice ? () => choice.click() : { ArrowRight: skip, ArrowLeft: undo }[event.key];
  if (activates) return;
  if (action) {
    event.preventDefault();
    if (!event.repeat) action(); // A key that is held down must not label the whole queue.
  } else if (shown && /^[\p{L}/]$/u.test(event.key)) {
    if (event.key === "/") event.preventDefault();
    part("find").focus();
  }
});
part("card").addEventListener("click", (event) => {
  const choice = event.target.closest("[data-label]");
  if (choice && event.detail < 2) decide(choice.dataset.label); // The second of a double click would hit the next case.
});
for (const [id, action] of Object.entries({ skip, undo })) {
  part(id).addEventListener("click", () => {
    action();
    part("card").focus(); // So that Enter accepts, and does not press this button again.
  });
}
part("again").addEventListener("click", () => changeQueue(async () => ""));
part("file")?.addEventListener("change", (event) => changeQueue(() => upload(event.target)));
part("discard")?.addEventListener("click", () => {
  if (confirm("Discard every uploaded case that still waits?")) changeQueue(discard);
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
addEventListener("pagehide", () => ask("leave", {}, { keepalive: true }));
refill();
