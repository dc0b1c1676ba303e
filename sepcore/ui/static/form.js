// The bridge to Gradio's controls, which page.py wires up. Nothing here reaches the server.
import { on } from "./dom.js";
import { lab } from "./lab.js";

/** The properties that each control is known to have, so that only differences are sent to it. */
const known = {};
let wantedTab = null;

const GRADIOS = /^(__|view$)/; // its parameters in the address

function sync() {
  if (!window.sepcoreSync) return; // Gradio calls this once it has drawn the controls
  window.sepcoreSync();
  watcher.observe(document.querySelector("#controls") ?? document.body, { childList: true, subtree: true });
  groupRadios();
}

export function showTab(name) {
  wantedTab = name;
  sync();
  scrollTo({ top: 0 });
}

function updateOf(name) {
  const state = (known[name] ??= {});
  const update = { __type__: "update" };
  for (const [property, value] of Object.entries(lab.form[name] ?? {})) {
    const stillMoving = property === "value" && lab.pending(name) !== undefined;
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

/** Gradio gives a set of radio buttons no label and no shared name, which screen readers and arrow keys need. */
function groupRadios() {
  for (const group of document.querySelectorAll("#controls fieldset")) {
    group.setAttribute("role", "radiogroup");
    group.setAttribute("aria-label", group.querySelector("[data-testid=block-info]").textContent);
    for (const radio of group.querySelectorAll("input")) radio.name = group.id;
  }
}

const watcher = new MutationObserver(groupRadios);

on("form", () => {
  sync();
  // The address bar is always a link to what is on screen.
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => GRADIOS.test(name));
  const query = new URLSearchParams([...new URLSearchParams(lab.link), ...kept]).toString();
  rememberLater(location.pathname + (query && `?${query}`));
});

let timer;
function rememberLater(url) {
  clearTimeout(timer); // browsers limit how often the history may change
  timer = setTimeout(() => history.replaceState(history.state, "", url), 300);
}
