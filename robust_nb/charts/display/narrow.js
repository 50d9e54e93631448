// Fits a Vega-Lite specification to a narrow screen. Scaling the drawing would make its text tiny.

// On less room than this, in pixels, panels stand under one another.
const STACK_BELOW = 560;
const NARROWEST_PANEL = 120;
// The mean width of a letter, as a share of the font's size.
const LETTER = 0.5;
// Slanted names need this many pixels each.
const SLANTED_STEP = 20;
const SMALLEST_FONT = 9;

const partsOf = (spec) => spec.hconcat ?? spec.vconcat ?? spec.concat ?? [];

// The most that panels take of any one row, without their axes.
function panelWidth(spec) {
  const widths = partsOf(spec).map(panelWidth);
  if (!widths.length) return Number(spec.width) || 0;
  const across = spec.vconcat ? 1 : (spec.columns ?? widths.length);
  return Math.max(...widths.map((_, i) => widths.slice(i, i + across).reduce((a, b) => a + b)));
}

function stack(spec) {
  const parts = partsOf(spec);
  if (spec.layer) return { ...spec, layer: spec.layer.map(stack) };
  if (!parts.length) {
    // A panel that borrowed the labels of its left neighbour now needs its own.
    const { axis, ...y } = spec.encoding?.y ?? {};
    if (axis !== null && axis?.labels !== false) return spec;
    return { ...spec, encoding: { ...spec.encoding, y: { ...y, axis: { ...axis, labels: true } } } };
  }
  const { hconcat, concat, columns, ...rest } = spec;
  return { ...rest, vconcat: parts.map(stack) };
}

function wrap(text, room, fontSize) {
  const line = new RegExp(`\\S.{0,${Math.floor(room / (LETTER * fontSize))}}(?=\\s|$)|\\S+`, "g");
  return [text].flat().flatMap((part) => (typeof part === "string" && part.match(line)) || part);
}

function wrapTitle(title, room) {
  if (!title?.text) return title;
  const subtitle = title.subtitle && wrap(title.subtitle, room, title.subtitleFontSize ?? 11);
  return { ...title, text: wrap(title.text, room, title.fontSize ?? 13), subtitle };
}

// Stands the names along an axis upright if they are too close to slant, and then thins them.
function uncrowd(x, room) {
  const step = room / (x.scale?.domain?.length ?? 1);
  if (x.type !== "nominal" || !x.axis || step >= SLANTED_STEP) return x;
  const labelFontSize = Math.max(SMALLEST_FONT, Math.min(x.axis.labelFontSize ?? 11, Math.floor(step)));
  return { ...x, axis: { ...x.axis, labelAngle: -90, labelFontSize, labelOverlap: "greedy" } };
}

// Scales the panels by `factor`, and breaks titles and legends into lines that fit them.
function shrink(spec, factor, room) {
  const copy = { ...spec };
  if (Number(spec.width)) room = copy.width = Math.max(NARROWEST_PANEL, Math.floor(spec.width * factor));
  if (spec.title) copy.title = wrapTitle(spec.title, room);
  for (const key of ["hconcat", "vconcat", "concat", "layer"]) {
    if (spec[key]) copy[key] = spec[key].map((part) => shrink(part, factor, room));
  }
  if (spec.mark?.limit) copy.mark = { ...spec.mark, limit: room };
  if (spec.encoding) {
    const folded = { columns: room < 260 ? 2 : 3, titleOrient: "top" };
    const fold = ([name, channel]) => [
      name,
      channel.legend?.orient === "bottom" ? { ...channel, legend: { ...channel.legend, ...folded } } : channel,
    ];
    copy.encoding = Object.fromEntries(Object.entries(spec.encoding).map(fold));
    if (spec.encoding.x) copy.encoding.x = uncrowd(spec.encoding.x, room);
  }
  return copy;
}

// Calls `attempt`, which draws a specification and gives its width, until one fits in `room`.
async function fit(spec, room, attempt) {
  const natural = panelWidth(spec);
  if (!room || !natural) return attempt(spec);
  if (natural < room && (await attempt(spec)) <= room) return;
  if (room < STACK_BELOW) spec = stack(spec);
  const panels = panelWidth(spec);
  // What the axes take is known only from a drawing.
  let factor = Math.min(1, (0.8 * room) / panels);
  for (let tries = 0; tries < 3; tries++) {
    const excess = (await attempt(shrink(spec, factor, 0.8 * room))) - room;
    if (excess <= 0) return;
    factor -= (excess + 4) / panels;
  }
}
