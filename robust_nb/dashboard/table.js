// The browser's half of table.py. Every string goes in as text, never as markup.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function render({ model, el }) {
  el.classList.add("rn-table");
  const button = (parent, text, message, properties) =>
    add(parent, "button", {
      textContent: text,
      onclick: (event) => {
        event.stopPropagation();
        model.send(message);
      },
      ...properties,
    });

  function redraw() {
    const { columns, rows, caption, page, pages } = model.get("content");
    el.replaceChildren();
    const bar = add(el, "div", { className: "rn-caption" });
    add(bar, "span", { textContent: caption });
    if (pages > 1) {
      button(bar, "‹", { page: page - 1 }, { disabled: page === 0, ariaLabel: "Previous page" });
      add(bar, "span", { textContent: `${page + 1} / ${pages}` });
      button(bar, "›", { page: page + 1 }, { disabled: page + 1 === pages, ariaLabel: "Next page" });
    }
    if (!rows?.length) return;

    const table = add(add(el, "div", { className: "rn-scroll" }), "table");
    const head = add(add(table, "thead"), "tr");
    const side = (i) => (columns[i].numeric ? "rn-number" : "");
    columns.forEach(({ title, order }, i) => {
      button(add(head, "th", { className: side(i), ariaSort: order }), title, { sort: i });
    });
    if (rows.some((row) => row.action)) add(head, "th");
    const body = add(table, "tbody");
    for (const { key, cells, chosen, action } of rows) {
      const pick = (event) =>
        model.send({ pick: key, extend: event.ctrlKey || event.metaKey || event.shiftKey });
      const line = add(body, "tr", {
        className: chosen ? "rn-chosen" : "",
        tabIndex: 0,
        onclick: pick,
        onkeydown: (event) => event.key === "Enter" && event.target === line && pick(event),
      });
      cells.forEach((textContent, i) => add(line, "td", { textContent, className: side(i) }));
      if (action) button(add(line, "td", { className: "rn-number" }), action, { act: key });
    }
  }

  model.on("change:content", redraw);
  redraw();
}

export default { render };
