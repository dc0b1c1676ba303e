// The methods on screen, as plain NumPy.
import { amend, h, Panel } from "../core/dom.js";
import { whyNoStems } from "../core/lab.js";
import { latestOnly, post } from "../core/server.js";
import { shown } from "../player/shown.js";

class Code extends Panel {
  follows = ["shown"];
  /** The titles of the listings that the visitor has opened. */
  opened = new Set();
  ask = latestOnly(() => this.fetch());

  draw() {
    if (this.shown) this.ask();
  }

  async fetch() {
    const { result } = shown;
    if (!result || result.wholeKey === this.key) return;
    this.key = null;
    try {
      const listings = whyNoStems(result) ? [] : await (await post("code", result.request)).json();
      this.key = result.wholeKey;
      amend(this, listings.map(this.listing, this));
    } catch (error) {
      amend(this, h("p.hint", null, error.message));
    }
  }

  listing({ title, code, note }) {
    if (!code) return h("p.hint", null, note);
    const ontoggle = ({ target }) => this.opened[target.open ? "add" : "delete"](title);
    return h(
      "details",
      { open: this.opened.has(title), ontoggle },
      h("summary", null, `The code of ${title}`),
      h("p.hint", null, note),
      h("pre", { tabindex: 0, role: "group", "aria-label": `The code of ${title}` }, h("code", null, code)),
    );
  }
}

customElements.define("sep-code", Code);
