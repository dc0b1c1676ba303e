"""The notebooks run as a student gets them, and their checks accept the solutions and refuse usual slips."""

import inspect
from importlib import import_module
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from notebooks.checks import check

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_unsolved_and_then_solved(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    unsolved = tagged(notebook, "check")
    assert len(unsolved) == len(tagged(notebook, "exercise")) == 3
    solutions = nbformat.v4.new_code_cell(f"from solutions.{path.stem[2:].replace('-', '_')} import *")
    solved = [nbformat.v4.new_code_cell(cell.source) for cell in unsolved]
    notebook.cells += [solutions, *solved]

    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    assert all(printed(cell).startswith("○") for cell in unsolved)
    assert all(printed(cell).startswith("✓") and not {"○", "✗"} & set(printed(cell)) for cell in solved)


@pytest.mark.parametrize(
    ("module", "name", "right", "slip"),
    [
        ("masks", "binary_mask", "sources == powers.argmax(axis=0)", "powers == powers.max(axis=0)"),
        ("masks", "sdr", "estimate @ source / (source @ source) * ", ""),
        ("masks", "soft_mask", " + 1e-20", ""),
        (
            "factorial_vq",
            "nearest",
            "((frames[:, None] - codewords) ** 2)",
            "abs(frames[:, None] - codewords)",
        ),
        ("factorial_vq", "recentre", ".copy()", " * 0"),
        ("factorial_vq", "best_pair", "0.5 /", "1 /"),
        ("factorial_vq", "best_pair", " + second.variances", " * 2"),
        ("factorial_vq", "best_pair", "costs -=", "costs +="),
        ("phase", "magnitude_of_sum", "1j * angle", "2j * angle"),
        ("phase", "turn", "2j", "-2j"),
        ("phase", "phase_step", "after / u", "after * u"),
        ("your_own_method", "subtraction", "median", "mean"),
        ("your_own_method", "advantage", "ddof=1", ""),
        ("your_own_method", "misi", "np.angle(heard)", "np.angle(spectra)"),
        ("your_own_method", "misi", "spectra += ", "_ = "),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_check_refuses_a_slip(module, name, right, slip, capsys):
    solutions = import_module(f"notebooks.solutions.{module}")
    names = dict(vars(solutions))
    exec(inspect.getsource(names[name]).replace(right, slip), names)
    assert not check(names[name])
    assert capsys.readouterr().out.startswith(f"✗ {name}")
