// The controls, drawn as lab/controls.py describes them. Each is built once and then updated in place, so that
// an answer never takes one away from under a finger or the focus.
import { button, fill, h, Panel, say } from "../core/dom.js";
import { lab } from "../core/lab.js";

/**
 * A widget makes an element and the function that shows a value in it.
 * @typedef {(control: any, move: (value: any) => void, ids: object) => [Node[], (control: any, value: any) => void]} Widget
 */

/** Rebuilds an element's children only when the choices have changed. */
function choicesIn(element, make) {
  let shown;
  return (choices) => {
    if (shown === JSON.stringify(choices)) return;
    shown = JSON.stringify(choices);
    const focused = element.contains(document.activeElement);
    fill(element, make(choices));
    return focused;
  };
}

/** @type {Widget} */
function radios({ name, label, widget }, move, described) {
  const group = h(`div.${widget}`, { role: "radiogroup", "aria-label": label, ...described });
  const radio = ([title, value]) =>
    h(
      "label",
      null,
      h("input", { type: "radio", name, value, onchange: () => move(value) }),
      h("span", null, title),
    );
  const offer = choicesIn(group, (choices) => choices.map(radio));
  const show = ({ choices }, chosen) => {
    const hadFocus = offer(choices);
    for (const [index, input] of group.querySelectorAll("input").entries())
      input.checked = choices[index][1] === chosen;
    if (hadFocus) group.querySelector(":checked")?.focus();
  };
  return [[h("span.label", { "aria-hidden": "true" }, label), group], show];
}

/** @type {Widget} */
function menu({ name, label }, move, described) {
  const select = h("select", { id: `${name}-input`, onchange: () => move(select.value), ...described });
  const offer = choicesIn(select, (choices) =>
    choices.map(([title, value]) => h("option", { value }, title)),
  );
  const show = ({ choices, disabled }, value) => {
    offer(choices);
    if (select.value !== value) select.value = value;
    select.disabled = Boolean(disabled);
  };
  return [[h("label.label", { for: select.id }, label), select], show];
}

/** @type {Widget} */
function slider({ name, label }, move, described) {
  const range = h("input", { type: "range", id: `${name}-input`, ...described });
  const box = h("input", { type: "number", "aria-label": `${label}, as a number` });
  const restore = () => {
    move(null);
    range.focus();
  };
  const reset = button("Default", restore, { "aria-label": `Default ${label}` });
  range.oninput = () => {
    box.value = range.value;
    move(range.valueAsNumber);
  };
  box.oninput = () => Number.isFinite(box.valueAsNumber) && move(box.valueAsNumber);
  const show = (control, value) => {
    const [min, max, step] = control.range;
    Object.assign(range, { min, max, step, value: value ?? control.value });
    Object.assign(box, { min, max, step });
    // A number that is half typed is left alone.
    const write = () => Object.assign(box, { value: value ?? control.value });
    const isBeyond = box.valueAsNumber > max || box.valueAsNumber < Math.min(min, 0);
    if (document.activeElement !== box || isBeyond) write();
    box.onblur = write;
    reset.hidden = !control.resettable;
  };
  return [[h("div.line", null, h("label.label", { for: range.id }, label), reset, box), range], show];
}

/** @type {Widget} */
function toggle({ label }, move, described) {
  const box = h("input", { type: "checkbox", onchange: () => move(box.checked), ...described });
  return [[h("label.switch", null, box, label)], (_, checked) => Object.assign(box, { checked })];
}

/** @type {Record<string, Widget>} */
const WIDGETS = { pills: radios, list: radios, menu, slider, switch: toggle };

function make(first) {
  if (first.widget === "panel") return { element: h(`sep-${first.element}`, first.attributes), show() {} };
  let gesture, drawn;
  const info = h("p.hint", { id: `${first.name}-info` });
  const move = (value) => {
    drawn = null;
    lab.act({ [gesture]: value });
  };
  const [parts, showValue] = WIDGETS[first.widget](first, move, { "aria-describedby": info.id });
  const show = (control) => {
    gesture = control.gesture ?? control.name;
    const value = lab.outbox.latest(gesture, control.value);
    if (drawn === JSON.stringify([control, value])) return;
    drawn = JSON.stringify([control, value]);
    showValue(control, value);
    say(info, control.info ?? "");
  };
  return { element: h("div.control", { id: first.name }, parts, info), show };
}

/** The controls of one `place`. */
class Controls extends Panel {
  follows = ["status"];
  /** Also those that are off the page for now: an upload goes on while another mixture is on screen. */
  made = new Map();

  draw() {
    const wanted = Object.values(lab.controls).filter(({ place }) => place === this.getAttribute("place"));
    const elements = wanted.map((control) => {
      const key = `${control.name} ${control.widget} ${control.label}`;
      if (!this.made.has(key)) this.made.set(key, make(control));
      const { element, show } = this.made.get(key);
      show(control);
      return element;
    });
    for (const child of [...this.children]) if (!elements.includes(child)) child.remove();
    for (const [index, element] of elements.entries())
      if (this.children[index] !== element) this.insertBefore(element, this.children[index] ?? null);
    this.hidden = !elements.length;
  }
}

class ControlPanel extends Panel {
  build() {
    const at = (place) => h("sep-controls", { place });
    const reset = button("Reset the model and its settings", () => lab.act({ settings: {} }));
    const more = h(
      "details",
      { id: "more" },
      h("summary", null, "More"),
      at("more"),
      h("div.toolbar", null, reset),
    );
    const [model, method] = [at("model"), at("method")];
    fill(this, at("mixture"), model, method, more);
    // On a narrow screen the controls lie below the player, but the model stays in view above it.
    const narrow = matchMedia("(max-width: 900px)");
    const place = () => {
      const above = document.getElementById("model-above");
      if (!narrow.matches) method.before(model);
      else if (above) above.append(model);
      else requestAnimationFrame(place);
    };
    narrow.addEventListener("change", place);
    place();
  }
}

customElements.define("sep-controls", Controls);
customElements.define("sep-control-panel", ControlPanel);
