// The flame graph and the hottest functions of the selected threads and range.

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 1.5;
const NARROWEST_LABEL = 24;
const HOTTEST_ROWS = 14;

/** A state, or a reason for a missing stack. @param {CallNode} node */
function isPseudoLeaf({ name, library }) {
  return !library && name.startsWith("[") && name.endsWith("]") && name !== "[no stack]";
}

class FlameGraph {
  area = byId("flame");
  search = /** @type {HTMLInputElement} */ (byId("search"));
  mode = "all";
  /** The node that has the whole width. */
  focus = 0;
  self = new Float64Array(nodes.length);
  total = new Float64Array(nodes.length);
  isMatch = new Uint8Array(nodes.length);

  constructor() {
    selection.listeners.push(() => this.update());
    this.search.addEventListener("input", () => this.draw());
    const buttons = byId("modes").querySelectorAll("button");
    buttons.forEach((button) => button.addEventListener("click", () => {
      this.mode = button.dataset.mode ?? "all";
      buttons.forEach((other) => other.setAttribute("aria-pressed", String(other === button)));
      this.update();
    }));
    this.area.addEventListener("click", (event) => {
      this.focus = this.nodeAt(event) ?? this.focus;
      this.draw();
    });
    this.area.addEventListener("mousemove", (event) => showTooltip(event, this.describe(event)));
    this.area.addEventListener("mouseleave", (event) => showTooltip(event, []));
  }

  /** @param {MouseEvent} event */
  nodeAt(event) {
    const index = /** @type {HTMLElement} */ (event.target).dataset.node;
    return index === undefined ? undefined : Number(index);
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const node = this.nodeAt(event);
    if (node === undefined) return [];
    const [total, self] = [this.total[node], this.self[node]];
    return [nodes[node].name.slice(0, 600), nodes[node].library,
      `${formatTime(total)} (${formatShare(total, this.total[0])}), self ${formatTime(self)}`];
  }

  update() {
    const { chosen, listed, range } = selection;
    const included = chosen.size ? [...chosen] : listed;
    this.self.fill(0);
    for (const thread of included) {
      thread.visitSamples(range ?? { start: 0, end: Infinity }, (node, start, end) => {
        const kind = nodes[node].state === RUNNING ? "running" : "waiting";
        if (this.mode === "all" || this.mode === kind) this.self[node] += end - start;
      });
    }
    this.total.set(this.self);
    for (let node = nodes.length - 1; node > 0; node--) {
      this.total[nodes[node].parent] += this.total[node];
    }
    if (!this.total[this.focus]) this.focus = 0;

    const who = included.length === 1 ? `${included[0].label} (${included[0].tid})`
      : `${included.length} threads`;
    const when = range ? `, from ${formatTime(range.start)} to ${formatTime(range.end)}` : "";
    byId("scope").textContent = `${formatTime(this.total[0])} in ${who}${when}`;
    this.listHottest();
    this.draw();
  }

  /** A wait, and time in the kernel, count for the function that led to them. */
  listHottest() {
    /** @type {Map<string, number>} */
    const times = new Map();
    this.self.forEach((time, leaf) => {
      if (!time) return;
      let node = leaf;
      while (isPseudoLeaf(nodes[node]) && nodes[node].parent > 0) node = nodes[node].parent;
      times.set(nodes[node].name, (times.get(nodes[node].name) ?? 0) + time);
    });
    const hottest = [...times].sort((a, b) => b[1] - a[1]).slice(0, HOTTEST_ROWS);
    byId("hottest").replaceChildren(...hottest.map(([name, time]) => {
      const row = element("tr", element("td", name), element("td", formatTime(time)));
      row.title = name;
      row.style.setProperty("--share", formatShare(time, this.total[0]));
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
    for (let node = 1; node < nodes.length; node++) {
      const { name, parent } = nodes[node];
      this.isMatch[node] = Number(wanted !== "" && name.toLowerCase().includes(wanted));
      isCovered[node] = isCovered[parent] | this.isMatch[node];
      if (isCovered[node]) time += this.self[node];
    }
    this.area.classList.toggle("searching", wanted !== "");
    byId("matches").textContent = !wanted ? ""
      : time ? `${formatTime(time)} (${formatShare(time, this.total[0])})` : "no match";
  }

  /** @param {number} node @param {number} depth @param {number} x @param {number} width */
  makeFrame(node, depth, x, width) {
    const frame = element("div", width >= NARROWEST_LABEL ? nodes[node].name.slice(0, 300) : "");
    frame.className = this.isMatch[node] ? "frame match" : "frame";
    frame.dataset.node = String(node);
    Object.assign(frame.style, {
      top: `${depth * FRAME_HEIGHT}px`, left: `${x}px`, width: `${width}px`,
      background: nodes[node].color,
    });
    return frame;
  }

  draw() {
    this.findMatches();
    if (!this.total[0]) return this.area.replaceChildren(element("p", "No time is selected."));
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
        return nodes[node].children
          .filter((child) => this.total[child] * scale >= NARROWEST_FRAME)
          .sort((a, b) => this.total[b] - this.total[a])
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
