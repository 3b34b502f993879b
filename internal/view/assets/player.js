// Steps through timelines. The current step is the address's fragment, so each one has a link.

const playIntervalMs = 1100;

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
const all = (parent, selector) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);

class Player {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.steps = all(root, "[data-step]");
    this.current = this.steps.find((step) => step.id === root.dataset.player) ?? this.steps[0];
    this.every = /** @type {HTMLInputElement} */ (this.part("every"));
    this.timer = 0;
    root.addEventListener("click", (event) => this.click(event));
    root.addEventListener("keydown", (event) => this.key(event));
    this.every.addEventListener("change", () => this.show(this.current));
  }

  /** @param {string} name */
  part(name) {
    return all(this.root, `[data-${name}]`)[0];
  }

  shown() {
    return this.steps.filter((step) => this.every.checked || step === this.current || !step.closest(".minor"));
  }

  /** @param {MouseEvent} event */
  click(event) {
    const target = /** @type {Element} */ (event.target).closest("[data-step], [data-move], [data-play]");
    if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if ("play" in target.dataset) return this.play(this.timer === 0);
    this.play(false);
    if (target.dataset.move) this.move(Number(target.dataset.move));
    else this.go(target);
  }

  /** @param {KeyboardEvent} event */
  key(event) {
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity, End: Infinity };
    const target = /** @type {Element} */ (event.target);
    if (!(event.key in moves) || event.altKey || event.metaKey || target.matches("pre")) return;
    event.preventDefault();
    this.play(false);
    this.move(moves[event.key]);
    if (target.matches("[data-step]")) this.current.focus({ preventScroll: true });
  }

  /** @param {boolean} on */
  play(on) {
    clearInterval(this.timer);
    this.timer = on ? setInterval(() => this.move(1) || this.play(false), playIntervalMs) : 0;
    this.part("play").setAttribute("aria-pressed", String(on));
    if (on) this.move(-Infinity);
  }

  /**
   * @param {number} distance
   * @returns {boolean} whether more steps follow
   */
  move(distance) {
    const shown = this.shown();
    const index = Math.max(0, Math.min(shown.indexOf(this.current) + distance, shown.length - 1));
    this.go(shown[index]);
    return index < shown.length - 1;
  }

  /** @param {HTMLElement} step */
  go(step) {
    history.replaceState(null, "", `#${step.id}`);
    this.show(step);
    this.part("announce").textContent = `Step ${step.dataset.step}. ${step.querySelector(".what")?.textContent}`;
  }

  /** @param {HTMLElement} step */
  show(step) {
    this.current = step;
    for (const other of this.steps) {
      other.tabIndex = other === step ? 0 : -1;
      other.ariaCurrent = other === step ? "step" : null;
    }
    this.part("position").textContent = `Step ${step.dataset.step} of ${this.steps.at(-1)?.dataset.step}`;
    this.part("caption").textContent = step.dataset.json ? (step.dataset.title ?? "") : "This step carries no data";
    this.part("data").replaceChildren(...highlighted(step.dataset.json ?? ""));
    this.count(Number(step.dataset.performed), step === this.shown().at(-1));
    this.light(step);
    const scroller = this.part("scroller");
    const [row, frame] = [step.getBoundingClientRect(), scroller.getBoundingClientRect()];
    if (row.top < frame.top + 48 || row.bottom > frame.bottom) scroller.scrollTop += row.top - frame.top - frame.height * 0.6;
  }

  /**
   * @param {number} count
   * @param {boolean} last
   */
  count(count, last) {
    const [word, tone] = count > 1 ? ["Repeated", "bad"] : count === 1 ? ["Once", "good"] : last ? ["Never", "bad"] : ["Not yet", ""];
    this.part("count").textContent = String(count);
    this.part("counter").className = `counter ${tone}`;
    this.part("standing").className = `badge ${tone}`;
    this.part("standing").textContent = word;
  }

  /**
   * Shows on the graph how far the step's execution has come.
   * @param {HTMLElement} step
   */
  light(step) {
    const graph = this.root.closest("[data-scope]")?.querySelector(".graph");
    if (!graph) return;
    const past = this.steps.slice(0, this.steps.indexOf(step) + 1);
    const execution = past.findLast((other) => other.dataset.execution !== "0")?.dataset.execution;
    const own = past.filter((other) => other.dataset.execution === execution && other.dataset.at !== "-1");
    const ran = new Set(own.map((other) => other.dataset.at));
    const carried = new Set(own.flatMap(({ dataset }) => (dataset.outputs ?? "").split(" ").map((output) => `${dataset.at}:${output}`)));
    for (const wire of all(graph, "[data-from]")) wire.classList.toggle("lit", carried.has(wire.dataset.from ?? ""));
    for (const node of all(graph, "[data-node]")) {
      const here = node.dataset.node === own.at(-1)?.dataset.at;
      node.classList.toggle("ran", ran.has(node.dataset.node));
      node.dataset.now = here ? (step.parentElement?.className ?? "") : "";
      if (here) node.dispatchEvent(new Event("reveal", { bubbles: true }));
    }
  }
}

/**
 * Colours JSON. The text only ever becomes text nodes.
 * @param {string} json
 */
function highlighted(json) {
  return json.split(/("(?:[^"\\\n]|\\.)*":?)/).map((text, index) => {
    if (index % 2 === 0) return text;
    return Object.assign(document.createElement("span"), { className: text.endsWith(":") ? "key" : "string", textContent: text });
  });
}

const players = all(document, "[data-player]").map((root) => new Player(root)).filter((player) => player.current);

/**
 * Shows one finding of several, and hides the others.
 * @param {Element} stories
 * @param {string} index
 */
function choose(stories, index) {
  for (const story of all(stories, "[data-story]")) story.hidden = story.dataset.story !== index;
  all(stories, "[data-tab]").forEach((tab, i) => (tab.ariaCurrent = String(i) === index ? "true" : null));
  const tab = stories.querySelector("[data-tab][aria-current]");
  const strip = tab?.closest("ol");
  if (tab && strip) strip.scrollLeft += tab.getBoundingClientRect().left - strip.getBoundingClientRect().left - (strip.clientWidth - tab.clientWidth) / 2;
}

/** @param {ParentNode} parent */
function refresh(parent) {
  for (const player of players) {
    if (player.root.closest("[hidden]")) player.play(false);
    else if (parent.contains(player.root)) player.show(player.current);
  }
}

/** @param {boolean} scroll whether to bring what the address names into view */
function follow(scroll) {
  const target = document.getElementById(location.hash.slice(1));
  const [details, stories] = [target?.closest("details"), target?.closest("[data-stories]")];
  if (details) details.open = true;
  if (!target) all(document, "[data-stories]").forEach((each) => choose(each, "0"));
  if (stories) choose(stories, target?.closest("[data-story]")?.getAttribute("data-story") ?? "0");
  const player = players.find(({ steps }) => target && steps.includes(target));
  if (player && target) player.current = target;
  refresh(document);
  if (scroll) (stories ?? player?.root.closest("[data-scope]") ?? target)?.scrollIntoView();
}

for (const stories of all(document, "[data-stories]")) choose(stories, "0");
for (const details of all(document, "details")) details.addEventListener("toggle", () => refresh(details));
for (const tab of all(document, "[data-tab]")) {
  tab.addEventListener("click", (event) => {
    event.preventDefault();
    history.pushState(null, "", tab.getAttribute("href"));
    follow(false);
  });
}
addEventListener("hashchange", () => follow(true));
follow(true);
