// The browser's half of advice.py.

function render({ model, el }) {
  el.classList.add("rn-advice");
  const write = () => {
    const buttons = model.get("offers").map(({ label, sentence }) =>
      Object.assign(document.createElement("button"), {
        textContent: label,
        title: sentence,
        // A quick refit can put other advice under the second click of a double click.
        onclick: (event) => event.detail > 1 || model.send({ label }),
      }),
    );
    el.replaceChildren(...buttons);
  };
  model.on("change:offers", write);
  write();
}

export default { render };
