// The methods on screen, as plain NumPy.
import { fill, h, Panel } from "../core/dom.js";
import { latestOnly, post } from "../core/server.js";
import { listening } from "../player/listening.js";

class Code extends Panel {
  follows = ["listening"];
  /** The titles of the listings that the visitor has opened. */
  opened = new Set();
  ask = latestOnly(() => this.fetch());

  draw() {
    if (this.shown) this.ask();
  }

  async fetch() {
    const { result } = listening;
    const methods = result?.methods?.join();
    if (methods === this.methods) return;
    try {
      const listings = methods ? await (await post("code", { state: result.state })).json() : [];
      this.methods = methods;
      fill(this, listings.map(this.listing, this));
    } catch (error) {
      fill(this, h("p.hint", null, error.message));
    }
  }

  listing({ title, code, note }) {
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
