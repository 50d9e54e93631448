// The browser's half of Alert in actions.py.

function render({ model, el }) {
  el.classList.add("rn-alert");
  el.role = "alert";
  const write = () => {
    el.textContent = model.get("text");
    el.hidden = !el.textContent;
  };
  model.on("change:text", () => {
    write();
    el.scrollIntoView({ block: "nearest" });
  });
  write();
}

export default { render };
