// The review queue. A few cases are fetched ahead and decisions are saved behind, so the next case shows at once.

import { Chooser } from "./choosing.js";
import { notify, post } from "./requests.js";

const AHEAD = 5;
const FEWEST_AHEAD = 3;
const RETRY_DELAYS_MS = [300, 1000, 3000];
const part = (id) => document.getElementById(id);
const { model, queue } = part("review").dataset;
const several = "several" in part("review").dataset;
const session = [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");
const commands = { ArrowRight: skip, ArrowLeft: undo, ...(queue === "spot" && { "+": teach }) };
const chooser = new Chooser({ card: part("card"), input: part("find"), list: part("matches"), several, decide, commands, draw });

const cases = []; // The first is on the page. `sent` marks one for which a decision may have been saved.
const done = []; // Each has its case, its label unless it was skipped, its corrections, and the promise of being saved.
let shown = null;
let classes = [];
let counts = { waiting: 0, held: 0, skipped: 0, complete: true };
let discardable = false;
let unsaved = 0;
let fetching = false;
let fetchAgain = false;
let undoing = false;

const number = (count) => count.toLocaleString("en");
const words = (label) => (Array.isArray(label) ? label.join(", ") || "no label" : label);

function say(status) {
  part("status").textContent = status;
}

async function ask(action, body = {}, options = {}) {
  return (await post(`review/${action}`, { model, queue, session, ...body }, options)).json();
}

/** Send a request that is safe to repeat, and repeat it if no reply comes or the server is away. */
async function askUntilAnswered(action, body) {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await ask(action, body);
    } catch (error) {
      if (error.status < 500) throw error;
      if ("again" in body) body = { ...body, again: true };
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }
  return ask(action, body);
}

function draw() {
  const next = (chooser.hasPicked && cases[1]) || cases[0];
  if (next !== shown) {
    shown = next;
    part("card").innerHTML = shown?.html ?? ""; // The server has escaped it.
    if (!chooser.hasPicked) chooser.reset();
  }
  chooser.ready = Boolean(shown) && !undoing;
  chooser.finder.classes = new Set([...classes, ...done.flatMap((step) => step.label ?? [])]);
  const busy = fetching || undoing;
  part("work").hidden = !shown;
  part("work").inert = undoing;
  part("loading").hidden = Boolean(shown) || !busy;
  part("empty").hidden = Boolean(shown) || busy;
  part("skip").disabled = !chooser.ready;
  part("save")?.toggleAttribute("disabled", !chooser.ready);
  part("undo").disabled = !done.length;
  part("teach")?.toggleAttribute("disabled", !teachable());
  part("discard")?.toggleAttribute("hidden", !discardable);
  drawCounts();
}

function drawCounts() {
  const { waiting, held, skipped, complete } = counts;
  const figures = [`${done.length} done`, `${complete ? "" : "over "}${number(waiting + cases.length)} waiting`];
  if (held) figures.push(`${number(held)} with others`);
  part("progress").textContent = fetching && !shown ? "" : figures.join(", ");
  part("bring-back").hidden = !skipped;
  part("bring-back").textContent = `Bring back ${number(skipped)} skipped`;
  const elsewhere = [held && `Other reviewers have ${number(held)} open.`, skipped && `${number(skipped)} skipped for a day.`];
  notify(part("elsewhere"), elsewhere.filter(Boolean).join(" "));
  part("nothing").textContent = held || skipped ? "No case is free" : "Nothing to review";
  part("why-empty").hidden = Boolean(held || skipped);
}

/** Fetch cases if few are left, and the counts in any case. */
async function refill() {
  if (fetching) {
    fetchAgain = true;
    return draw();
  }
  fetching = true;
  draw();
  try {
    do {
      fetchAgain = false;
      const reply = await ask("next", { count: cases.length > FEWEST_AHEAD ? 0 : AHEAD - cases.length });
      // A case that was held too long may be offered again.
      cases.push(...reply.cases.filter((fresh) => !cases.some((each) => each.id === fresh.id)));
      ({ classes, counts, discardable } = reply);
      draw();
    } while (fetchAgain || counts.preparing);
  } catch (error) {
    if (part("error").hidden) notify(part("error"), error.message);
  }
  fetching = false;
  draw();
}

/** Send a request for a step, after its earlier ones. Resolves to whether the step stands, which `failed` decides. */
async function save(step, action, body, outcome, failed) {
  unsaved += 1;
  notify(part("error"));
  say("Saving…");
  try {
    if ((await step.saved) === false) return false;
    const reply = await askUntilAnswered(action, { id: step.item.id, ...body });
    step.corrections.push(...reply.corrections);
    say(reply.model ? `${outcome}. Live in ${reply.model}.` : `${outcome}.`);
    return true;
  } catch (error) {
    say("");
    return failed(error);
  } finally {
    unsaved -= 1;
  }
}

