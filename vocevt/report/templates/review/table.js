// The table that is saved. docs/review.md describes its rows.

const COLUMNS = ["file", "onset", "offset", "label", "score", "channel", "decision", "found_as"];

/** Join the [onset, offset] stretches that overlap or touch. */
function merge(stretches) {
  const merged = [];
  for (const [onset, offset] of [...stretches].sort((one, other) => one[0] - other[0])) {
    const last = merged.at(-1);
    if (last && onset <= last[1]) last[1] = Math.max(last[1], offset);
    else merged.push([onset, offset]);
  }
  return merged;
}

function subtract(stretches, holes) {
  const sortedHoles = merge(holes);
  return merge(stretches).flatMap(([onset, offset]) => {
    const pieces = [];
    for (const [first, last] of sortedHoles.filter((hole) => hole[0] < offset && hole[1] > onset)) {
      if (first > onset) pieces.push([onset, first]);
      onset = last;
    }
    return onset < offset ? [...pieces, [onset, offset]] : pieces;
  });
}

const edgesOf = ({ onset, offset }) => [onset, offset];

/** List what was heard and judged: each event as found and as it is now, since what was trimmed off is garbage. */
function judgedStretches(events, withContext) {
  const stretches = [];
  for (const event of events) {
    const { verdict, excerpt } = state(event);
    if (verdict) stretches.push(edgesOf(state(event)));
    if (event.decision && !event.parent) stretches.push(edgesOf(event.found));
    if (event.decision && excerpt && withContext) stretches.push([excerpt.start, excerpt.stop]);
  }
  return stretches;
}

/** Mark what training may use of one channel. No mark covers an event of its class that has no verdict. */
function markRows(events, earlierMarks, withContext) {
  const rows = [];
  const add = (label, stretches) => rows.push(...stretches.map(([onset, offset]) => ({ onset, offset, label })));
  const earlier = (label) => earlierMarks.filter((mark) => mark.label === label).map(edgesOf);
  const open = events.map(state).filter((event) => !event.verdict);
  const judged = [...judgedStretches(events, withContext), ...earlier("")];
  const forAll = subtract(judged, open.map(edgesOf));
  add(review.labels.annotated, forAll);
  for (const label of review.classes) {
    const holes = [...forAll, ...open.filter((event) => event.label === label).map(edgesOf)];
    add(`${review.labels.annotated} ${label}`, subtract([...judged, ...earlier(label)], holes));
  }
  if (!rows.length) {
    // A channel without any mark would count as checked. This one is shorter than a frame.
    const [[free]] = subtract([[0, Infinity]], open.map((event) => [event.onset - 0.001, event.offset]));
    add(review.labels.annotated, [[free, free + 0.001]]);
  }
  // A rejection is garbage for all classes, which must not settle another event in the same place.
  const rejected = events.map(state).filter((event) => event.verdict === "rejected");
  const isInRejected = (event) => rejected.some((other) => other.onset < event.offset && event.onset < other.offset);
  add(review.labels.unscored, open.filter(isInRejected).map(edgesOf));
  return rows;
}

function eventRow(event) {
  const { onset, offset, label, score, verdict, channel } = state(event);
  return {
    onset,
    offset,
    label: verdict === "rejected" ? review.labels.garbage : label,
    score,
    channel,
    decision: verdict ?? "unchecked",
    found_as: event.parent ? "" : event.found.label,
  };
}

function recordingRows(recording, events, withContext) {
  if (!events.some((event) => state(event).verdict)) return [];
  const rows = events.filter((event) => state(event).verdict || !event.found.isNearMiss).map(eventRow);
  for (const channel of new Set(events.map((event) => event.found.channel))) {
    const marks = markRows(
      events.filter((event) => event.found.channel === channel),
      recording.marks.filter((mark) => [null, channel].includes(mark.channel)),
      withContext,
    );
    rows.push(...marks.map((mark) => ({ ...mark, channel })));
  }
  rows.push(...recording.unscored);
  return rows.sort((one, other) => one.onset - other.onset).map((row) => ({ file: recording.file, ...row }));
}

/** Quote a cell as CSV asks, and put an apostrophe before text that a spreadsheet would run as a formula. */
function csvCell(value) {
  if (typeof value === "number") return Number(value.toFixed(7));
  const text = (value ?? "").replace(/^(?='*[=+\-@\t\r])/, "'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function tableText(withContext) {
  const byRecording = new Map(review.recordings.map((recording) => [recording, []]));
  for (const event of allEvents()) byRecording.get(event.recording).push(event);
  const rows = [...byRecording].flatMap(([recording, events]) => recordingRows(recording, events, withContext));
  const columns = COLUMNS.filter((column) => column !== "channel" || rows.some((row) => row.channel));
  const lines = [columns, ...rows.map((row) => columns.map((column) => csvCell(row[column])))];
  return lines.map((cells) => `${cells.join(",")}\n`).join("");
}

function downloadTable(withContext) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([tableText(withContext)], { type: "text/csv" }));
  link.download = review.tableName;
  link.click();
}
