// Draws live charts for the dashboard and the exported page. script.py supplies vegaEmbed and THEMES.

// A pointer that moves fewer pixels than this has clicked, not brushed.
const CLICK_SLACK = 3;

// Calls onSelect with {brush: {field: [low, high]}} after a drag, or {row} after a click.
async function draw(element, spec, dark, onSelect) {
  const theme = dark ? "dark" : "light";
  const { view, finalize } = await vegaEmbed(element, spec, {
    actions: false,
    config: THEMES[theme],
    renderer: "canvas",
    tooltip: { theme },
  });
  // Lets a script, such as a test, ask what is drawn.
  element.vega = view;
  const names = new Set((spec.params ?? []).map((param) => param.name));

  if (names.has("brush")) {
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