/** Take the case off the page, and save what was done with it. If that fails, it comes up again as the next. */
function finish(action, label, outcome) {
  if (!chooser.ready) return;
  const step = { item: cases.shift(), label, corrections: [] };
  const body = label === undefined ? {} : { label, again: Boolean(step.item.sent) };
  step.saved = save(step, action, body, outcome, (error) => {
    if (done.includes(step)) done.splice(done.indexOf(step), 1);
    const gone = [404, 409].includes(error.status); // It was erased, or another reviewer has dealt with it.
    if (!gone) cases.splice(1, 0, { ...step.item, sent: true });
    const fate = error.status < 500 ? "was not saved" : "may not have been saved";
    notify(part("error"), `A decision ${fate}${gone ? "" : ", so its case comes up again"}. ${error.message}`);
    draw();
    return false;
  });
  if (label === undefined) step.saved.then(refill); // The count of skipped cases has changed.
  done.push(step);
  if (cases.length > FEWEST_AHEAD) draw();
  else refill();
}

function decide(label) {
  finish("decide", label, `${queue === "spot" ? "Recorded" : "Saved"} as ${words(label)}`);
}

function skip() {
  finish("skip", undefined, "Skipped for a day");
}

/** The spot check that was decided last, if it has not been taught. */
function teachable() {
  const step = done.at(-1);
  return step && step.label !== undefined && !step.taught && !undoing ? step : null;
}

function teach() {
  const step = teachable();
  if (!step) return;
  const body = { label: step.label, again: "taught" in step };
  step.taught = true;
  step.saved = save(step, "teach", body, `Taught as ${words(step.label)}`, (error) => {
    step.taught = false;
    notify(part("error"), `The check is recorded, but teaching it failed. ${error.message}`);
    draw();
    return true;
  });
  draw();
}

/** Until the undone case is back on the page, no other can be decided. */
async function undo() {
  if (undoing || !done.length) return;
  const step = done.pop();
  undoing = true;
  chooser.reset();
  draw();
  try {
    if (await step.saved) {
      say("Undoing…");
      const reply = await askUntilAnswered("undo", { id: step.item.id, corrections: step.corrections });
      classes = reply.classes;
      cases.unshift({ id: step.item.id, html: reply.html });
      say("Undone.");
    }
  } catch (error) {
    if (error.status !== 404) done.push(step);
    say("");
    notify(part("error"), `It was not undone. ${error.message}`);
  }
  undoing = false;
  refill();
}

/** Run something that changes the whole queue, and then look at the queue again. */
async function changeQueue(change) {
  notify(part("error"));
  notify(part("warnings"));
  try {
    say(await change());
  } catch (error) {
    say("");
    notify(part("error"), error.message);
  }
  part("card").focus({ preventScroll: true });
  await refill();
}

async function upload(input) {
  const [file] = input.files;
  say(`Reading ${file.name}…`);
  try {
    const options = { encoding: part("encoding").value, no_header: part("no-header").checked };
    const response = await post(`review/upload?${new URLSearchParams({ model, name: file.name, ...options })}`, file);
    const { rows, warnings } = await response.json();
    notify(part("warnings"), warnings.join("\n"));
    return `Added ${number(rows)} from ${file.name}.`;
  } finally {
    input.value = "";
    input.blur();
  }
}

async function discard() {
  await Promise.all(done.map((step) => step.saved));
  await ask("discard");
  cases.length = done.length = 0;
  return "Discarded.";
}

async function bringBack() {
  await Promise.all(done.map((step) => step.saved));
  await ask("bring-back");
  done.splice(0, done.length, ...done.filter((step) => step.label !== undefined));
  return "The skipped cases are back.";
}

async function listConfirmed() {
  await Promise.all(done.map((step) => step.saved));
  part("confirmed").lastElementChild.innerHTML = (await ask("confirmed")).html; // The server has escaped it.
  return "";
}

async function reopen(id) {
  const { html } = await ask("undo", { id });
  done.splice(0, done.length, ...done.filter((step) => step.item.id !== id));
  cases.unshift({ id, html });
  return listConfirmed();
}

for (const [id, action] of Object.entries({ skip, undo, teach, save: () => chooser.accept() })) {
  part(id)?.addEventListener("click", (event) => {
    if (id !== "save" || event.detail < 2) action();
    part(id).blur(); // So that Enter accepts, and does not press this button again.
  });
}
part("again").addEventListener("click", () => changeQueue(async () => ""));
part("bring-back").addEventListener("click", () => changeQueue(bringBack));
part("file")?.addEventListener("change", (event) => changeQueue(() => upload(event.target)));
part("discard")?.addEventListener("click", () => {
  if (confirm("Discard the cases that you uploaded? What you taught stays.")) changeQueue(discard);
});
part("confirmed")?.addEventListener("toggle", (event) => event.target.open && changeQueue(listConfirmed));
part("confirmed")?.addEventListener("click", ({ target }) => target.dataset.id && changeQueue(() => reopen(target.dataset.id)));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
addEventListener("pagehide", () => ask("leave", {}, { keepalive: true }).catch(() => {}));
addEventListener("pageshow", (event) => event.persisted && location.reload()); // Its cases were freed when it was left.
refill();
