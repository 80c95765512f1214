// The card of the current event, the list beside it, and the keys and buttons.

const STEP_S = 0.02;
const SHORTEST_S = 0.02;
const ADDED_S = 0.3;

const element = (id) => document.getElementById(id);
const listItems = new Map();
const undoable = [];
let current = null;
let isUnsaved = Boolean(recall(`${review.key}/unsaved`));

const shownEvents = () => allEvents().filter((event) => event.found.excerpt);
const colourOf = (label) => review.colours[review.classes.indexOf(label)];
const toMilliseconds = (seconds) => Math.round(1000 * seconds) / 1000;

function make(tag, text = "", label = null) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (label !== null) made.style.setProperty("--colour", colourOf(label));
  return made;
}

function makeKey(label, text = label) {
  return Object.assign(make("span", text, label), { className: "key" });
}

/** Write a time as a player does: 1:02:03.45. */
function clock(seconds) {
  const text = new Date(10 * Math.round(100 * seconds)).toISOString().slice(14, 22);
  return seconds < 3600 ? text.replace(/^0/, "") : `${Math.floor(seconds / 3600)}:${text}`;
}

function percentAt(seconds) {
  const { start, stop } = current.found.excerpt;
  return (100 * (seconds - start)) / (stop - start);
}

function place(box, { onset, offset }) {
  box.style.left = `${Math.max(0, percentAt(onset))}%`;
  box.style.right = `${100 - percentAt(offset)}%`;
}

function setUnsaved(value) {
  isUnsaved = value;
  remember(`${review.key}/unsaved`, value);
}

function say(text) {
  element("notice").textContent = text;
  element("notice").hidden = !text;
}

function drawListItem(event) {
  const { label, onset, score, verdict, isNearMiss } = state(event);
  const item = listItems.get(event) ?? make("li");
  item.className = verdict ?? "";
  item.title = event.recording.file;
  item.onclick = () => show(event);
  const key = makeKey(label, isNearMiss && !verdict ? `${label} (near miss)` : label);
  item.replaceChildren(key, make("span", clock(onset)), make("span", score?.toFixed(2)));
  listItems.set(event, item);
  return item;
}

function drawList() {
  element("list").replaceChildren(...shownEvents().map(drawListItem));
}

function drawProgress() {
  const verdicts = shownEvents().map((event) => state(event).verdict);
  const nChecked = verdicts.filter(Boolean).length;
  element("progress").textContent = `${nChecked} of ${verdicts.length} checked${review.nLeftOut ? ` · ${review.nLeftOut} left out` : ""}`;
  element("save").classList.toggle("unsaved", isUnsaved);
  element("save").title = isUnsaved ? "Some decisions are not in a saved table yet" : "";
  for (const bar of element("meter").children) {
    bar.style.width = `${(100 * verdicts.filter((verdict) => verdict === bar.className).length) / verdicts.length}%`;
  }
  if (isStoreBroken) say("This browser does not keep your decisions. Save the table before you close the page.");
}

function neighbours() {
  const { start, stop } = current.found.excerpt;
  return allEvents()
    .filter((event) => event !== current && isSameSound(event, current))
    .map(state)
    .filter(({ onset, offset, verdict }) => verdict !== "rejected" && onset < stop && offset > start);
}

function drawNeighbour(neighbour) {
  const box = make("span", neighbour.verdict ? neighbour.label : `${neighbour.label}?`, neighbour.label);
  place(box, neighbour);
  return box;
}

