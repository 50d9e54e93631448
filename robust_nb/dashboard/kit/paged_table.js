// The browser's half of paged_table.py. Every string goes in as text, never as markup.

// The longest pause within a double click, by the default of Windows and macOS.
const DOUBLE_CLICK_MS = 500;
const TYPING_PAUSE_MS = 200;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Makes an element a focus stop, and turns off Jupyter's shortcuts on it: D twice deletes a cell.
function asStop(element, stop) {
  Object.assign(element.dataset, { stop, lmSuppressShortcuts: "true" });
  return element;
}

// Gives a function that, once the table is rebuilt, returns the focus to the same row or button,
// or else to whatever has taken its place.
function rememberFocus(table) {
  const stops = () => [...table.querySelectorAll("[data-stop]")];
  const index = stops().indexOf(document.activeElement);
  const name = document.activeElement?.dataset.stop;
  const { value } = index < 0 ? {} : document.activeElement;
  return () => {
    if (index < 0) return;
    const now = stops();
    const next = now.find((stop) => stop.dataset.stop === name) ?? now[index] ?? now.at(-1);
    if (value && next?.dataset.stop === name) next.value = value;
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

  // The last click. A quick refit can put another row's button under the second of a double click.
  let acted = { at: -Infinity };
  function act(event, key, name, typed) {
    event.stopPropagation();
    const { serial } = content();
    if (event.detail > 1 || (serial !== acted.serial && event.timeStamp - acted.at < DOUBLE_CLICK_MS)) return;
    acted = { at: event.timeStamp, serial };
    send({ act: key, name, typed });
  }

  // The page that was asked for by keyboard, and which of its lines then takes the focus.
  let turning = null;
  function move(line, step) {
    const [next, page] = [step > 0 ? line.nextSibling : line.previousSibling, content().page + step];
    (next ?? line).focus();
    if (next || page < 0 || page >= content().pages) return;
    turning = { page, line: step > 0 ? 0 : -1 };
    send({ page });
  }

  function addButton(cell, textContent, stop, onclick) {
    return asStop(add(cell, "button", { textContent, title: textContent, onclick }), stop);
  }

  function addEntry(line, key, { name, label }) {
    const box = add(line.lastChild, "input", { placeholder: label, ariaLabel: label, enterKeyHint: "done" });
    box.onclick = (event) => event.stopPropagation();
    box.onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Escape") line.focus();
      if (event.key !== "Enter" || !box.value.trim()) return;
      act(event, key, name, box.value);
      box.value = "";
      move(line, 1);
    };
    return asStop(box, `${name} ${key}`);
  }

  // Gives what each key of the actions does.
  function addActions(line, key, actions) {
    const keys = {};
    add(line, "td", { className: "rn-act" });
    for (const action of actions) {
      const press = (event) => act(event, key, action.name);
      const control = action.entry
        ? addEntry(line, key, action)
        : addButton(line.lastChild, action.label, `${action.name} ${key}`, press);
      control.ariaPressed = action.pressed;
      keys[action.key] = action.entry ? () => control.focus() : (event) => (press(event), move(line, 1));
    }
    return keys;
  }

  function makePickable(line, key, shortcuts) {
    asStop(line, `row ${key}`).tabIndex = 0;
    line.onclick = (event) =>
      send({ pick: key, extend: event.ctrlKey || event.metaKey || event.shiftKey });
    line.onkeydown = (event) => {
      const keys = { arrowup: () => move(line, -1), arrowdown: () => move(line, 1) };
      if (event.target === line) keys.enter = line.onclick;
      if (!(event.ctrlKey || event.metaKey || event.altKey)) Object.assign(keys, shortcuts);
      const answer = keys[event.key.toLowerCase()];
      if (!answer) return;
      event.preventDefault();
      // Until the page has turned, the focus is on a line that the user has left.
      if (!turning) answer(event);
    };
  }

  function buildTable({ columns, rows, pickable, undoable }) {
    const side = (i) => (columns[i].numeric ? "rn-number" : "");
    const head = document.createElement("thead");
    const titles = add(head, "tr");
    columns.forEach(({ title, order }, i) => {
      const cell = add(titles, "th", { className: side(i), ariaSort: order });
      addButton(cell, title, `column ${i}`, () => send({ sort: i }));
    });
    const acting = rows.some((row) => row.actions.length);
    if (acting) add(titles, "th", { className: "rn-act" });
    const body = document.createElement("tbody");
    for (const { key, cells, chosen, actions } of rows) {
      const line = add(body, "tr", { className: chosen ? "rn-chosen" : "" });
      cells.forEach((cell, i) => {
        const { text, look, hint } = typeof cell === "string" ? { text: cell } : cell;
        const className = `${side(i)} ${look ?? ""}`;
        add(line, "td", { textContent: text, title: hint || text, className });
      });
      if (cells.length < columns.length) {
        Object.assign(line.lastChild, { colSpan: columns.length - cells.length + 1, className: "rn-fold" });
      }
      const keys = acting ? addActions(line, key, actions) : {};
      if (undoable) keys.u = () => send({ undo: true });
      if (pickable) makePickable(line, key, keys);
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
    // aria-disabled, because the disabled attribute would take the keyboard focus away.
    back.ariaDisabled = page === 0;
    forward.ariaDisabled = page + 1 >= pages;
    const restoreFocus = rememberFocus(table);
    table.replaceChildren(...buildTable(content()));
    restoreFocus();
    if (turning && (turning.page === page || turning.page >= pages)) {
      [...table.tBodies[0].rows].at(turning.line)?.focus();
      turning = null;
    }
  }

  model.on("change:content", redraw);
  redraw();
}

export default { render };
