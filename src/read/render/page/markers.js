// The list of markers, and what a marker says of itself.

const MARKER_ROWS = 10;

/** @param {Marker} marker */
function stackOrigin({ thread, stackTid }) {
  const origin = threads.find(({ process, tid }) => process === thread.process && tid === stackTid);
  return `${origin?.name ?? "thread"} (${stackTid})`;
}

/** @param {Marker} marker */
function markerTitle({ name, start, end }) {
  return end > start ? `${name} (${formatTime(end - start)})` : name;
}

/** @param {Marker} marker */
function describeMarker(marker) {
  return [`◆ ${markerTitle(marker)} ${marker.details.slice(0, 400)}`,
    marker.node ? `Its stack, from ${stackOrigin(marker)}: ${formatStack(marker.node)}` : ""];
}

class MarkerList {
  search = /** @type {HTMLInputElement} */ (byId("marker-search"));
  order = /** @type {HTMLSelectElement} */ (byId("marker-order"));
  limit = MARKER_ROWS;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    byId("markers").hidden = threads.every((thread) => !thread.markers.length);
    selection.listeners.push(() => this.update());
    this.search.addEventListener("input", () => this.update());
    this.order.addEventListener("change", () => this.update());
    byId("more-markers").addEventListener("click", () => {
      this.limit *= 4;
      this.update();
    });
  }

  update() {
    const wanted = this.search.value.trim().toLowerCase();
    const found = selection.included.flatMap((thread) => thread.markers).filter((marker) =>
      overlap(marker, selection.span) >= 0 &&
      (!wanted || `${marker.name} ${marker.details}`.toLowerCase().includes(wanted)));
    const isByTime = this.order.value === "time";
    const shown = ranked(found, ({ start, end }) => (isByTime ? -start : end - start));
    byId("marker-count").textContent = countText(found.length, "marker", "markers").join(" ");
    byId("more-markers").hidden = found.length <= this.limit;
    byId("marker-rows").replaceChildren(...shown.slice(0, this.limit).map((m) => this.makeRow(m)));
  }

  /** @param {Marker} marker */
  makeRow(marker) {
    const { name, start, end, thread, details } = marker;
    const cells = [formatMoment(start), end > start ? formatTime(end - start) : "", name,
      thread.label, details.slice(0, 400)];
    const row = element("details", element("summary", ...cells.map((c) => element("span", c))));
    row.addEventListener("toggle", () => {
      if (row.children.length === 1) row.append(this.makeBody(marker));
    });
    return row;
  }

  /** @param {Marker} marker */
  makeBody(marker) {
    const { thread, details, node } = marker;
    const body = element("div", element("p", `On ${thread.name} (${thread.tid}). ${details}`));
    if (node) {
      body.append(element("p", `Its stack, from ${stackOrigin(marker)}:`),
        element("pre", stackOf(node).join("\n")));
    }
    if (marker.end > marker.start) {
      body.append(makeButton(() => {
        selection.chosen = new Set([thread]);
        this.timeline.setRange(common(marker, WHOLE_TIME));
      }, "Select its time"));
    }
    return body;
  }
}
