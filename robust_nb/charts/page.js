// Draws the exported page's charts, and shares one selection among them.

const dark = matchMedia("(prefers-color-scheme: dark)");
const charts = new Map();

function selectedRows(spec, { brush, row }) {
  if (!brush) return row === null ? null : [row];
  const ranges = Object.entries(brush);
  const within = (point) =>
    ranges.every(([field, ends]) => {
      const value = point[field] ?? NaN;
      return value >= Math.min(...ends) && value <= Math.max(...ends);
    });
  const points = spec.datasets?.[spec.data.name] ?? spec.data.values;
  return ranges.length ? points.filter(within).map((point) => point.row) : null;
}

async function drawAll() {
  for (const figure of document.querySelectorAll("figure")) {
    const spec = JSON.parse(figure.querySelector("script").textContent);
    const select = (gesture) => {
      const rows = selectedRows(spec, gesture);
      for (const [other, chart] of charts) {
        chart.update({ rows, ringed: !gesture.brush, brushed: other === figure });
      }
    };
    charts.get(figure)?.finalize();
    charts.set(figure, await draw(figure.querySelector("div"), spec, dark.matches, select));
  }
  document.body.dataset.drawn = charts.size;
}

dark.addEventListener("change", drawAll);
drawAll();
