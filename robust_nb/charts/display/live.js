// The browser's half of live.py.

const PNG = "data:image/png;base64,";
const PICTURES = `img[src^="${PNG}"]`;
const DARK = '[data-jp-theme-light="false"], .vscode-dark';

// Reads the chart's key from a text field at the start of the PNG file.
function keyOf(picture) {
  const start = picture.src.slice(PNG.length, PNG.length + 200).replace(/[^A-Za-z0-9+/]/g, "");
  return atob(start.slice(0, start.length & ~3)).match(/robust_nb\0([0-9a-f]{20})/)?.[1];
}

function initialize({ model }) {
  const inView = new Set();
  const asked = new Set();
  // Maps each picture to the live chart that has replaced it.
  const live = new Map();
  // Resolves to the module with draw(). Null until Vega has been asked for.
  let drawing = null;
  let provide;

  function ask() {
    for (const picture of inView) {
      const key = keyOf(picture);
      if (picture.rnLive || asked.has(key) || !model.get("offered").includes(key)) continue;
      asked.add(key);
      model.send({ key, script: !drawing });
      drawing ??= new Promise((resolve) => (provide = resolve));
    }
  }

  async function receive({ key, spec, script }) {
    if (!drawing) return;
    if (script) provide(import(URL.createObjectURL(new Blob([script], { type: "text/javascript" }))));
    await drawing;
    asked.delete(key);
    for (const picture of inView) {
      if (!spec || picture.rnLive || keyOf(picture) !== key) continue;
      // Marked on the element, since the kernel of another notebook may hold the same chart.
      picture.rnLive = true;
      live.set(picture, { spec });
      show(picture);
    }
  }

  async function show(picture) {
    const entry = live.get(picture);
    const stage = (entry.latest = document.createElement("div"));
    const [dark, width] = [document.body.matches(DARK), picture.parentElement?.clientWidth];
    const chart = await (await drawing).draw(stage, JSON.parse(entry.spec), dark, null, width);
    if (live.get(picture)?.latest !== stage) return chart.finalize();
    entry.chart?.finalize();
    entry.stage?.remove();
    Object.assign(entry, { chart, stage });
    stage.classList.add("rn-live");
    stage.style.display = "block";
    picture.style.display = "none";
    picture.after(stage);
  }

  function release(picture) {
    const { chart, stage } = live.get(picture);
    live.delete(picture);
    chart?.finalize();
    stage?.remove();
    picture.rnLive = false;
    picture.style.display = "";
  }

  const sight = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) inView[isIntersecting ? "add" : "delete"](target);
    ask();
  });
  const picturesIn = (node) =>
    node.matches?.(PICTURES) ? [node] : (node.querySelectorAll?.(PICTURES) ?? []);
  const page = new MutationObserver((changes) => {
    const nodes = changes.flatMap((change) => [...change.addedNodes, ...change.removedNodes]);
    for (const picture of nodes.flatMap((node) => [...picturesIn(node)])) {
      if (picture.isConnected) sight.observe(picture);
      else {
        sight.unobserve(picture);
        inView.delete(picture);
        if (live.has(picture)) release(picture);
      }
    }
  });
  const theme = new MutationObserver(() => [...live.keys()].forEach(show));

  picturesIn(document.body).forEach((picture) => sight.observe(picture));
  page.observe(document.body, { childList: true, subtree: true });
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"] });
  model.on("change:offered", ask);
  model.on("msg:custom", receive);
  return () => [sight, page, theme].forEach((observer) => observer.disconnect());
}

export default { initialize };
