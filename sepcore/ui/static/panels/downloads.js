// Files that the server makes from a whole recording. They stay on offer for as long as it has them.
import { button, h, refill, saveAs } from "../core/dom.js";
import { lab } from "../core/lab.js";
import { downloadAddress, Refusal } from "../core/server.js";
import { inTab } from "../core/storage.js";
import { Task } from "../core/task.js";
import { shown } from "../player/shown.js";
import { format } from "./formats.js";

const MOST_KEPT = 20;

const isOnServer = async (file) =>
  (await fetch(downloadAddress(file), { method: "HEAD" }).catch(() => null))?.status !== 410;

export class Downloads {
  task = new Task();
  #list = h("div.stack", { role: "status" });
  element = h("div.stack", null, this.task.element, this.#list);

  /**
   * @param {"stems" | "remix"} job
   * @param {(result: any) => any} detailsOf What else the files depend on.
   */
  constructor(job, detailsOf = () => null) {
    this.job = job;
    this.identityOf = (result) =>
      JSON.stringify([result.wholeKey, result.names, format.name, detailsOf(result)]);
    /** Each has an `identity`, its `recording`, `title`, `files` and `note`. */
    this.made = JSON.parse(inTab.get(`made-${job}`) ?? "[]");
  }

  #keep(made) {
    this.made = made.slice(-MOST_KEPT);
    inTab.set(`made-${this.job}`, JSON.stringify(this.made));
    this.draw();
  }

  /** Run `work` in its turn, on the result that is shown now. */
  enqueue(work) {
    const asked = shown.settled();
    asked.catch(() => {}); // the task reports it
    this.task.enqueue(async () => work(await asked));
  }

  /** Save one file of the shown result, which is made first if need be. `pick` gives its place among them. */
  save(pick = (_result) => 0) {
    this.enqueue(async (result) => {
      const [identity, place] = [this.identityOf(result), Math.max(0, pick(result))];
      let made = this.made.find((each) => each.identity === identity);
      if (!made || !(await isOnServer(made.files[place]))) {
        const body = { ...result.request, format: format.name };
        const { files, note } = await this.task.job(this.job, `Separating ${result.subject}…`, body);
        made = { identity, recording: result.recording, title: result.wholeTitle, files, note };
        this.#keep([...this.made.filter((each) => each.identity !== identity), made]);
      }
      saveAs(made.files[place].name, downloadAddress(made.files[place]));
    });
  }

  #saveAgain(made, file) {
    this.task.enqueue(async () => {
      if (await isOnServer(file)) return saveAs(file.name, downloadAddress(file));
      this.#keep(this.made.filter((each) => each !== made));
      throw new Refusal(`The server no longer has “${file.name}”.`, 400);
    });
  }

  draw() {
    const { result } = shown;
    const offer = (made) => {
      const asOnScreen = !lab.stale && made.identity === this.identityOf(result);
      const label = asOnScreen
        ? h("span.hint", null, "Ready:")
        : h("span.badge", null, `Made earlier, not as on screen (${made.title})`);
      const files = made.files.map((file) => button(file.name, () => this.#saveAgain(made, file)));
      return h("div.toolbar", null, label, files, h("p.hint", null, made.note));
    };
    refill(
      this.#list,
      this.made
        .filter(({ recording }) => recording === result?.recording)
        .reverse()
        .map(offer),
    );
  }
}
