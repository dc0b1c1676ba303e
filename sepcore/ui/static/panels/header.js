import { button, fill, h, Panel, svg } from "../core/dom.js";
import { inBrowser } from "../core/storage.js";

class Header extends Panel {
  build() {
    const wave = (d, source) => svg("path", { d, stroke: `var(--source-${source})` });
    const logo = svg(
      "svg",
      { viewBox: "0 0 40 28", "aria-hidden": "true" },
      wave("M2 14h8c7 0 6-9 12-9s4 4 8 4 4-4 8-4", 0),
      wave("M2 14h8c7 0 6 9 12 9s4-4 8-4 4 4 8 4", 1),
    );
    const theme = inBrowser.get("theme");
    if (theme) document.body.classList.toggle("dark", theme === "dark");
    const switchTheme = () =>
      inBrowser.set("theme", document.body.classList.toggle("dark") ? "dark" : "light");
    fill(
      this,
      h("h1", null, logo, "sepcore"),
      h("p", null, "Pull the sounds in one recording apart, and see how it is done."),
      button("◐", switchTheme, {
        "aria-label": "Switch between light and dark",
      }),
    );
  }
}

customElements.define("sep-header", Header);
