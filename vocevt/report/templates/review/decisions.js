// The events and what was decided about them. Each decision is stored under the recording's fingerprint and the
// event as it was found, so it also holds in a page that is made again, and two tabs do not undo each other.

const STORE = "vocevt.review/1/";
let isStoreBroken = false;

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(STORE + key));
  } catch {
    isStoreBroken = true;
    return null;
  }
}

function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(STORE + key);
    else localStorage.setItem(STORE + key, JSON.stringify(value));
  } catch {
    isStoreBroken = true;
  }
}

/** An event holds what was `found`, and the `decision` about it: null, or its verdict, label and edges. */
function makeEvent(found, parent = null, number = 0) {
  const recording = review.recordings[found.recording];
  const key = parent
    ? `${parent.key}/added/${number}`
    : [recording.key, found.channel, found.onset, found.offset, found.label].join("/");
  return { found, recording, parent, key, decision: recall(key), added: [] };
}

/** The event as it stands now. Its verdict is "accepted", "rejected" or null. */
function state(event) {
  return { ...event.found, ...event.decision };
}

/** Make room for an event that the detector missed in the sound around `parent`. */
function addEvent(parent) {
  const found = { ...parent.found, score: null, isNearMiss: false, verdict: null };
  const event = makeEvent(found, parent, parent.added.length);
  parent.added.push(event);
  return event;
}

function isSameSound(one, other) {
  return one.recording === other.recording && one.found.channel === other.found.channel;
}

const foundEvents = review.events.map((found) => makeEvent(found));

function restoreAddedEvents() {
  for (const parent of foundEvents) {
    while (recall(`${parent.key}/added/${parent.added.length}`)) {
      const event = addEvent(parent);
      const { onset, offset } = event.decision;
      // A page that was made from the saved table has it among the found ones.
      event.isInTable = foundEvents.some(
        (other) => isSameSound(event, other) && other.found.onset === onset && other.found.offset === offset,
      );
    }
  }
}

/** All events, in the page's order. Those without an excerpt are only carried into the table. */
function allEvents() {
  return foundEvents.flatMap((event) => [event, ...event.added.filter((one) => one.decision && !one.isInTable)]);
}

function setDecision(event, decision) {
  event.decision = decision;
  remember(event.key, decision);
}

restoreAddedEvents();
