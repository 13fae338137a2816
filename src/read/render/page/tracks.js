// Drawing in one row of the timeline.

const ROW_HEIGHT = 26;
const BAND_TOP = 3;
const BAND_HEIGHT = 16;
const MARKER_HEIGHT = 3;
const NARROWEST_CAPTION = 28;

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

class Track {
  /**
   * @param {CanvasRenderingContext2D} context @param {Timeline} timeline @param {number} top
   */
  constructor(context, timeline, top) {
    this.context = context;
    this.top = top + BAND_TOP;
    this.view = timeline.view;
    this.width = timeline.width;
    this.xOf = timeline.xOf.bind(timeline);
  }

  /**
   * Each column of pixels is divided by how its time was spent, so a short state stays visible.
   * @param {(visit: SampleVisitor) => void} visitAll
   */
  drawStates(visitAll) {
    const shares = data.states.map(() => new Float32Array(this.width));
    visitAll(({ state }, start, end) => {
      const [left, right] = [this.xOf(start), this.xOf(end)];
      for (let x = Math.floor(left); x < right; x++) {
        shares[state][x] += Math.min(x + 1, right) - Math.max(x, left);
      }
    });
    const filled = new Float32Array(this.width);
    for (const state of [...shares.keys()].filter((s) => s !== BLOCKED).concat(BLOCKED)) {
      this.context.fillStyle = themeValue(`state-${state}`);
      shares[state].forEach((share, x) => {
        if (!share) return;
        const height = Math.min(Math.max(share * BAND_HEIGHT, 1), BAND_HEIGHT - filled[x]);
        filled[x] += height;
        this.context.fillRect(
          snap(x), this.top + BAND_HEIGHT - filled[x], snap(x + 1) - snap(x), height);
      });
    }
  }

  /** @param {Span[]} spans @param {string} color @param {number} offset @param {number} height */
  drawBars(spans, color, offset, height) {
    this.context.fillStyle = themeValue(color);
    const hasTick = new Uint8Array(this.width);
    for (const { start, end } of spans) {
      if (end < this.view.start || start > this.view.end) continue;
      const left = Math.min(Math.max(this.xOf(start), 0), this.width - 2);
      const width = Math.min(this.xOf(end), this.width + 1) - left - 1;
      if (width <= 2 && hasTick[Math.floor(left)]) continue;
      hasTick[Math.floor(left)] = 1;
      this.context.fillRect(left, this.top + offset, Math.max(width, 2), height);
    }
  }

  /** With their legs of the path above. @param {Thread[]} some */
  drawThreads(some) {
    this.drawStates((visit) => some.forEach((thread) => thread.visitSamples(this.view, visit)));
    this.drawBars(some.flatMap((thread) => thread.legs), "accent", -2, 2);
  }

  /** @param {Span[]} markers */
  drawMarkers(markers) {
    this.context.globalAlpha = 0.6;
    this.drawBars(markers, "marker", BAND_HEIGHT + 1, MARKER_HEIGHT);
    this.context.globalAlpha = 1;
  }

  /** Parts a span from the one before, and names it if there is room. */
  drawCaption(/** @type {Span} */ span, /** @type {string} */ text) {
    const { context } = this;
    const left = Math.max(this.xOf(span.start), -1);
    const room = Math.min(this.xOf(span.end), this.width) - left;
    if (room < 4) return;
    context.fillStyle = themeValue("card");
    context.fillRect(snap(left), this.top, 1, BAND_HEIGHT);
    if (room < NARROWEST_CAPTION) return;
    context.font = "11px system-ui, sans-serif";
    const width = Math.min(context.measureText(text).width + 6, room - 4);
    context.save();
    context.beginPath();
    context.rect(left + 2, this.top + 2, width, BAND_HEIGHT - 4);
    context.clip();
    context.globalAlpha = 0.8;
    context.fill();
    context.globalAlpha = 1;
    context.fillStyle = themeValue("text");
    context.fillText(text, left + 5, this.top + 12);
    context.restore();
  }

  /**
   * @param {Float64Array} levels By column.
   * @param {(level: number) => string} format @param {string} color
   */
  drawLevels(levels, format, color) {
    const { context } = this;
    const highest = Math.max(...levels, 0);
    const lowest = Math.min(...levels, 0);
    if (highest === lowest) return;
    const scale = (BAND_HEIGHT + MARKER_HEIGHT) / (highest - lowest);
    context.fillStyle = themeValue(color);
    levels.forEach((level, x) => context.fillRect(
      snap(x), this.top + highest * scale, snap(x + 1) - snap(x), -level * scale));
    this.drawCaption(this.view, `up to ${format(highest)}`);
  }
}
