// Runs in a notebook's output, and points its frame at the kernel's server by a way that this browser has.

// biome-ignore lint/correctness/noUnusedVariables: notebook.py adds the call
async function showLab(name, port, prefix, address) {
  async function findLab() {
    const colab = window.google?.colab?.kernel;
    if (colab) return new URL(`${prefix}/`, await colab.proxyPort(port)).href;
    const jupyter = document.getElementById("jupyter-config-data");
    const base = jupyter ? JSON.parse(jupyter.textContent).baseUrl : document.body.dataset.baseUrl;
    if (!base) return address; // such as an editor, which forwards ports by itself
    const proxied = `${base}proxy/${port}${prefix}/`;
    if ((await fetch(`${proxied}lab/static/icon.svg`).catch(() => null))?.ok) return proxied;
    return ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname) ? address : null;
  }

  const [found, output] = [await findLab(), document.getElementById(name)];
  if (!found) {
    output.textContent =
      "This browser cannot reach the lab. Run this cell again if the lab has stopped. Otherwise install " +
      "jupyter-server-proxy and restart Jupyter, or call launch(share=True) for a public link.";
    return;
  }
  output.firstChild.src = found;
  const link = { href: found, target: "_blank", textContent: "Open the lab in a tab of its own" };
  output.prepend(Object.assign(document.createElement("a"), link));
}
