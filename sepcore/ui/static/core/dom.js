// Building elements. Text always goes in as text, so a file name can never become markup.

import { on } from "./events.js";

function build(element, classes, attributes, children) {
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/**
 * An HTML element from "tag.class.class".
 * @param {string} selector
 * @param {Record<string, any> | null} [attributes] A name that starts with "on" adds a listener.
 * @returns {any}
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

let pressed = null;
const postponed = new Map();

function press(event) {
  // A menu's list opens over the page, and may never report the release.
  pressed = event.type === "pointerdown" && !event.target.closest("select") ? event.target : null;
}

for (const name of ["pointerdown", "click"]) addEventListener(name, press, true);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => setTimeout(released), true);

function released() {
  pressed = null;
  for (const [element, children] of postponed) refill(element, children);
}

/** Like `fill`, for controls: a click under way is not lost, and the focus returns to the same data-key. */
export function refill(element, ...children) {
  if (element.contains(pressed)) return void postponed.set(element, children);
  postponed.delete(element);
  const key = element.contains(document.activeElement) && document.activeElement.getAttribute("data-key");
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Whether two lists of nodes differ in their text at most. Each pair of texts is added to `texts`. */
function alike(shown, wanted, texts) {
  const same = (a, b) => {
    if (a.nodeName !== b.nodeName) return false;
    if (a instanceof Text) return texts.push([a, b]);
    return (
      a.checked === b.checked &&
      a.attributes.length === b.attributes.length &&
      b.getAttributeNames().every((name) => a.getAttribute(name) === b.getAttribute(name)) &&
      alike([...a.childNodes], [...b.childNodes], texts)
    );
  };
  return shown.length === wanted.length && shown.every((node, place) => same(node, wanted[place]));
}

/**
 * Like `refill`, but where only text differs it rewrites just that, which spares the browser styling and
 * painting it all anew. The elements then keep their earlier listeners.
 */
export function amend(element, ...children) {
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const texts = [];
  if (!alike([...element.childNodes], nodes, texts)) return refill(element, nodes);
  postponed.delete(element);
  for (const [shown, wanted] of texts) if (shown.data !== wanted.data) shown.data = wanted.data;
}

/** Whether a key that is pressed here is meant for a box, and is no shortcut. */
export const isTyping = (target) =>
  target.matches("textarea, select, input:not([type=radio], [type=range], [type=checkbox])");

/** Leaves equal text alone, which a screen reader would otherwise read out again. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const button = (label, onclick, attributes = {}) =>
  h("button.action", { type: "button", "data-key": label, onclick, ...attributes }, label);

/** A row of radio buttons from [label, value] pairs. */
export function pills(label, options, chosen, choose) {
  const pill = ([text, value]) => {
    const attributes = {
      type: "radio",
      name: label,
      checked: value === chosen,
      "data-key": `${label} ${value}`,
    };
    return h(
      "label",
      null,
      h("input", { ...attributes, onchange: () => choose(value) }),
      h("span", null, text),
    );
  };
  return h("div.pills", { role: "radiogroup", "aria-label": label }, options.map(pill));
}

export const colourOf = (source) => `var(--source-${source % 6})`;
export const swatch = (source) => h("span.swatch", { style: `--colour: ${colourOf(source)}` });

export function table(caption, header, rows) {
  const head = h(
    "tr",
    null,
    header.map((cell) => h("th", { scope: "col" }, cell)),
  );
  const whole = h("table", { "aria-label": caption }, h("thead", null, head), h("tbody", null, rows));
  return h("div.table-frame", { tabindex: 0, role: "group", "aria-label": caption }, whole);
}

export const row = (label, cells, attributes = null) =>
  h(
    "tr",
    attributes,
    h("th", { scope: "row" }, label),
    cells.map((cell) => h("td", null, cell)),
  );

/** A place to choose or drop files. It filters nothing: the server goes by content, not by extension. */
export function filePicker(label, onFiles, { multiple = false } = {}) {
  const input = h("input", { type: "file", multiple, "aria-label": label });
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) onFiles(files);
  };
  return h("label.picker", null, input, h("span", null, label));
}

export function saveAs(name, content) {
  const href = content instanceof Blob ? URL.createObjectURL(content) : content;
  h("a", { href, download: name }).click();
  if (content instanceof Blob) setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A part of the page. `draw` runs after any event in `follows`, and whenever it is shown or changes width. */
export class Panel extends HTMLElement {
  /** @type {string[]} */
  follows = [];
  /** As last laid out. Asking the browser in the middle of a redraw would make it lay the page out again. */
  laidOutWidth = 0;
  #built = false;

  connectedCallback() {
    if (this.#built) return this.draw();
    this.#built = true;
    this.classList.add("sep");
    this.build();
    for (const name of this.follows) on(name, () => this.isConnected && this.draw());
    new ResizeObserver(() => {
      if (this.laidOutWidth === this.clientWidth) return;
      this.laidOutWidth = this.clientWidth;
      requestAnimationFrame(() => this.draw());
    }).observe(this);
    this.draw();
  }

  get shown() {
    return this.laidOutWidth > 0;
  }

  build() {}
  draw() {}
}
