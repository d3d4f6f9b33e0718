// From keys and clicks to a decision on the case that is shown. No keystroke may decide what was not meant.

import { Finder } from "./finder.js";

const DIGIT_PAUSE_MS = 700; // A digit that more typing follows within this time begins a class's name.
const WORD_PAUSE_MS = 700; // Typing that began while no case was shown is ignored until it pauses for this long.

export class Chooser {
  /** Whether a case is shown, and can be decided. */
  ready = false;
  #digit = null; // The digit that was just pressed: its key, its button and its timer.
  #ignoreUntil = 0;

  /**
   * `decide` gets a class, or with `several` labels a row, a list. `commands` has a function for each other key.
   * `draw` is called when `hasPicked` changes.
   */
  constructor({ card, input, list, several, decide, commands, draw }) {
    Object.assign(this, { card, input, several, decide, commands, draw });
    this.finder = new Finder(input, list, (label) => this.#choose(label));
    document.addEventListener("keydown", (event) => this.#press(event));
    document.addEventListener("click", () => this.#confirmPick(), { capture: true });
    addEventListener("beforeunload", () => this.#confirmPick());
    card.addEventListener("click", (event) => {
      const choice = event.target.closest("[data-label]");
      // The second click of a double click would hit the next case.
      if (choice && (several || event.detail < 2)) this.#choose(choice.dataset.label);
    });
  }

  /** Whether a digit has just picked a class. The next case shows at once, but more typing can still take the pick back. */
  get hasPicked() {
    return Boolean(this.#digit?.decides);
  }

  /** Forget whatever was typed for the case before. */
  reset() {
    this.#dropDigit();
    this.finder.clear();
  }

  /** Decide for the picked or the first class, or for the ticked labels. */
  accept() {
    if (this.several) return this.decide(this.#buttons("[aria-pressed=true]").map((each) => each.dataset.label));
    const { label } = (this.#digit?.button ?? this.#buttons()[0]).dataset;
    clearTimeout(this.#digit?.timer);
    this.#digit = null;
    this.decide(label);
  }

  #confirmPick() {
    if (this.hasPicked) this.accept();
  }

  #buttons(selector = "") {
    return [...this.card.querySelectorAll(`[data-label]${selector}`)];
  }

  #choose(label) {
    if (!this.several) return this.decide(label);
    const button = this.#buttons().find((each) => each.dataset.label === label) ?? this.#addButton(label);
    const wasTyped = document.activeElement === this.input; // Typing a label means that it applies.
    button.ariaPressed = String(wasTyped || button.ariaPressed !== "true");
    this.finder.clear();
    this.card.focus({ preventScroll: true }); // So that Enter saves, and does not press a button again.
  }

  #addButton(label) {
    const [item, button, name] = ["li", "button", "bdi"].map((tag) => document.createElement(tag));
    button.dataset.label = name.textContent = label;
    button.append(name);
    item.append(button);
    this.card.querySelector(".choices").append(item);
    return button;
  }

  #press(event) {
    const { key, target } = event;
    if (target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
    if (["Enter", " "].includes(key) && target.matches("a, button, summary")) return;
    const isCharacter = [...key].length === 1;
    if (event.repeat) return; // A key that is held down must not label the whole queue.
    if (key in this.commands && !(isCharacter && this.#digit)) {
      event.preventDefault();
      this.#confirmPick(); // The digit came first.
      this.#dropDigit();
      this.commands[key]();
    } else if (!this.ready || event.timeStamp < this.#ignoreUntil) {
      if (isCharacter) this.#ignoreUntil = event.timeStamp + WORD_PAUSE_MS;
      if (key === "Enter") this.#ignoreUntil = 0;
    } else if (key === "Enter") {
      event.preventDefault();
      this.accept();
    } else if (["Escape", "Backspace"].includes(key)) {
      this.#dropDigit();
    } else if (/^\d$/.test(key) && (this.several || !this.#digit)) {
      this.#pressDigit(key);
    } else if (isCharacter && (this.#digit || key !== " ")) {
      if (key === "/" && !this.#digit) event.preventDefault();
      this.#startTyping();
    }
  }

  /** A digit ticks its choice, or picks it. If a class begins with it, only Enter picks. */
  #pressDigit(key) {
    const button = this.#buttons()[key - 1];
    if (!button || this.finder.classes.has(key)) return this.#startTyping();
    const typed = (this.#digit?.typed ?? "") + key;
    const ticked = [...(this.#digit?.ticked ?? [])];
    const beginsAClass = [...this.finder.classes].some((label) => label.startsWith(typed));
    this.#dropDigit();
    this.#digit = { typed, button, ticked, decides: !this.several && !beginsAClass };
    if (this.several) {
      this.#choose(button.dataset.label);
      ticked.push(button);
    } else {
      button.classList.add("picked");
    }
    if (!beginsAClass) this.#digit.timer = setTimeout(() => (this.several ? this.#dropDigit() : this.accept()), DIGIT_PAUSE_MS);
    if (this.hasPicked) this.draw();
  }

  /** Send the key that is being pressed to the finder, after the digits that turn out to have begun the name. */
  #startTyping() {
    this.#digit?.ticked.forEach((button) => this.#choose(button.dataset.label));
    const typed = this.#digit?.typed ?? "";
    this.#dropDigit();
    this.input.value = typed;
    this.input.focus();
  }

  #dropDigit() {
    const { hasPicked } = this;
    clearTimeout(this.#digit?.timer);
    this.#digit?.button.classList.remove("picked");
    this.#digit = null;
    if (hasPicked) this.draw();
  }
}
