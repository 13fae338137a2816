// The timeline's view and controls. Only the rows in view exist, so their number costs nothing.

const RIGHT_MARGIN = 14;
const NARROWEST_VIEW = 0.05;
const SHORTEST_DRAG = 3;

class Timeline {
  scroller = byId("tracks");
  canvas = byId("track-canvas");
  filter = /** @type {HTMLInputElement} */ (byId("thread-filter"));
  order = /** @type {HTMLSelectElement} */ (byId("thread-order"));
  from = /** @type {HTMLInputElement} */ (byId("from"));
  to = /** @type {HTMLInputElement} */ (byId("to"));
  view = WHOLE_TIME;
  width = 1;
  /** @type {Row[]} */
  rows = [];
  /** @type {number | null} */
  dragStart = null;
  /** @type {Map<Row, HTMLElement>} */
  nameButtons = new Map();

  constructor() {
    selection.listeners.push(() => this.draw());
    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("keydown", (event) => this.pressKey(event));
    this.filter.addEventListener("input", () => this.listThreads());
    this.order.addEventListener("change", () => this.listThreads());
    this.from.addEventListener("change", () => this.readRange());
    this.to.addEventListener("change", () => this.readRange());
    byId("zoom-in").addEventListener("click", () => this.zoomIn());
    byId("zoom-out").addEventListener("click", () => this.zoom(2, this.width / 2));
    byId("axis").addEventListener("pointermove", (event) => this.dragAxis(event));
    this.canvas.addEventListener("pointerdown", (event) => this.press(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("pointerup", (event) => this.release(event));
    this.canvas.addEventListener("pointercancel", () => (this.dragStart = null));
    this.canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    hideTooltipOnLeaving(this.canvas);
  }

  /** @param {Thread[]} chosen To select and scroll to. */
  reset(chosen) {
    this.filter.value = "";
    this.view = WHOLE_TIME;
    Object.assign(selection, { chosen: new Set(chosen), isPathOnly: false });
    this.setRange(null);
    const first = this.rows.findIndex((row) => row.style !== "path" && this.isChosen(row));
    this.scroller.scrollTop = (first - 2) * ROW_HEIGHT;
  }

  listThreads() {
    const wanted = this.filter.value.trim().toLowerCase();
    const { range, chosen } = selection;
    selection.listed = threads.filter((thread) => {
      const { name, id, command } = thread.process;
      const text = `${thread.name} ${thread.tid} ${name} ${id} ${command ?? ""}`;
      return (!range || overlap(thread, range) >= 0) && text.toLowerCase().includes(wanted);
    });
    selection.chosen = new Set(selection.listed.filter((thread) => chosen.has(thread)));
    this.rows = rowsOf(selection.listed, range ?? WHOLE_TIME, this.order.value);
    if (!range) this.scroller.scrollTop = 0;
    selection.announce();
  }

  /** @param {Span | null} range */
  setRange(range) {
    selection.range = range;
    this.from.value = range ? ((range.start + data.skipped) / 1000).toFixed(3) : "";
    this.to.value = range ? ((range.end + data.skipped) / 1000).toFixed(3) : "";
    this.listThreads();
  }

  readRange() {
    const [start, end] = [this.from, this.to].map((box) => box.valueAsNumber * 1000 - data.skipped);
    const range = common({ start: start || 0, end: isNaN(end) ? Infinity : end }, WHOLE_TIME);
    selection.range = (isNaN(start) && isNaN(end)) || range.end <= range.start ? null : range;
    this.listThreads();
  }

  /** @param {Row} row */
  isChosen(row) {
    return row instanceof PathRow ? selection.isPathOnly
      : row.threads.some((thread) => selection.chosen.has(thread));
  }

  /** @param {Row} row @param {Thread[]} some Of the row's. @param {MouseEvent} event */
  choose(row, some, event) {
    const { chosen } = selection;
    const hasAll = some.every((thread) => chosen.has(thread));
    const last = [...chosen].pop();
    if (event.shiftKey && last) {
      const anchor = this.rows.map((other) => other.threads.includes(last)).lastIndexOf(true);
      const [from, to] = [anchor, this.rows.indexOf(row)].sort((a, b) => a - b);
      this.rows.slice(from, to + 1).forEach((r) => r.threads.forEach((t) => chosen.add(t)));
    } else if (event.ctrlKey || event.metaKey) {
      some.forEach((thread) => (hasAll ? chosen.delete(thread) : chosen.add(thread)));
    } else {
      selection.chosen = new Set(hasAll && chosen.size === some.length ? [] : some);
    }
    selection.announce();
  }

  /** Up and down go through the rows, and left and right through a lane, or else through time. */
  pressKey(/** @type {KeyboardEvent} */ event) {
    const row = [...this.nameButtons].find(([, button]) => button === event.target)?.[0];
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    if (down) {
      this.focusRow(this.rows.indexOf(row) + down);
    } else if (right && row instanceof Lane) {
      const at = row.lives.findIndex((life) => selection.chosen.has(life.threads[0]));
      selection.chosen = new Set(row.lives[Math.max(at + right, 0) % row.lives.length].threads);
      selection.announce();
    } else if (right) {
      this.pan((right * this.width) / 10);
    } else if (factor) {
      this.zoom(factor, this.width / 2);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {number} index */
  focusRow(index) {
    const { scrollTop, clientHeight } = this.scroller;
    const top = index * ROW_HEIGHT;
    this.scroller.scrollTop = Math.min(Math.max(scrollTop, top + ROW_HEIGHT - clientHeight), top);
    this.draw();
    this.nameButtons.get(this.rows[index])?.focus();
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
    const length = Math.min(Math.max(span.end - span.start, NARROWEST_VIEW), WHOLE_TIME.end);
    const start = Math.min(Math.max(span.start, 0), WHOLE_TIME.end - length);
    this.view = { start, end: start + length };
    hideTooltip();
    this.draw();
  }

  /** @param {number} factor @param {number} x The point that stays in place. */
  zoom(factor, x) {
    const time = this.timeAt(x);
    const { start, end } = this.view;
    this.show({ start: time + (start - time) * factor, end: time + (end - time) * factor });
  }

  /** To the range, or once that fills the view, further in. */
  zoomIn() {
    const { range } = selection;
    const shown = this.view.end - this.view.start;
    if (range && range.end - range.start < 0.99 * shown) this.show(range);
    else this.zoom(0.5, this.width / 2);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = (pixels / this.width) * (this.view.end - this.view.start);
    this.show({ start: this.view.start + shift, end: this.view.end + shift });
  }

  /** @param {PointerEvent} event */
  dragAxis(event) {
    if (event.buttons && this.dragStart === null) this.pan(-event.movementX);
  }

  /** @param {WheelEvent} event */
  turnWheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY
      : Math.abs(event.deltaX) > Math.abs(event.deltaY) ? event.deltaX : 0;
    if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(event.deltaY / 300), event.offsetX);
    else if (sideways) this.pan(sideways);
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
      this.draw();
      showTooltip(event, [formatTime(Math.abs(end - start))]);
    }
  }

  /** A click without a drag drops the range, or else picks the row. @param {PointerEvent} event */
  release(event) {
    if (this.dragStart === null) return;
    const isClick = Math.abs(event.offsetX - this.dragStart) < SHORTEST_DRAG;
    const row = this.rowAt(event);
    const lines = isClick ? this.describe(event) : [];
    this.dragStart = null;
    if (!isClick || selection.range) this.setRange(isClick ? null : selection.range);
    else if (row) this.choose(row, row.threadsAt(this.timeAt(event.offsetX)), event);
    showTooltip(event, lines);
  }

  /** @param {MouseEvent} event @returns {Row | undefined} */
  rowAt(event) {
    return this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
  }

  /** @param {MouseEvent} event */
  describe(event) {
    const [start, time, end] = [-3, 0, 3].map((offset) => this.timeAt(event.offsetX + offset));
    return this.rowAt(event)?.describe(time, { start, end }) ?? [];
  }

  /** @param {CanvasRenderingContext2D} tracks Gets the grid. @param {number} height */
  drawAxis(tracks, height) {
    const context = prepareCanvas(byId("axis"), this.width, 22);
    const [start, end] = [this.view.start + data.skipped, this.view.end + data.skipped];
    const least = ((end - start) * 90) / this.width;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const [unit, suffix] = end >= 1000 ? [1000, "s"] : [1, "ms"];
    const digits = Math.max(0, Math.ceil(-Math.log10(step / unit) - 1e-9));
    context.font = "11px system-ui, sans-serif";
    context.fillStyle = themeValue("faint");
    tracks.fillStyle = themeValue("line");
    for (let tick = Math.ceil(start / step); tick * step < end; tick++) {
      const x = Math.round(this.xOf(tick * step - data.skipped));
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

  /** @param {Row} row */
  makeNameButton(row) {
    const button = element("button", element("span", row.label), element("small", row.note));
    button.className = `track-name ${row.style}`;
    button.addEventListener("click", (event) => {
      if (row instanceof PathRow) togglePath();
      else if (row.threads.length) this.choose(row, row.threads, event);
      showTooltipAt(button, row.summary());
    });
    button.addEventListener("pointerenter", () => showTooltipAt(button, row.summary()));
    button.addEventListener("focus", () => showTooltipAt(button, row.summary()));
    hideTooltipOnLeaving(button);
    return button;
  }

  /**
   * Buttons that stay in view are kept, and so is the keyboard's focus.
   * @param {number} first @param {Row[]} rows
   */
  placeNames(first, rows) {
    for (const [row, button] of this.nameButtons) {
      if (!rows.includes(row) && this.nameButtons.delete(row)) button.remove();
    }
    const list = byId("track-names");
    rows.forEach((row, place) => {
      const button = this.nameButtons.get(row) ?? this.makeNameButton(row);
      if (!button.isConnected) list.insertBefore(button, list.children[place] ?? null);
      this.nameButtons.set(row, button);
      button.style.top = `${(first + place) * ROW_HEIGHT}px`;
      button.setAttribute("aria-pressed", String(this.isChosen(row)));
    });
  }

  draw() {
    byId("track-space").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    // The canvas must not hold the list open at its old height while that is measured.
    this.canvas.style.height = "0";
    const { clientWidth, clientHeight, scrollTop } = this.scroller;
    this.width = Math.max(clientWidth - parseInt(themeValue("names")) - RIGHT_MARGIN, 1);
    const context = prepareCanvas(this.canvas, this.width, clientHeight);
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const rows = this.rows.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT));
    this.placeNames(first, rows);
    this.drawAxis(context, clientHeight);
    rows.forEach((row, place) => {
      const top = (first + place) * ROW_HEIGHT - scrollTop;
      context.fillStyle = themeValue("chosen");
      if (this.isChosen(row)) context.fillRect(0, top, this.width, ROW_HEIGHT);
      row.draw(new Track(context, this, top));
    });
    if (selection.range) this.drawRange(context, selection.range, clientHeight);
    byId("zoom-out").toggleAttribute("disabled", this.view.end - this.view.start >= WHOLE_TIME.end);
  }
}

function togglePath() {
  selection.isPathOnly = !selection.isPathOnly;
  selection.announce();
}
