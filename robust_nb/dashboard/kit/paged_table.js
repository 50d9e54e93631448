// The browser's half of paged_table.py. Every string goes in as text, never as markup.

// The longest pause within a double click, by the default of Windows and macOS.
const DOUBLE_CLICK_MS = 500;
const TYPING_PAUSE_MS = 200;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Gives a function that, once the table is rebuilt, returns the focus to the same row or button,
// or else to whatever has taken its place.
function rememberFocus(table) {
  const stops = () => [...table.querySelectorAll("[data-stop]")];
  const index = stops().indexOf(document.activeElement);
  const name = document.activeElement?.dataset.stop;
  return () => {
    if (index < 0) return;
    const now = stops();
    const next = now.find((stop) => stop.dataset.stop === name) ?? now[index] ?? now.at(-1);
    next?.focus({ preventScroll: true });
  };
}

function render({ model, el }) {
  el.classList.add("rn-table");
  const content = () => model.get("content");
  const send = (message) => model.send({ ...message, serial: content().serial });

  const bar = add(el, "div", { className: "rn-caption" });
  const caption = add(bar, "span");
  const search = add(bar, "input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const pager = add(bar, "span", { className: "rn-pager" });
  const turner = (textContent, ariaLabel, step) =>
    add(pager, "button", {
      textContent,
      ariaLabel,
      onclick: () => send({ page: content().page + step }),
    });
  const back = turner("‹", "Previous page", -1);
  const place = add(pager, "span");
  const forward = turner("›", "Next page", 1);
  const table = add(add(el, "div", { className: "rn-scroll" }), "table");

  let typing;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => send({ search: search.value }), TYPING_PAUSE_MS);
  };

  // A quick refit can put another row's button under the pointer between two clicks.
  let acted = -Infinity;
  function act(event, key) {
    event.stopPropagation();
    if (event.detail > 1 || event.timeStamp - acted < DOUBLE_CLICK_MS) return;
    acted = event.timeStamp;
    send({ act: key });
  }

  function addButton(cell, textContent, stop, onclick) {
    add(cell, "button", { textContent, title: textContent, onclick }).dataset.stop = stop;
  }

  function makePickable(line, key) {
    line.tabIndex = 0;
    line.dataset.stop = `row ${key}`;
    line.onclick = (event) =>
      send({ pick: key, extend: event.ctrlKey || event.metaKey || event.shiftKey });
    line.onkeydown = (event) => {
      const keys = {
        Enter: () => line.onclick(event),
        ArrowUp: () => line.previousSibling?.focus(),
        ArrowDown: () => line.nextSibling?.focus(),
      };
      if (event.target !== line || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    };
  }

  function buildTable({ columns, rows, pickable }) {
    const side = (i) => (columns[i].numeric ? "rn-number" : "");
    const head = document.createElement("thead");
    const titles = add(head, "tr");
    columns.forEach(({ title, order }, i) => {
      const cell = add(titles, "th", { className: side(i), ariaSort: order });
      addButton(cell, title, `column ${i}`, () => send({ sort: i }));
    });
    const acting = rows.some((row) => row.action);
    if (acting) add(titles, "th", { className: "rn-act" });
    const body = document.createElement("tbody");
    for (const { key, cells, chosen, action } of rows) {
      const line = add(body, "tr", { className: chosen ? "rn-chosen" : "" });
      if (pickable) makePickable(line, key);
      cells.forEach((cell, i) => {
        const { text, look, hint } = typeof cell === "string" ? { text: cell } : cell;
        const className = `${side(i)} ${look ?? ""}`;
        add(line, "td", { textContent: text, title: hint || text, className });
      });
      const last = acting && add(line, "td", { className: "rn-act" });
      if (action) addButton(last, action, `act ${key}`, (event) => act(event, key));
    }
    return [head, body];
  }

  function redraw() {
    const { rows, query, page, pages } = content();
    if (!rows) return;
    el.hidden = !rows.length && query === null;
    caption.textContent = content().caption;
    search.hidden = query === null;
    if (document.activeElement !== search) search.value = query ?? "";
    pager.hidden = pages < 2;
    place.textContent = `${page + 1} / ${pages}`;
    // A button that is really disabled loses the focus.
    back.ariaDisabled = page === 0;
    forward.ariaDisabled = page + 1 >= pages;
    const restoreFocus = rememberFocus(table);
    table.replaceChildren(...buildTable(content()));
    restoreFocus();
  }

  model.on("change:content", redraw);
  redraw();
}

export default { render };
