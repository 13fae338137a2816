// The flame graph and the hottest functions of the selected threads and range.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 1.5;
const NARROWEST_LABEL = 24;
const HOTTEST_ROWS = 14;
const APART_ROWS = 3;
/** In the order of their columns. */
const MEMORY_MODES = ["allocated", "live", "peak"];

/**
 * Time or bytes. `sampled` is the part that samples stand for, or the largest measure of bytes.
 * @typedef {{size: number, estimated: number, sampled: number}} Amount
 */

class FlameGraph {
  area = byId("flame");
  search = /** @type {HTMLInputElement} */ (byId("search"));
  mode = "all";
  /** The node that has the whole width. */
  focus = 0;
  self = new Float64Array(nodes.length);
  total = new Float64Array(nodes.length);
  /** @type {Map<Site, Amount>} */
  amounts = new Map();
  /** The node that the arrow keys move from. */
  cursor = 0;
  isMatch = new Uint8Array(nodes.length);
  leadsToMatch = new Uint8Array(nodes.length);
  /** @type {number[]} The outermost matches, largest first. */
  matches = [];

  constructor() {
    selection.listeners.push(() => this.update());
    this.search.addEventListener("input", () => this.draw());
    this.search.addEventListener("keydown", ({ key }) => key === "Enter" && this.showNextMatch());
    byId("next-match").addEventListener("click", () => this.showNextMatch());
    const buttons = byId("modes").querySelectorAll("button");
    for (const button of buttons) {
      button.hidden = MEMORY_MODES.includes(button.dataset.mode ?? "") && !data.allocations.length;
      button.addEventListener("click", () => {
        this.mode = button.dataset.mode ?? "all";
        buttons.forEach((other) => other.setAttribute("aria-pressed", String(other === button)));
        this.update();
      });
    }
    this.area.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (node !== undefined) this.zoomTo(node);
      showTooltip(event, this.describe(node));
    });
    this.area.addEventListener("pointermove", (event) =>
      showTooltip(event, this.describe(this.nodeAt(event))));
    this.area.addEventListener("keydown", (event) => this.pressKey(event));
    hideTooltipOnLeaving(this.area);
  }

  /** @param {number} amount */
  format(amount) {
    return MEMORY_MODES.includes(this.mode) ? formatBytes(amount) : formatTime(amount);
  }

  /** @param {number} node */
  zoomTo(node) {
    this.focus = this.cursor = node;
    this.draw();
  }

  showNextMatch() {
    if (!this.matches.length) return;
    this.zoomTo(this.matches[(this.matches.indexOf(this.focus) + 1) % this.matches.length]);
    this.area.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
  }

  /** Largest first. @param {number} node */
  calleesOf(node) {
    return ranked(nodes[node].children.filter((c) => this.total[c] > 0), (c) => this.total[c]);
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const parent = Math.max(nodes[this.cursor].parent, 0);
    const siblings = this.cursor ? this.calleesOf(parent) : [];
    const place = siblings.indexOf(this.cursor);
    const next = {
      ArrowUp: parent, ArrowDown: this.calleesOf(this.cursor)[0], Enter: this.cursor, Escape: 0,
      ArrowLeft: siblings[place - 1], ArrowRight: siblings[place + 1],
    }[event.key];
    if (event.key.startsWith("Arrow")) event.preventDefault();
    if (next === undefined) return;
    this.cursor = next;
    this.draw();
    if (!event.key.startsWith("Arrow") || !this.area.querySelector(".cursor")) this.zoomTo(next);
    const frame = /** @type {Element} */ (this.area.querySelector(".cursor") ?? this.area);
    frame.scrollIntoView({ block: "nearest" });
    showTooltipAt(frame, this.describe(next));
  }

  /** @param {MouseEvent} event */
  nodeAt(event) {
    const index = /** @type {HTMLElement} */ (event.target).dataset.node;
    return index === undefined ? undefined : Number(index);
  }

  /** @param {number | undefined} node */
  describe(node) {
    if (node === undefined) return [];
    const [total, self] = [this.total[node], this.self[node]];
    return [nodes[node].name.slice(0, 600), nodes[node].library,
      `${this.format(total)} (${formatShare(total, this.total[0])}), self ${this.format(self)}`];
  }

  /** @param {number} node @param {Site} site @param {number} size */
  add(node, site, size) {
    this.self[node] += size;
    const amount = this.amounts.get(site) ?? { size: 0, estimated: 0, sampled: 0 };
    this.amounts.set(site, amount);
    amount.size += size;
    return amount;
  }

  /** @param {Thread[]} included */
  addTime(included) {
    /** @type {SampleVisitor} */
    const add = ({ node, site, state, isEstimated, isSampled }, start, end) => {
      if (this.mode === (state === RUNNING ? "waiting" : "running")) return;
      const amount = this.add(node, site, end - start);
      if (isEstimated) amount.estimated += end - start;
      if (isSampled) amount.sampled += end - start;
    };
    for (const thread of included) {
      if (selection.isPathOnly) thread.visitPath(selection.span, add);
      else thread.visitSamples(selection.span, add);
    }
  }

  /** @param {Set<Thread>} included */
  addBytes(included) {
    for (const [thread, node, row, ...bytes] of records(data.allocations, 6)) {
      if (!included.has(threads[thread])) continue;
      const [allocated, , peak] = bytes;
      this.add(node, sites[row], bytes[MEMORY_MODES.indexOf(this.mode)]).sampled +=
        Math.max(allocated, peak);
    }
  }

  update() {
    const { included, range, isPathOnly } = selection;
    const isMemory = MEMORY_MODES.includes(this.mode);
    this.self.fill(0);
    this.amounts.clear();
    if (isMemory) this.addBytes(new Set(included));
    else this.addTime(included);
    this.total.set(this.self);
    for (let node = nodes.length - 1; node > 0; node--) {
      this.total[nodes[node].parent] += this.total[node];
    }
    if (!this.total[this.focus]) this.focus = 0;
    if (!this.total[this.cursor]) this.cursor = this.focus;

    const who = included.length === 1 ? `${included[0].label} (${included[0].tid})`
      : `${included.length} threads`;
    const when = isMemory ? ", sampled over the whole time"
      : range ? `, from ${formatMoment(range.start)} to ${formatMoment(range.end)}` : "";
    const where = isPathOnly && !isMemory ? ", on the critical path" : "";
    byId("scope").textContent = `${this.format(this.total[0])} in ${who}${when}${where}`;
    byId("path-only").setAttribute("aria-pressed", String(isPathOnly));
    this.listHottest();
    this.draw();
  }

  /** @param {Amount} amount */
  doubtAbout({ size, estimated, sampled }) {
    if (estimated >= data.doubtfulShare * size) {
      return `${(100 * estimated / size).toFixed(0)}% estimated`;
    }
    const few = MEMORY_MODES.includes(this.mode) ? data.fewBytes : data.fewMilliseconds;
    return sampled > size / 2 && sampled < few ? "few samples" : "";
  }

  /** What holds nobody up comes last, as the text sets it apart. */
  listHottest() {
    const all = ranked([...this.amounts].filter(([, { size }]) => size), ([, { size }]) => size);
    const shown = [...all.filter(([site]) => !site.apart).slice(0, HOTTEST_ROWS),
      ...all.filter(([site]) => site.apart).slice(0, APART_ROWS)];
    byId("hottest").replaceChildren(...shown.map(([site, amount]) => {
      const { name, tail, library, state, apart } = site;
      const doubt = this.doubtAbout(amount);
      const note = [apart || (state === RUNNING ? "" : data.states[state]), doubt].filter(Boolean);
      const row = element("tr", element("td", element("button", name + tail)),
        element("td", note.join(", ")), element("td", (doubt && "~") + this.format(amount.size)));
      row.title = `${name}${tail}  ${library}`;
      row.classList.toggle("apart", apart !== "");
      row.style.setProperty("--share", formatShare(amount.size, this.total[0]));
      row.addEventListener("click", () => {
        this.search.value = this.search.value === name ? "" : name;
        this.draw();
      });
      return row;
    }));
  }

  /** Time under nested matches counts once. */
  findMatches() {
    const wanted = this.search.value.trim().toLowerCase();
    const isCovered = new Uint8Array(nodes.length);
    let time = 0;
    this.matches = [];
    this.leadsToMatch.fill(0);
    for (let node = 1; node < nodes.length; node++) {
      const { name, parent } = nodes[node];
      this.isMatch[node] = Number(wanted !== "" && name.toLowerCase().includes(wanted));
      isCovered[node] = isCovered[parent] | this.isMatch[node];
      if (isCovered[node]) time += this.self[node];
      if (this.isMatch[node] && !isCovered[parent] && this.total[node]) this.matches.push(node);
    }
    this.matches = ranked(this.matches, (node) => this.total[node]);
    for (const match of this.matches) {
      for (let at = match; at >= 0 && !this.leadsToMatch[at]; at = nodes[at].parent) {
        this.leadsToMatch[at] = 1;
      }
    }
    byId("next-match").hidden = !this.matches.length;
    this.area.classList.toggle("searching", wanted !== "");
    byId("matches").textContent = !wanted ? ""
      : time ? `${this.format(time)} (${formatShare(time, this.total[0])})` : "no match";
  }

  /** @param {number} node @param {number} depth @param {number} x @param {number} width */
  makeFrame(node, depth, x, width) {
    const frame = element("div", width >= NARROWEST_LABEL ? nodes[node].name.slice(0, 300) : "");
    frame.className = this.isMatch[node] ? "frame match"
      : this.leadsToMatch[node] ? "frame leads" : "frame";
    frame.classList.toggle("cursor", node === this.cursor);
    frame.dataset.node = String(node);
    Object.assign(frame.style, {
      top: `${depth * FRAME_HEIGHT}px`, left: `${x}px`,
      width: `${Math.max(width, NARROWEST_FRAME)}px`,
      background: nodes[node].color,
    });
    return frame;
  }

  draw() {
    this.findMatches();
    if (!this.total[0]) return this.area.replaceChildren(element("p", "Nothing is selected."));
    const frames = document.createDocumentFragment();
    const width = this.area.clientWidth;
    const scale = width / this.total[this.focus];
    const callers = [];
    for (let at = nodes[this.focus].parent; at >= 0; at = nodes[at].parent) callers.unshift(at);
    callers.forEach((node, depth) =>
      frames.appendChild(this.makeFrame(node, depth, 0, width)).classList.add("caller"));

    // Level by level, since a stack may be deeper than JavaScript's own.
    let depth = callers.length;
    for (let level = [{ node: this.focus, x: 0 }]; level.length; depth++) {
      level = level.flatMap(({ node, x }) => {
        frames.append(this.makeFrame(node, depth, x, this.total[node] * scale));
        // However narrow, the way to the largest match beneath stays in sight.
        const callees = this.calleesOf(node);
        const way = callees.find((child) => this.leadsToMatch[child]);
        return callees
          .filter((child) => this.total[child] * scale >= NARROWEST_FRAME || child === way)
          .map((child) => {
            const placed = { node: child, x };
            x += this.total[child] * scale;
            return placed;
          });
      });
    }
    const spacer = frames.appendChild(element("div"));
    spacer.style.height = `${depth * FRAME_HEIGHT}px`;
    this.area.replaceChildren(frames);
  }
}
