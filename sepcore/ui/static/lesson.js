// A lesson's button on the Learn tab, and the card that guides its steps above the player.
import { deck } from "./deck.js";
import { Panel, button, emit, fill, h, refill } from "./dom.js";
import { showTab } from "./form.js";
import { lab } from "./lab.js";
import { listening } from "./listening.js";

const course = { number: null, step: 0, answered: false };

function go(number, step) {
  if (number !== course.number) {
    course.answered = false;
    listening.choose({ source: 0, truth: false });
  }
  Object.assign(course, { number, step });
  lab.load(window.sepcorePage.lessons[number].steps[step].setup);
  emit("lesson");
}

class LessonStart extends Panel {
  build() {
    const number = Number(this.getAttribute("number"));
    const start = () => {
      go(number, 0);
      showTab("separate");
      // After Gradio has shown the tab.
      setTimeout(() => document.querySelector("sep-lesson button")?.focus({ preventScroll: true }), 300);
    };
    const label = `Set up the lab: ${window.sepcorePage.lessons[number].title}`;
    fill(this, button("Set up the lab", start, { class: "action primary", "aria-label": label }));
  }
}

class Lesson extends Panel {
  follows = ["lesson"];

  draw() {
    const { lessons } = window.sepcorePage;
    const { number } = course;
    this.hidden = number === null;
    if (this.hidden) return;
    const lesson = lessons[number];
    const step = ({ label }, index) => {
      const choose = () => {
        go(number, index);
        deck.play();
      };
      return button(label, choose, { "aria-pressed": `${index === course.step}` });
    };
    const set = (state) => () => {
      Object.assign(course, state);
      emit("lesson");
    };
    refill(
      this,
      h(
        "p",
        null,
        h("span.eyebrow", null, `Lesson ${number + 1} · ${lesson.title}`),
        h("strong", null, lesson.question),
      ),
      h(
        "div.toolbar",
        null,
        lesson.steps.map(step),
        h("span.spacer"),
        button("Answer", set({ answered: !course.answered }), { "aria-expanded": `${course.answered}` }),
        number + 1 < lessons.length && button("Next lesson", () => go(number + 1, 0)),
        button("Close", set({ number: null }), { "aria-label": "Close the lesson" }),
      ),
      course.answered && h("p.answer", null, lesson.answer),
    );
  }
}

customElements.define("sep-lesson-start", LessonStart);
customElements.define("sep-lesson", Lesson);
