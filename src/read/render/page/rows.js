// The kinds of row in the timeline, and which rows a list of threads gets.

const MOST_UNPACKED = 12;
/** The share of the running time with which a program gets lanes of its own. */
const OWN_LANE_SHARE = 0.05;
const MARKERS_IN_TOOLTIP = 5;

/** @typedef {Span & {process: Process, threads: Thread[]}} Life A process's listed threads. */

/** @param {Thread[]} some @returns {Life[]} */
function livesOf(some) {
  return groupBy(some, (thread) => thread.process).map((own) => ({
    process: own[0].process, threads: own,
    start: own.reduce((first, thread) => Math.min(first, thread.start), Infinity),
    end: own.reduce((last, thread) => Math.max(last, thread.end), 0),
  }));
}

/** @param {Thread} thread @param {number} time */
function describeSample(thread, time) {
  /** @type {string[]} */
  const lines = [];
  thread.visitSamples({ start: time, end: time + 1e-6 }, ({ node, state, isEstimated }) =>
    lines.push(`${thread.name} was ${data.states[state]}${
      isEstimated ? ", at a guess in" : ""}: ${formatStack(node)}`));
  return lines;
}

class Row {
  /** @param {string} label @param {string} note @param {string} style @param {Thread[]} some */
  constructor(label, note, style, some) {
    this.label = label;
    this.note = note;
    this.style = style;
    this.threads = some;
  }

  /** @param {Track} track */
  draw(track) {
    track.drawThreads(this.threads);
  }

  /** What a click at a time selects. @type {(time: number) => Thread[]} */
  threadsAt = () => this.threads;

  /** For the tooltip on its name. */
  summary() {
    const lives = livesOf(this.threads);
    return [lives.length === 1 ? lives[0].process.name : this.label,
      lives.length === 1 ? lives[0].process.command?.slice(0, 400) ?? "" : "",
      formatStates(stateTimesOf(this.threads, selection.span))];
  }

  /** For the tooltip at a time. @param {number} time @param {Span} near */
  describe(time, near) {
    const some = this.threadsAt(time);
    if (!some.length) return [];
    const [{ process, start, end }] = livesOf(some);
    if (some.length > 1) {
      return [`${process.name} (${process.id}) at ${formatMoment(time)}`,
        `${some.length} threads, ${formatTime(end - start)}`];
    }
    const [thread] = some;
    const markers = thread.markers.filter((marker) => overlap(marker, near) >= 0);
    const more = markers.length - MARKERS_IN_TOOLTIP;
    return [`${thread.label} (${thread.tid}) at ${formatMoment(time)}`,
      ...markers.slice(0, MARKERS_IN_TOOLTIP).flatMap(describeMarker),
      more > 0 ? `and ${more} more markers` : "", ...describeSample(thread, time)];
  }
}

class ThreadRow extends Row {
  /** @param {Thread} thread @param {boolean} isNested */
  constructor(thread, isNested) {
    const isProcess = thread.isMain && !isNested;
    super(isProcess ? thread.process.name : thread.name,
      isProcess ? thread.process.id : String(thread.tid),
      isProcess ? "main" : isNested ? "nested" : "", [thread]);
  }

  /** @param {Track} track */
  draw(track) {
    super.draw(track);
    track.drawMarkers(this.threads[0].markers);
  }
}

/** Processes that follow one another. */
class Lane extends Row {
  /** @param {string} label @param {Life[]} lives */
  constructor(label, lives) {
    super(label, `× ${lives.length}`, "lane", lives.flatMap((life) => life.threads));
    this.lives = lives;
  }

  /** @param {number} time */
  threadsAt = (time) =>
    this.lives.find(({ start, end }) => start <= time && time <= end)?.threads ?? [];

  /** @param {Track} track */
  draw(track) {
    super.draw(track);
    for (const life of this.lives) {
      const { kind, detail, name } = life.process;
      track.drawCaption(life, kind === this.label ? detail ?? name : name);
    }
    const chosen = this.lives.filter((life) => selection.chosen.has(life.threads[0]));
    track.drawBars(chosen, "text", BAND_HEIGHT + 1, MARKER_HEIGHT);
  }
}

class PathRow extends Row {
  /** @param {Thread[]} some */
  constructor(some) {
    super("Critical path", "", "path", some);
  }

  /** @param {number} time */
  threadsAt = (time) => this.threads.filter(({ legs }) =>
    legs.some(({ start, end }) => start <= time && time < end)).slice(0, 1);

  /** @param {Track} track */
  draw(track) {
    track.drawStates((visit) => this.threads.forEach((t) => t.visitPath(track.view, visit)));
    for (const thread of this.threads) {
      thread.legs.forEach((leg) => track.drawCaption(leg, thread.label));
    }
  }

  summary() {
    return [this.label, "What the run had to wait for. A blue line marks it in the other rows."];
  }
}

