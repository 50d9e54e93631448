// The browser's half of code_box.py.

const CONFIRMATION_MS = 1500;

function render({ model, el }) {
  el.classList.add("rn-code", "rn-shaded");
  const code = el.appendChild(document.createElement("pre"));
  const button = el.appendChild(document.createElement("button"));
  button.textContent = "Copy";
  button.onclick = () => {
    // Unlike navigator.clipboard, this works on a server that is reached over plain HTTP.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), CONFIRMATION_MS);
  };
  // The notebook's variables may have been renamed since the code was written.
  el.onpointerenter = button.onfocus = () => model.send({});
  const write = () => (code.textContent = model.get("text"));
  model.on("change:text", write);
  write();
}

export default { render };