function drawCard() {
  const { label, onset, offset, score, verdict, isNearMiss, channel, excerpt } = state(current);
  const about = [current.recording.file, channel && `channel ${channel}`, score !== null && `score ${score.toFixed(2)}`];
  const doubt = isNearMiss ? "near miss: counts if accepted" : "not checked";
  element("card").hidden = false;
  element("card").style.setProperty("--colour", colourOf(label));
  element("question").textContent = verdict ? label : `${label}?`;
  element("verdict").textContent = verdict ?? doubt;
  element("verdict").className = `badge ${verdict ?? ""}`;
  element("about").textContent = about.filter(Boolean).join(" · ");
  element("start").textContent = clock(excerpt.start);
  element("edges").textContent = `${clock(onset)} – ${clock(offset)} (${(offset - onset).toFixed(2)} s)`;
  element("stop").textContent = clock(excerpt.stop);
  element("neighbours").replaceChildren(...neighbours().map(drawNeighbour));
  element("undo").disabled = !undoable.length;
  place(element("span"), { onset, offset });
  drawListItem(current);
  drawProgress();
}

function followSound() {
  const seconds = playingAt();
  element("cursor").hidden = seconds === null;
  element("play").firstChild.textContent = seconds === null ? "Play " : "Stop ";
  if (seconds === null) return;
  element("cursor").style.left = `${percentAt(seconds)}%`;
  requestAnimationFrame(followSound);
}

function play(onset = current.found.excerpt.start, offset = current.found.excerpt.stop) {
  playSound(current.found.excerpt, onset, offset).then(followSound, (error) => say(`The sound cannot be played: ${error}`));
}

function playEvent() {
  play(state(current).onset, state(current).offset);
}

function show(event, plays = element("autoplay").checked) {
  if (!event) return;
  stopSound();
  listItems.get(current)?.setAttribute("aria-current", false);
  current = event;
  element("spectrogram").src = `data:image/jpeg;base64,${event.found.excerpt.picture}`;
  drawCard();
  const [list, item] = [element("list"), listItems.get(event)];
  item.setAttribute("aria-current", true);
  list.scrollTop = item.offsetTop - list.clientHeight / 2;
  if (plays) play();
}

function step(by) {
  const events = shownEvents();
  show(events[events.indexOf(current) + by]);
}

/** Change the current event. Whoever moves or relabels an event accepts it. */
function change(values, isNewStep = true) {
  const { label, onset, offset } = state(current);
  if (isNewStep) undoable.push([current, current.decision]);
  setDecision(current, { verdict: "accepted", label, onset, offset, ...values });
  setUnsaved(true);
  say("");
  drawCard();
}

/** Give a verdict, and go on to the next event that has none. */
function decide(values) {
  change(values);
  const events = shownEvents();
  const at = events.indexOf(current.parent ?? current);
  const next = [...events.slice(at), ...events.slice(0, at)].find((event) => !state(event).verdict);
  if (next) show(next);
  else say("All are checked. Save the table to use your decisions.");
}

function undo() {
  if (!undoable.length) return;
  const [event, decision] = undoable.pop();
  setDecision(event, decision);
  setUnsaved(true);
  say("");
  if (event.parent && !decision) {
    event.parent.added.pop();
    drawList();
    show(event.parent);
  } else show(event);
}

function moveEdge(edge, seconds, isNewStep = true) {
  const { onset, offset, excerpt } = state(current);
  const [least, most] = edge === "onset" ? [excerpt.start, offset - SHORTEST_S] : [onset + SHORTEST_S, excerpt.stop];
  change({ [edge]: toMilliseconds(Math.max(least, Math.min(most, seconds))) }, isNewStep);
}

function nudge(edge, by) {
  moveEdge(edge, state(current)[edge] + by * STEP_S);
  playEvent();
}

/** Add an event where the sound is playing, or else on the side of the current one that has more room. */
function addMissed() {
  const { onset, offset, excerpt } = state(current);
  const isRoomBefore = onset - excerpt.start > excerpt.stop - offset + STEP_S;
  const middle = playingAt() ?? (isRoomBefore ? (excerpt.start + onset) / 2 : (offset + excerpt.stop) / 2);
  const event = addEvent(current.parent ?? current);
  show(event, false);
  change({
    onset: toMilliseconds(Math.max(excerpt.start, middle - ADDED_S / 2)),
    offset: toMilliseconds(Math.min(excerpt.stop, middle + ADDED_S / 2)),
  });
  drawList();
}

