// Draws live charts in a notebook and on the exported page. script.py supplies vegaEmbed, THEMES and fit().

// A pointer that moves fewer pixels than this has clicked, not brushed.
const CLICK_SLACK = 3;

// Calls onSelect with {brush: {field: [low, high]}} after a drag, or {row} after a click.
// Given a width in pixels, a chart that is wider is laid out anew to fit it.
async function draw(element, spec, dark, onSelect, width) {
  const theme = dark ? "dark" : "light";
  const config = { ...THEMES[theme], background: "transparent" };
  const options = { actions: false, config, renderer: "canvas", tooltip: { theme } };
  let view, finalize;
  await fit(spec, width, async (fitted) => {
    finalize?.();
    ({ view, finalize } = await vegaEmbed(element, fitted, options));
    // Vega states the width in a style only on a dense screen.
    const canvas = element.querySelector("canvas");
    return parseFloat(canvas.style.width) || canvas.width;
  });
  // Lets a script, such as a test, ask what is drawn.
  element.vega = view;
  const names = new Set((spec.params ?? []).map((param) => param.name));

  if (onSelect && names.has("brush")) {
    view.addEventListener("pointerdown", (down, item) => {
      const release = (up) => {
        const moved = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY);
        if (moved < CLICK_SLACK) onSelect({ row: item?.datum?.row ?? null });
        else onSelect({ brush: JSON.parse(JSON.stringify(view.signal("brush"))) });
      };
      if (down.button === 0) window.addEventListener("pointerup", release, { once: true });
    });
  }

  // Sets those of the parameters that this chart has.
  function update({ rows, brushed, ...signals }) {
    signals.chosen = rows ? Object.fromEntries(rows.map((row) => [row, 1])) : null;
    for (const name in signals) if (names.has(name)) view.signal(name, signals[name]);
    if (names.has("brush") && !brushed) view.data("brush_store", []);
    return view.runAsync();
  }

  return { update, finalize };
}
