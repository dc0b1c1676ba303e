// The bridge to Gradio's controls, which page.py wires up. Nothing here reaches the server.
import { on } from "./dom.js";
import { lab } from "./lab.js";

/** The properties that each control is known to have, so that only differences are sent to it. */
const known = {};
let wantedTab = null;

const sync = () => window.sepcoreSync?.();

export function showTab(name) {
  wantedTab = name;
  sync();
  scrollTo({ top: 0 });
}

function updateOf(name) {
  const state = (known[name] ??= {});
  const update = { __type__: "update" };
  for (const [property, value] of Object.entries(lab.form[name] ?? {})) {
    const stillMoving = property === "value" && lab.changes.has(name);
    if (stillMoving || JSON.stringify(state[property]) === JSON.stringify(value)) continue;
    update[property] = state[property] = value;
  }
  return update;
}

window.sepcore = {
  lab,
  sync,

  /** A control was moved. */
  input(name, value) {
    const state = (known[name] ??= {});
    if (value === null || value === state.value) return;
    state.value = value;
    lab.change({ [name]: value });
  },

  /** One update for each named control, then one for the tabs. */
  updates(names) {
    const tabs = { __type__: "update", ...(wantedTab && { selected: wantedTab }) };
    wantedTab = null;
    return [...names.map(updateOf), tabs];
  },
};

on("form", () => {
  sync();
  // The address bar is always a link to what is on screen.
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => name[0] === "_");
  const query = new URLSearchParams([...new URLSearchParams(lab.link), ...kept]).toString();
  rememberLater(location.pathname + (query && `?${query}`));
});

let timer;
function rememberLater(url) {
  clearTimeout(timer); // browsers limit how often the history may change
  timer = setTimeout(() => history.replaceState(history.state, "", url), 300);
}
