// What the player adds for a live scene: the headphones' switch, and word of any trouble.
import { fill, h, Panel, say } from "../core/dom.js";
import { emit } from "../core/events.js";
import { lab } from "../core/lab.js";
import { live } from "../live/live.js";

class LivePanel extends Panel {
  follows = ["shown", "playback", "live"];

  build() {
    const onchange = ({ target }) => {
      live.headphones = target.checked;
      emit("playback");
    };
    const box = h("input", { type: "checkbox", onchange });
    this.headphones = h("label.switch", null, box, "I am wearing headphones: play the sound");
    this.notice = h("p.notice", { role: "status", "data-kind": "prompt" });
    this.terms = h("p.hint", null, window.sepcorePage.privacy);
    fill(this, h("div.control", null, this.headphones, this.terms), this.notice, live.task.element);
  }

  draw() {
    const scene = lab.result?.live;
    this.headphones.parentElement.hidden = !scene?.microphone;
    say(this.notice, live.notice);
  }
}

customElements.define("sep-live", LivePanel);
