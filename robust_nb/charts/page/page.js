// Draws the exported page's charts, searches and sorts its tables, and shares one selection.

const dark = matchMedia("(prefers-color-scheme: dark)");
const main = document.querySelector("main");
const charts = new Map();
const sampleLines = document.querySelectorAll("#rows tbody tr");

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

// `brushed` is the figure in which the rows were brushed, if they were.
function select(rows, brushed) {
  for (const [figure, chart] of charts) {
    chart.update({ rows, ringed: !brushed, brushed: figure === brushed });
  }
  const chosen = new Set(rows);
  for (const line of sampleLines) line.classList.toggle("chosen", chosen.has(+line.dataset.row));
}

async function drawAll() {
  delete document.body.dataset.drawn;
  for (const figure of document.querySelectorAll("figure")) {
    const spec = JSON.parse(figure.querySelector("script").textContent);
    const onSelect = (gesture) => select(selectedRows(spec, gesture), gesture.brush && figure);
    const stage = figure.querySelector("div");
    charts.get(figure)?.finalize();
    try {
      charts.set(figure, await draw(stage, spec, dark.matches, onSelect, main.clientWidth));
    } catch (error) {
      stage.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    }
    // Lets the reader scroll while the later charts are drawn.
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = charts.size;
}

// The numbers that a text may stand for: a comma groups digits or is a decimal point.
function numbersIn(text) {
  const bare = text.replace(/[\s'_]/g, "").replace("\u2212", "-");
  const forms = [bare.replace(/,(?=\d{3}(?!\d))/g, ""), bare.replace(/\.(?=.*,)/g, "").replace(",", ".")];
  return bare ? forms.map(Number).filter(Number.isFinite) : [];
}

function search(listing, query) {
  const [words, numbers] = [query.trim().toLowerCase(), numbersIn(query)];
  const lines = [...listing.querySelector("tbody").rows];
  const holds = (cell) =>
    cell.textContent.toLowerCase().includes(words) ||
    cell.textContent.split("\n").some((line) => line && numbers.includes(Number(line.replaceAll(",", ""))));
  for (const line of lines) line.hidden = ![...line.cells].some(holds);
  const found = lines.filter((line) => !line.hidden).length;
  listing.querySelector("output").value = `${query ? `${found} of ` : ""}${lines.length} rows`;
}

function sort(head) {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = head.closest("table").tBodies[0];
  const cell = (line) => line.cells[head.cellIndex];
  const empty = (line) => cell(line).classList.contains("nothing");
  const order = (a, b) => empty(a) - empty(b) || sign * (cell(a).dataset.rank - cell(b).dataset.rank);
  body.append(...[...body.rows].sort(order));
}

for (const listing of document.querySelectorAll(".listing")) {
  listing.querySelector("input")?.addEventListener("input", ({ target }) => search(listing, target.value));
  for (const head of listing.querySelectorAll("th")) head.addEventListener("click", () => sort(head));
}
for (const line of sampleLines) {
  line.addEventListener("click", () => select(line.matches(".chosen") ? null : [+line.dataset.row]));
}

let drawing = drawAll();
let width = main.clientWidth;
let settling;
const redraw = () => (drawing = drawing.then(drawAll));
dark.addEventListener("change", redraw);
addEventListener("resize", () => {
  // A phone also reports a resize when its address bar slides away.
  if (main.clientWidth === width) return;
  width = main.clientWidth;
  clearTimeout(settling);
  settling = setTimeout(redraw, 200);
});
