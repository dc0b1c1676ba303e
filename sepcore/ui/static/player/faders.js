// A level, a mute and a solo for each stem. They belong to a mixture, and outlast its results and a reload.
import { inTab } from "../core/storage.js";
import { gainsOf, heardLevels, UNTOUCHED } from "./levels.js";

const MIXTURES_KEPT = 20;

/** By mixture, then by the stem's part in it. */
const held = new Map(JSON.parse(inTab.get("faders") ?? "[]"));
const mixtureOf = (result) => result.file ?? result.subject;

function keep(result, byPart) {
  held.delete(mixtureOf(result));
  held.set(mixtureOf(result), byPart);
  inTab.set("faders", JSON.stringify([...held].slice(-MIXTURES_KEPT)));
}

export const faders = {
  /** @returns {import("./levels.js").Fader[]} */
  of(result) {
    const byPart = new Map(held.get(mixtureOf(result)));
    return (result.parts ?? []).map((part) => byPart.get(part) ?? UNTOUCHED);
  },

  move(result, source, change) {
    const fader = { ...this.of(result)[source], ...change };
    keep(result, [...new Map(held.get(mixtureOf(result))).set(result.parts[source], fader)]);
  },

  reset(result) {
    keep(result, []);
  },

  levels(result) {
    return heardLevels(this.of(result));
  },

  /** The remix, as `playback` takes it. */
  track(result) {
    const stems = result.tracks.filter(({ role }) => role === "estimate");
    const gains = gainsOf(this.levels(result), result.tracks[0].gain);
    return { wav: stems.map(({ wav }) => wav), gain: stems.map(({ gain }, place) => gain * gains[place]) };
  },
};
