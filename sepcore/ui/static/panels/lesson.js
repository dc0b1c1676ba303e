// A lesson's button on the Learn tab, and the card that guides its steps above the player.
import { button, fill, h, Panel, refill } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { showTab } from "../core/tabs.js";
import { playback } from "../player/playback.js";
import { shown } from "../player/shown.js";

const { lessons } = window.sepcorePage;

function begin(number) {
  shown.choose({ wanted: null });
  lab.act({ lesson: [number, 0] });
}

class LessonStart extends Panel {
  build() {
    const number = Number(this.getAttribute("number"));
    const start = async () => {
      begin(number);
      showTab("separate");
      await lab.outbox.settled();
      /** @type {HTMLElement} */ (document.querySelector("sep-lesson button"))?.focus({
        preventScroll: true,
      });
    };
    const label = `Set up the lab: ${lessons[number].title}`;
    fill(this, button("Set up the lab", start, { class: "action primary", "aria-label": label }));
  }
}

class Lesson extends Panel {
  follows = ["answer"];
  /** The number of the lesson whose answer is open. */
  answered = null;

  draw() {
    const { number, step } = lab.state.lesson ?? {};
    const lesson = lessons[number];
    this.hidden = !lesson;
    if (!lesson) return;
    const go = (index) => () => {
      lab.act({ lesson: [number, index] });
      playback.play();
    };
    const steps = lesson.steps.map(({ label }, index) =>
      button(label, go(index), { "aria-pressed": `${lab.onStep && index === step}` }),
    );
    const open = this.answered === number;
    const reveal = () => {
      this.answered = open ? null : number;
      this.draw();
    };
    const left =
      "You have left the lesson's steps, so its answer may not hold. Choose a step, and clear any paint or marks.";
    refill(
      this,
      h("p", null, h("span.eyebrow", null, `Lesson ${number + 1} · ${lesson.title}`), lesson.text),
      h("strong", null, lesson.question),
      !lab.onStep && h("p.notice", { role: "status" }, left),
      h(
        "div.toolbar",
        null,
        steps,
        h("span.spacer"),
        button("Answer", reveal, { "aria-expanded": `${open}` }),
        number + 1 < lessons.length && button("Next lesson", () => begin(number + 1)),
        button("Close", () => lab.act({ lesson: null }), { "aria-label": "Close the lesson" }),
      ),
      open && h("p.answer", null, lesson.answer),
    );
  }
}

customElements.define("sep-lesson-start", LessonStart);
customElements.define("sep-lesson", Lesson);
