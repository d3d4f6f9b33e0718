// The combobox in which typing finds a class, or makes one.

const MOST_MATCHES = 7;
const loosely = (text) => text.toLowerCase().replace(/[\s_-]+/g, " ").trim();

export class Finder {
  classes = new Set();
  #matches = [];
  #active = 0;

  /** `choose` is called with the label that the reviewer picks. */
  constructor(input, list, choose) {
    Object.assign(this, { input, list, choose });
    input.addEventListener("input", () => this.#search());
    input.addEventListener("keydown", (event) => this.#press(event));
    input.addEventListener("blur", () => this.#show([]));
    input.addEventListener("focus", () => this.#search());
    list.addEventListener("mousedown", (event) => event.preventDefault()); // Losing focus would close the list.
  }

  clear() {
    this.input.value = "";
    this.input.blur();
  }

  /** Classes that hold every typed word: an equal one first, then those that begin so, then the shortest. */
  #search() {
    const typed = this.input.value.trim();
    const wanted = loosely(typed);
    if (!wanted) return this.#show([]);
    const rank = (label) => (label === typed ? 0 : loosely(label) === wanted ? 1 : loosely(label).startsWith(wanted) ? 2 : 3);
    const found = [...this.classes]
      .filter((label) => wanted.split(" ").every((word) => loosely(label).includes(word)))
      .sort((a, b) => rank(a) - rank(b) || a.length - b.length)
      .slice(0, MOST_MATCHES);
    this.#show(found.length && rank(found[0]) < 2 ? found : [...found, typed]);
  }

  #show(matches, active = 0) {
    [this.#matches, this.#active] = [matches, active];
    const options = matches.map((label, index) => {
      const option = document.createElement("li");
      Object.assign(option, { id: `match-${index}`, role: "option", ariaSelected: String(index === active) });
      option.textContent = this.classes.has(label) ? label : `Make the new class “${label}”`;
      option.addEventListener("click", () => this.choose(label));
      return option;
    });
    this.list.replaceChildren(...options);
    this.list.hidden = !matches.length;
    if (matches.length) this.list.scrollIntoView({ block: "nearest" });
    this.input.ariaExpanded = String(matches.length > 0);
    this.input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  #press(event) {
    if (event.isComposing) return;
    const count = this.#matches.length;
    const step = { ArrowDown: 1, ArrowUp: count - 1 }[event.key];
    if (event.key === "Escape") this.clear();
    else if (event.key === "Enter" && count) this.choose(this.#matches[this.#active]);
    else if (step !== undefined && count) this.#show(this.#matches, (this.#active + step) % count);
    else return;
    event.preventDefault();
  }
}
