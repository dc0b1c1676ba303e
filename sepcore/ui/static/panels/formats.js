// The format of the stems that a visitor downloads: one choice, wherever it is offered.
import { h } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { inTab } from "../core/storage.js";

const { formats } = window.sepcorePage;
const named = (wanted) => formats.find(({ name }) => name === wanted) ?? formats[0];

export let format = named(inTab.get("format"));

export function formatMenu() {
  const options = formats.map(({ name, title }) =>
    h("option", { value: name, selected: name === format.name }, title),
  );
  const select = h("select", { "aria-label": "Format of the stems" }, options);
  select.onchange = () => {
    format = named(select.value);
    inTab.set("format", format.name);
    emit("format");
  };
  on("format", () => Object.assign(select, { value: format.name }));
  return select;
}
