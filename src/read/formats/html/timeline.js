// A track for each thread. Only the rows in view exist, so their number costs nothing.

const ROW_HEIGHT = 26;
const BAND_TOP = 3;
const BAND_HEIGHT = 16;
const MARKER_HEIGHT = 3;
const RIGHT_MARGIN = 14;
const NARROWEST_VIEW = 0.05;
const SHORTEST_DRAG = 3;

/**
 * Sizes a canvas in CSS pixels, which also clears it.
 * @param {HTMLElement} target @param {number} width @param {number} height
 */
function prepareCanvas(target, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** On a scaled screen, columns would otherwise have seams between them. @param {number} x */
function snap(x) {
  return Math.round(x * devicePixelRatio) / devicePixelRatio;
}

/** @param {string} name */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

class Timeline {
  scroller = byId("tracks");
  canvas = byId("track-canvas");
  filter = /** @type {HTMLInputElement} */ (byId("thread-filter"));
  order = /** @type {HTMLSelectElement} */ (byId("thread-order"));
  /** @type {Span} */
  whole = { start: 0, end: Math.max(data.duration, NARROWEST_VIEW) };
  view = this.whole;
  width = 1;
  /** @type {number | null} */
  dragStart = null;
  /** @type {Map<Thread, HTMLElement>} */
  nameButtons = new Map();

  constructor() {
    selection.listeners.push(() => this.draw());
    this.scroller.addEventListener("scroll", () => this.draw());
    this.filter.addEventListener("input", () => this.listThreads());
    this.order.addEventListener("change", () => this.listThreads());
    byId("zoom-in").addEventListener("click", () => this.show(selection.range ?? this.view));
    byId("zoom-out").addEventListener("click", () => this.zoom(2, this.width / 2));
    byId("reset").addEventListener("click", () => this.reset());
    this.canvas.addEventListener("pointerdown", (event) => this.press(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("pointerup", (event) => this.release(event));
    this.canvas.addEventListener("pointercancel", () => (this.dragStart = null));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  reset() {
    this.filter.value = "";
    this.view = this.whole;
    selection.range = null;
    this.listThreads();
  }

  listThreads() {
    const wanted = this.filter.value.trim().toLowerCase();
    /** @param {Thread} thread */
    const rank = (thread) => this.order.value === "running" ? thread.stateTimes[RUNNING]
      : this.order.value === "denied" ? sum(thread.stateTimes.slice(BLOCKED + 1, -1)) : 0;
    selection.listed = threads
      .filter(({ name, tid, process }) =>
        `${name} ${tid} ${process.name} ${process.id}`.toLowerCase().includes(wanted))
      .sort((a, b) => rank(b) - rank(a));
    selection.chosen.clear();
    this.scroller.scrollTop = 0;
    selection.announce();
  }

  /** Selects these threads and scrolls to the first. @param {Thread[]} chosen */
  reveal(chosen) {
    this.reset();
    selection.chosen = new Set(chosen);
    this.scroller.scrollTop = (selection.listed.indexOf(chosen[0]) - 2) * ROW_HEIGHT;
    selection.announce();
  }

  /** @param {Thread} thread @param {MouseEvent} event */
  choose(thread, event) {
    const { chosen, listed } = selection;
    const last = [...chosen].pop();
    if (event.shiftKey && last) {
      const [from, to] = [listed.indexOf(last), listed.indexOf(thread)].sort((a, b) => a - b);
      listed.slice(from, to + 1).forEach((between) => chosen.add(between));
    } else if (event.ctrlKey || event.metaKey) {
      if (!chosen.delete(thread)) chosen.add(thread);
    } else {
      selection.chosen = new Set(chosen.size === 1 && last === thread ? [] : [thread]);
    }
    selection.announce();
  }

  /** @param {number} x */
  timeAt(x) {
    const share = Math.min(Math.max(x / this.width, 0), 1);
    return this.view.start + share * (this.view.end - this.view.start);
  }

  /** @param {number} time */
  xOf(time) {
    return ((time - this.view.start) / (this.view.end - this.view.start)) * this.width;
  }

  /** @param {Span} span Moved and cut to lie within the profile. */
  show(span) {
    const length = Math.min(Math.max(span.end - span.start, NARROWEST_VIEW), this.whole.end);
    const start = Math.min(Math.max(span.start, 0), this.whole.end - length);
    this.view = { start, end: start + length };
    this.draw();
  }

  /** @param {number} factor @param {number} x The point that stays in place. */
  zoom(factor, x) {
    const time = this.timeAt(x);
    const { start, end } = this.view;
    this.show({ start: time + (start - time) * factor, end: time + (end - time) * factor });
  }

  /** @param {WheelEvent} event */
  turnWheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : 0;
    const shift = (sideways / this.width) * (this.view.end - this.view.start);
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(event.deltaY / 300), event.offsetX);
    else if (shift) this.show({ start: this.view.start + shift, end: this.view.end + shift });
    else return;
    event.preventDefault();
  }

  /** @param {PointerEvent} event */
  press(event) {
    if (event.button !== 0) return;
    this.dragStart = event.offsetX;
    this.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  move(event) {
    if (this.dragStart === null) {
      showTooltip(event, this.describe(event));
    } else if (Math.abs(event.offsetX - this.dragStart) >= SHORTEST_DRAG) {
      const [start, end] = [this.dragStart, event.offsetX].map((x) => this.timeAt(x));
      selection.range = { start: Math.min(start, end), end: Math.max(start, end) };
      showTooltip(event, [formatTime(Math.abs(end - start))]);
      this.draw();
    }
  }

  /** A click without a drag drops the range, or else picks the row. @param {PointerEvent} event */
  release(event) {
    if (this.dragStart === null) return;
    const isClick = Math.abs(event.offsetX - this.dragStart) < SHORTEST_DRAG;
    const thread = this.threadAt(event);
    this.dragStart = null;
    showTooltip(event, []);
    if (isClick && !selection.range && thread) return this.choose(thread, event);
    if (isClick) selection.range = null;
    selection.announce();
  }

  /** @param {MouseEvent} event @returns {Thread | undefined} */
  threadAt(event) {
    return selection.listed[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
  }

  /** The state, stack and markers under the pointer. @param {MouseEvent} event */
  describe(event) {
    const thread = this.threadAt(event);
    if (!thread) return [];
    const time = this.timeAt(event.offsetX);
    const lines = [`${thread.label} (${thread.tid}) at ${formatTime(time)}`];
    thread.visitSamples({ start: time, end: time + 1e-6 }, (node) => {
      const names = [];
      for (let at = node; at > 0 && names.length < 5; at = nodes[at].parent) {
        names.push(nodes[at].name.slice(0, 80));
      }
      lines.push(`${data.states[nodes[node].state]}: ${names.join(" ← ")}`);
    });
    const [early, late] = [-3, 3].map((offset) => this.timeAt(event.offsetX + offset));
    const near = thread.markers.filter(({ start, end }) => start <= late && end >= early);
    for (const { name, start, end, details } of near.slice(0, 5)) {
      const length = end > start ? ` (${formatTime(end - start)})` : "";
      lines.push(`◆ ${name}${length} ${details.slice(0, 400)}`);
    }
    return near.length > 5 ? [...lines, `and ${near.length - 5} more markers`] : lines;
  }

  /**
   * Each column of pixels is divided by how its time was spent, so a short state stays visible.
   * @param {CanvasRenderingContext2D} context @param {Thread} thread @param {number} top
   * @param {string[]} colors
   */
  drawStates(context, thread, top, colors) {
    const shares = colors.map(() => new Float32Array(this.width));
    thread.visitSamples(this.view, (node, start, end) => {
      const left = this.xOf(start);
      const right = this.xOf(end);
      for (let x = Math.floor(left); x < right; x++) {
        shares[nodes[node].state][x] += Math.min(x + 1, right) - Math.max(x, left);
      }
    });
    const filled = new Float32Array(this.width);
    const order = [...colors.keys()].filter((state) => state !== BLOCKED).concat(BLOCKED);
    for (const state of order) {
      context.fillStyle = colors[state];
      shares[state].forEach((share, x) => {
        if (!share) return;
        const height = Math.min(Math.max(share * BAND_HEIGHT, 1), BAND_HEIGHT - filled[x]);
        filled[x] += height;
        context.fillRect(snap(x), top + BAND_HEIGHT - filled[x], snap(x + 1) - snap(x), height);
      });
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Thread} thread @param {number} top */
  drawMarkers(context, thread, top) {
    context.fillStyle = themeValue("marker");
    context.globalAlpha = 0.6;
    const hasTick = new Uint8Array(this.width);
    for (const { start, end } of thread.markers) {
      if (end < this.view.start || start > this.view.end) continue;
      const left = Math.min(Math.max(this.xOf(start), 0), this.width - 2);
      const width = Math.min(this.xOf(end), this.width + 1) - left - 1;
      if (width <= 2 && hasTick[Math.floor(left)]) continue;
      hasTick[Math.floor(left)] = 1;
      context.fillRect(left, top, Math.max(width, 2), MARKER_HEIGHT);
    }
    context.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} tracks Gets the grid. @param {number} height */
  drawAxis(tracks, height) {
    const context = prepareCanvas(byId("axis"), this.width, 22);
    const least = ((this.view.end - this.view.start) * 90) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const [unit, suffix] = this.view.end >= 1000 ? [1000, "s"] : [1, "ms"];
    const digits = Math.max(0, Math.ceil(-Math.log10(step / unit) - 1e-9));
    context.font = "11px system-ui, sans-serif";
    context.fillStyle = themeValue("faint");
    tracks.fillStyle = themeValue("line");
    for (let tick = Math.ceil(this.view.start / step); tick * step < this.view.end; tick++) {
      const x = Math.round(this.xOf(tick * step));
      const label = `${((tick * step) / unit).toFixed(digits)} ${suffix}`;
      if (x + context.measureText(label).width < this.width) context.fillText(label, x, 16);
      tracks.fillRect(x, 0, 1, height);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {Span} range @param {number} height */
  drawRange(context, range, height) {
    const left = Math.max(this.xOf(range.start), -2);
    const right = Math.min(this.xOf(range.end), this.width + 2);
    context.fillStyle = themeValue("card");
    context.globalAlpha = 0.65;
    context.fillRect(0, 0, left, height);
    context.fillRect(right, 0, this.width - right, height);
    context.globalAlpha = 1;
    context.fillStyle = themeValue("accent");
    for (const x of [left, right]) context.fillRect(x - 0.75, 0, 1.5, height);
  }

  /** @param {Thread} thread */
  makeNameButton(thread) {
    const id = thread.isMain ? thread.process.id : String(thread.tid);
    const button = element("button", element("span", thread.label), element("small", id));
    const times = thread.stateTimes.map((time, state) =>
      time ? `${formatTime(time)} ${data.states[state]}` : "");
    button.className = `track-name ${thread.isMain ? "main" : "nested"}`;
    button.addEventListener("click", (event) => this.choose(thread, event));
    button.addEventListener("mouseleave", (event) => showTooltip(event, []));
    button.addEventListener("mousemove", (event) => showTooltip(event, [
      `${thread.name} (${thread.tid}) in ${thread.process.name} (${thread.process.id})`,
      thread.process.command?.slice(0, 400) ?? "", times.filter(Boolean).join(", ")]));
    byId("track-names").append(button);
    return button;
  }

  /**
   * Buttons that stay in view are kept, and so is the keyboard's focus.
   * @param {number} first @param {Thread[]} rows
   */
  placeNames(first, rows) {
    for (const [thread, button] of this.nameButtons) {
      if (!rows.includes(thread) && this.nameButtons.delete(thread)) button.remove();
    }
    rows.forEach((thread, row) => {
      const button = this.nameButtons.get(thread) ?? this.makeNameButton(thread);
      this.nameButtons.set(thread, button);
      button.style.top = `${(first + row) * ROW_HEIGHT}px`;
      button.setAttribute("aria-pressed", String(selection.chosen.has(thread)));
    });
  }

  draw() {
    const space = selection.listed.length * ROW_HEIGHT;
    byId("track-space").style.height = `${space}px`;
    // The canvas must not hold the list open at its old height while that is measured.
    this.canvas.style.height = "0";
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    this.width = Math.max(clientWidth - parseInt(themeValue("names")) - RIGHT_MARGIN, 1);
    const context = prepareCanvas(this.canvas, this.width, clientHeight);
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const rows = selection.listed.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    const colors = data.states.map((_, state) => themeValue(`state-${state}`));
    this.placeNames(first, rows);
    this.drawAxis(context, clientHeight);
    rows.forEach((thread, row) => {
      const top = (first + row) * ROW_HEIGHT - scrollTop;
      context.fillStyle = themeValue("chosen");
      if (selection.chosen.has(thread)) context.fillRect(0, top, this.width, ROW_HEIGHT);
      this.drawStates(context, thread, top + BAND_TOP, colors);
      this.drawMarkers(context, thread, top + BAND_TOP + BAND_HEIGHT + 1);
    });
    if (selection.range) this.drawRange(context, selection.range, clientHeight);
    byId("zoom-in").toggleAttribute("disabled", !selection.range);
    byId("zoom-out").toggleAttribute("disabled", this.view.end - this.view.start >= this.whole.end);
  }
}
