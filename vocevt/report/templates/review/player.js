// Playing a part of an excerpt. Unlike an audio element, Web Audio starts and stops on the sample.

const player = { output: null, source: null, nRequests: 0, origin: 0 };

function stopSound() {
  player.nRequests += 1;
  player.source?.stop();
  player.source = null;
}

/** Play from `onset` to `offset`, in seconds of the recording. */
async function playSound(excerpt, onset, offset) {
  stopSound();
  const request = player.nRequests;
  player.output ??= new AudioContext();
  player.output.resume();
  const bytes = Uint8Array.from(atob(excerpt.sound), (character) => character.charCodeAt(0));
  const buffer = await player.output.decodeAudioData(bytes.buffer);
  if (request !== player.nRequests) return;
  const source = new AudioBufferSourceNode(player.output, { buffer });
  source.connect(player.output.destination);
  source.onended = () => {
    if (player.source === source) player.source = null;
  };
  source.start(0, Math.max(0, onset - excerpt.start), offset - onset);
  player.source = source;
  player.origin = player.output.currentTime - onset;
}

/** The time in the recording that is being played, or null. */
function playingAt() {
  return player.source ? player.output.currentTime - player.origin : null;
}