function save() {
  if (!allEvents().some((event) => state(event).verdict)) return say("There is nothing to save yet.");
  downloadTable(element("context").checked);
  setUnsaved(false);
  drawProgress();
  say(`${review.tableName} is among your downloads. Put it ${review.destination}.`);
}

function secondsAt(pointer) {
  const { left, width } = element("sound").getBoundingClientRect();
  const { start, stop } = current.found.excerpt;
  return start + ((pointer.clientX - left) / width) * (stop - start);
}

function dragEdge(press) {
  const handle = press.currentTarget;
  const grip = secondsAt(press) - state(current)[handle.dataset.edge];
  let hasMoved = false;
  handle.setPointerCapture(press.pointerId);
  handle.onpointermove = (move) => {
    if (!hasMoved && Math.abs(move.clientX - press.clientX) < 2) return;
    moveEdge(handle.dataset.edge, secondsAt(move) - grip, !hasMoved);
    hasMoved = true;
  };
  handle.onlostpointercapture = () => {
    handle.onpointermove = null;
    playEvent();
  };
}

const ACTIONS = {
  accept: () => decide({}),
  reject: () => decide({ verdict: "rejected" }),
  play: () => (playingAt() === null ? play() : stopSound()),
  "play-event": playEvent,
  add: addMissed,
  previous: () => step(-1),
  next: () => step(1),
  undo,
  save,
};
const KEYS = new Map([
  ["a", ACTIONS.accept],
  ["r", ACTIONS.reject],
  [" ", ACTIONS.play],
  ["e", playEvent],
  ["m", addMissed],
  ["u", undo],
  ["s", save],
  ["arrowup", ACTIONS.previous],
  ["arrowdown", ACTIONS.next],
  ["arrowleft", (press) => nudge(press.shiftKey ? "offset" : "onset", -1)],
  ["arrowright", (press) => nudge(press.shiftKey ? "offset" : "onset", 1)],
]);
const CONTROL_KEYS = new Map([["z", undo], ["s", save]]);

function onKey(press) {
  const key = press.key.toLowerCase();
  const action = (press.ctrlKey || press.metaKey ? CONTROL_KEYS : KEYS).get(key);
  const isForControl = key === " " && press.target.matches("button, input");
  if (!action || press.altKey || isForControl || (!current && action !== save)) return;
  press.preventDefault();
  // A key that is held down must not pass verdicts on events that nobody heard.
  if (!press.repeat || key.startsWith("arrow")) action(press);
}

function addClassButton(label, index) {
  const button = make("button");
  button.append(makeKey(label, `It is ${label} `));
  button.onclick = () => decide({ label });
  if (index < 9) {
    button.append(make("kbd", index + 1));
    KEYS.set(String(index + 1), button.onclick);
  }
  element("classes").append(button);
}

function keepSetting(box, key) {
  box.checked = recall(key) ?? box.checked;
  box.onchange = () => remember(key, box.checked);
}

for (const [id, action] of Object.entries(ACTIONS)) element(id).onclick = action;
for (const handle of document.querySelectorAll(".edge")) {
  handle.onpointerdown = dragEdge;
  // Or a quick drag would count as a fling, and the next tap would only stop that.
  handle.addEventListener("touchstart", (touch) => touch.preventDefault());
}
review.classes.forEach(addClassButton);
keepSetting(element("autoplay"), "autoplay");
keepSetting(element("context"), `${review.key}/context`);
element("notice").onclick = () => say("");
element("spectrogram").onclick = (click) => play(secondsAt(click));
element("span").onclick = (click) => click.target === element("span") && playEvent();
addEventListener("keydown", onKey);
// A control that was clicked would keep the focus, and take the next Space for itself.
addEventListener("click", (click) => click.detail && setTimeout(() => document.activeElement.blur()));
addEventListener("beforeunload", (leaving) => isStoreBroken && isUnsaved && leaving.preventDefault());

drawList();
drawProgress();
show(shownEvents().find((event) => !state(event).verdict) ?? shownEvents()[0], false);
if (!current) say("There are no events to check.");
