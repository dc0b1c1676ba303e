// The address bar is always a link to what is on screen.
import { on } from "../core/events.js";
import { inTab } from "../core/storage.js";
import { shown } from "../player/shown.js";

const GRADIOS = /^(__|view$)/; // its parameters in the address
const SETTLING_MS = 300; // browsers limit how often the history may change

const parameters = (wanted) =>
  [...new URLSearchParams(location.search)].filter(([name]) => GRADIOS.test(name) === wanted);

/** The address's query, unless this tab wrote it: after a reload, its own state says more than the link. */
export function linkToOpen() {
  const query = new URLSearchParams(parameters(false)).toString();
  return query === (inTab.get("address") ?? "") ? null : query;
}

let timer;

function write() {
  const link = new URLSearchParams(shown.link);
  const query = new URLSearchParams([...link, ...parameters(true)]).toString();
  history.replaceState(history.state, "", location.pathname + (query && `?${query}`));
  inTab.set("address", link.toString());
  // A Space shows the page in a frame, and copies this to its own address. A link holds nothing private.
  if (parent !== window) parent.postMessage({ queryString: query }, "*");
}

for (const name of ["answer", "shown"]) {
  on(name, () => {
    clearTimeout(timer);
    timer = setTimeout(write, SETTLING_MS);
  });
}