/** The counters of one name, summed over the selected processes. */
class CounterRow extends Row {
  /** @param {Counter[]} counters */
  constructor(counters) {
    super(counters[0].name, "", "counter", []);
    this.counters = counters;
    this.isMemory = ["Resident memory", "Live allocations"].includes(this.label);
  }

  /** @param {number} level */
  format = (level) => this.counters[0].unit === "bytes" ? formatBytes(level)
    : this.counters[0].unit === "percent" ? formatShare(level, 1) : level.toLocaleString("en");

  /** The highest level in each of `count` parts of the span. */
  levels(/** @type {Span} */ span, /** @type {number} */ count) {
    const processes = new Set(selection.included.map((thread) => thread.process));
    const sums = new Float64Array(count);
    /** @param {number} time */
    const columnOf = (time) => Math.floor(((time - span.start) / (span.end - span.start)) * count);
    for (const { process, points } of this.counters) {
      if (process >= 0 && !processes.has(data.processes[process])) continue;
      const own = new Float64Array(count).fill(-Infinity);
      for (let at = 0; at < points.length; at += 2) {
        const last = Math.min(columnOf(points[at + 2] ?? points[at]), count - 1);
        for (let x = Math.max(columnOf(points[at]), 0); x <= last; x++) {
          own[x] = Math.max(own[x], points[at + 1]);
        }
      }
      own.forEach((level, x) => (sums[x] += isFinite(level) ? level : 0));
    }
    return sums;
  }

  /** @param {Track} track */
  draw(track) {
    track.drawLevels(
      this.levels(track.view, track.width), this.format, this.isMemory ? "memory" : "level");
  }

  summary() {
    const highest = Math.max(...this.levels(common(selection.span, WHOLE_TIME), 1000));
    return [this.label, `Up to ${this.format(highest)} ${this.counters[0].process < 0
      ? "on the whole machine" : "in the selected processes together"}`];
  }

  /** @param {number} time */
  describe(time) {
    const [level] = this.levels({ start: time, end: time + 1e-6 }, 1);
    return [`${this.label} at ${formatMoment(time)}`, this.format(level)];
  }
}

/** @param {Life} life */
function rowsOfProcess({ process, threads: own }) {
  if (own.length === 1 && own[0].isMain) return [new ThreadRow(own[0], false)];
  return [new Row(process.name, process.id, "main", own),
    ...own.map((thread) => new ThreadRow(thread, true))];
}

/** @param {string} label @param {Life[]} lives */
function packLanes(label, lives) {
  /** @type {Life[][]} */
  const lanes = [];
  for (const life of ranked(lives, ({ start }) => -start)) {
    const free = lanes.find((lane) => lane[lane.length - 1].end <= life.start);
    if (!free?.push(life)) lanes.push([life]);
  }
  return lanes.flatMap((lane) =>
    (lane.length === 1 && lane[0].threads.length === 1 ? rowsOfProcess(lane[0])
      : new Lane(label, lane)));
}

/** Among many processes, those that last under half of the span share lanes. */
function rowsByProcess(/** @type {Thread[]} */ listed, /** @type {Span} */ span) {
  const lives = livesOf(listed);
  /** @param {Life} life */
  const isShort = (life) =>
    lives.length > MOST_UNPACKED && overlap(life, span) < (span.end - span.start) / 2;
  /** @param {Life[]} some */
  const running = (some) => stateTimesOf(some.flatMap((life) => life.threads), span)[RUNNING];
  const kinds = ranked(groupBy(lives.filter(isShort), (life) => life.process.kind), running);
  const least = OWN_LANE_SHARE * running(kinds.flat());
  const busy = kinds.filter((kind) => running(kind) >= least);
  return [...lives.filter((life) => !isShort(life)).flatMap(rowsOfProcess),
    ...busy.flatMap((kind) => packLanes(kind[0].process.kind, kind)),
    ...packLanes("others", kinds.slice(busy.length).flat())];
}

/** @param {Thread[]} listed @param {Span} span @param {string} order @returns {Row[]} */
function rowsOf(listed, span, order) {
  /** @param {Thread} thread */
  const rankOf = (thread) => order === "duration" ? overlap(thread, span)
    : order === "running" ? thread.stateTimes(span)[RUNNING]
      : sum(thread.stateTimes(span).slice(BLOCKED + 1, -1));
  const onPath = listed.filter((thread) => thread.legs.length);
  const used = data.counters.filter(({ points }) => points.some((value, at) => at % 2 && value));
  const counters = groupBy(used, ({ name }) => name).map((own) => new CounterRow(own));
  const memory = counters.filter((row) => row.isMemory);
  return [...(onPath.length ? [new PathRow(onPath)] : []), ...memory,
    ...(order === "process" ? rowsByProcess(listed, span)
      : ranked(listed, rankOf).map((thread) => new ThreadRow(thread, false))),
    ...counters.filter((row) => !row.isMemory)];
}
