// The browser's half of canvas.py. script.py supplies draw().

const DARK = '[data-jp-theme-light="false"], .vscode-dark';
// A smaller change of width causes no redraw, since drawing can itself add or remove a scroll bar.
const RESIZE_SLACK = 24;

// Jupyter takes Enter and the arrow keys for its own commands, unless the focused element itself
// opts out. That is done from here since ipywidgets cannot give its controls an attribute.
function claimKeys({ target }) {
  if (target.matches(".noUi-handle, select")) target.dataset.lmSuppressShortcuts = "true";
}

function render({ model, el }) {
  el.classList.add("rn-canvas");
  let chart = null;
  let latest = 0;
  let width = 0;

  async function redraw() {
    const turn = ++latest;
    const { spec, serial, name } = model.get("scene");
    const dark = document.body.matches(DARK);
    width = el.clientWidth;
    // Draw off screen and then swap, so that the page does not jump.
    const stage = document.createElement("div");
    const select = (gesture) => model.send({ ...gesture, serial });
    let drawn = null;
    try {
      if (spec) drawn = await draw(stage, JSON.parse(spec), dark, select, width || undefined);
    } catch (error) {
      stage.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    }
    if (turn !== latest) return drawn?.finalize();
    chart?.finalize();
    chart = drawn;
    el.replaceChildren(stage);
    el.closest(".rn-dashboard")?.addEventListener("focusin", claimKeys);
    await update();
    Object.assign(el.dataset, { view: name, serial });
  }

  const update = () => chart?.update(model.get("signals"));
  const theme = new MutationObserver(redraw);
  theme.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-vscode-theme-kind"] });
  const size = new ResizeObserver(() => {
    if (el.clientWidth && Math.abs(el.clientWidth - width) > RESIZE_SLACK) redraw();
  });
  size.observe(el);
  model.on("change:scene", redraw);
  model.on("change:signals", update);
  redraw();
  return () => {
    theme.disconnect();
    size.disconnect();
    chart?.finalize();
  };
}

export default { render };
