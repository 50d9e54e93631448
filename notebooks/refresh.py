"""Run the tutorials and store their outputs: ``python notebooks/refresh.py [NOTEBOOK ...]``.

With no arguments it runs them all. A notebook that fails or warns is left as it was.
"""

import sys
from pathlib import Path

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

FOLDER = Path(__file__).parent
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def without_widgets(outputs):
    """Keep what a reader with no kernel can see, which a widget is not."""
    return [output for output in outputs if WIDGET not in output.get("data", {})]


def refresh(path):
    """Run one notebook and store it. Returns what went wrong, if anything."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata = nbformat.from_dict(METADATA)
    # With no folders to search, "python3" can only mean this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook, kernel, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    try:
        client.execute(cwd=path.parent, cleanup_kc=True)
    except CellExecutionError as error:
        return str(error)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = without_widgets(cell.outputs)
            # Warnings name files on this machine.
            if warned := [out.text for out in cell.outputs if out.get("name") == "stderr"]:
                return "".join(warned)
    notebook.metadata = nbformat.from_dict(METADATA)
    nbformat.write(notebook, path)
    return None


def main(names):
    failed = False
    for path in [Path(name) for name in names] or sorted(FOLDER.glob("*.ipynb")):
        problem = refresh(path)
        print(f"{path.name}: " + (f"NOT stored\n{problem}" if problem else "stored"), flush=True)
        failed |= bool(problem)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
