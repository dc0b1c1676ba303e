// One line that tells a newcomer what they hear, and what to try next.
import { h } from "../core/dom.js";
import { on } from "../core/events.js";
import { lab } from "../core/lab.js";
import { live } from "../live/live.js";
import { playback } from "./playback.js";
import { MIXTURE, REMIX, shown } from "./shown.js";

const MIXTURE_SECONDS = 3.5;

function offerUpload() {
  lab.act({ origin: "upload" });
  document.getElementById("origin").scrollIntoView({ block: "center" });
}

function liveGuidance({ microphone, played }) {
  if (!live.playing)
    return microphone
      ? `Press Start and speak${played.length ? " over the sound that the lab adds" : ""}.`
      : "Press Start, and watch the mixture come apart as it arrives.";
  const next = "Try another model or mask as it runs.";
  return microphone ? `Speak, and watch your voice in its own row. ${next} Stop keeps the recording.` : next;
}

export function guidance() {
  const { result, track } = shown;
  const [first] = result.names;
  if (!first || lab.stale) return "";
  if (result.live) return liveGuidance(result.live);
  if (track === MIXTURE && !shown.chosen)
    return playback.playing
      ? `This is the mixture. In a moment you hear ${first} alone…`
      : `The sounds are already separated. Press Play, and hear the mixture turn into ${first} alone.`;
  if (track === MIXTURE) return "This is the mixture, which no model changes. Choose a row to hear its stem.";
  if (track === REMIX) return "This is all the stems together, at the levels set under Remix.";
  if (result.view === "truth")
    return "This is the perfect answer, which no method gave. Choose Stem to go back.";
  if (result.view === "error") return "This is what the stem has wrong: the fainter, the better.";
  const other = result.names.find((_, place) => result.ids[place] !== track);
  const own = ["upload", "record"].includes(lab.state.origin);
  const next = `Next, ${other ? `choose ${other}, ` : ""}try another model, or `;
  if (own) return `${next}take the stems from Download.`;
  return [next, h("button.link", { type: "button", onclick: offerUpload }, "use your own audio"), "."];
}

let timer = null;

// The first Play goes on from the mixture to a stem by itself.
for (const name of ["playback", "shown"]) {
  on(name, () => {
    const due = playback.playing && !shown.chosen && shown.track === MIXTURE && shown.result.ids.length;
    if (!due) timer = clearTimeout(timer);
    else if (playback.voice)
      timer ??= setTimeout(() => shown.choose({ wanted: shown.result.ids[0] }), 1000 * MIXTURE_SECONDS);
  });
}
