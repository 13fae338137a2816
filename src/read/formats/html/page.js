// Fills in the fixed parts of the page, and starts the two that respond.

/** @param {number} count @param {string} one @param {string} many */
function countFigure(count, one, many) {
  return [count.toLocaleString("en"), count === 1 ? one : many];
}

function showOverview() {
  byId("title").textContent = byId("title").title = data.title;
  const times = data.states.map((_, state) => sum(threads.map((t) => t.stateTimes[state])));
  const figures = [
    [formatTime(data.duration), "wall"],
    ...(data.hasStates ? [[formatTime(times[RUNNING]), "CPU"]] : []),
    countFigure(data.processes.length, "process", "processes"),
    countFigure(threads.length, "thread", "threads"),
  ];
  for (const [figure, label] of figures) {
    byId("figures").append(element("span", element("b", figure), ` ${label}`));
  }
  times.forEach((time, state) => {
    if (!time) return;
    const [part, dot] = [element("div"), element("i")];
    part.style.flex = String(time);
    part.style.background = dot.style.background = `var(--state-${state})`;
    byId("split").append(part);
    byId("legend").append(
      element("span", dot, element("b", formatTime(time)), ` ${data.states[state]}`));
  });
  for (const [label, value] of data.notes) {
    byId("notes").append(element("span", `${label}: `, element("b", value)));
  }
}

/** @param {Timeline} timeline */
function showFindings(timeline) {
  for (const { kind, text, pid, tid } of data.findings) {
    const about = threads.filter((t) => t.process.pid === pid && (!tid || t.tid === tid));
    const button = element("button", element("b", kind), element("span", text));
    button.className = "finding";
    button.toggleAttribute("disabled", about.length === 0);
    button.addEventListener("click", () => timeline.reveal(about));
    byId("findings").append(button);
  }
}

function start() {
  const timeline = new Timeline();
  new FlameGraph();
  showOverview();
  showFindings(timeline);
  addEventListener("resize", () => selection.announce());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.draw());
  selection.announce();
}

start();
