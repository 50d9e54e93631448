// Draws live charts in a notebook and on the exported page. script.py supplies vegaEmbed, THEMES and fit().

// A pointer that moves fewer pixels than this has clicked, not brushed.
const CLICK_SLACK = 3;
// How far from a mark a finger may land, in pixels.
const FINGER = 16;

// The mark with a tooltip that lies nearest to a point of the scene, if a finger would cover it.
function nearest(mark, x, y, best = { distance: FINGER }) {
  for (const item of mark.items) {
    if (mark.marktype === "group") {
      for (const child of item.items) best = nearest(child, x - (item.x ?? 0), y - (item.y ?? 0), best);
    } else if (item.tooltip) {
      const { x1, x2, y1, y2 } = item.bounds;
      const distance = Math.hypot(Math.max(x1 - x, 0, x - x2), Math.max(y1 - y, 0, y - y2));
      if (distance <= best.distance) best = { item, distance };
    }
  }
  return best;
}

function tapped(view, canvas, { clientX, clientY }) {
  const [box, [x, y], { left, top }] = [canvas.getBoundingClientRect(), view.origin(), view.padding()];
  return nearest(view.scenegraph().root, clientX - box.x - x - left, clientY - box.y - y - top).item;
}

// Vega shows a tooltip only under a pointer that hovers, which a finger cannot.
function showOnTap(view, canvas) {
  const show = (event, item) => view.tooltip()(null, event, item, item?.tooltip);
  canvas.addEventListener("pointerup", (up) => {
    if (up.pointerType !== "touch") return;
    // The click comes last, after the events on which Vega hides its tooltip.
    canvas.addEventListener("click", (click) => show(click, tapped(view, canvas, click)), { once: true });
    addEventListener("pointerdown", (down) => show(down), { once: true, capture: true });
  });
}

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
  const canvas = element.querySelector("canvas");
  showOnTap(view, canvas);
  const names = new Set((spec.params ?? []).map((param) => param.name));

  if (onSelect && names.has("brush")) {
    view.addEventListener("pointerdown", (down, item) => {
      const release = (up) => {
        const moved = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY);
        const mark = down.pointerType === "touch" ? tapped(view, canvas, down) : item;
        if (moved < CLICK_SLACK) onSelect({ row: mark?.datum?.row ?? null });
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
