"""The manual is current: its examples run, its links lead somewhere, and what it cites is listed."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import sepcore
from scripts.api_reference import DOCS, anchor, documented_members, papers, public_objects, reference_text

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "notebooks/README.md", *sorted(DOCS.glob("*.md"))]
PUBLIC = {name: each for objects in public_objects().values() for name, each in objects.items()}
MEMBERS = {
    f"{name}.{member}": function
    for name, each in PUBLIC.items()
    if inspect.isclass(each)
    for member, function in documented_members(each).items()
}
EXAMPLES = {name: inspect.getdoc(each) for name, each in (PUBLIC | MEMBERS).items() if ">>>" in each.__doc__}


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def test_the_api_reference_is_current():
    is_current = (DOCS / "api.md").read_text("utf-8") == reference_text()
    assert is_current, "Run python -m scripts.api_reference"


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_docstrings_example_gives_what_it_shows(name, empty_folder):
    mixed, rate = sepcore.load_example("woman-man")
    given = {"np": np, "sepcore": sepcore, "mixed": mixed, "rate": rate, "__name__": "example"}
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], given, name, None, None)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", ["python.md", "plugins.md"])
def test_a_pages_python_runs(page, empty_folder):
    voice = np.tile(sepcore.load_example("woman-man")[0].references[0], 2)
    for name, audio in (("ada.m4a", voice), ("ada-in-the-street.m4a", voice[:, :8000])):
        sepcore.write_audio("sound.wav", audio, 16000)
        Path("sound.wav").rename(name)  # a file is read by its content
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)), names)
    np.testing.assert_allclose(names["result"].stems.sum(axis=0), names["mixed"].mixture, atol=1e-5)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, place = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists():
            broken.append(link)
        elif place:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            broken += [] if place in map(anchor, headings) else [link]
    assert broken == []


def test_every_cited_paper_is_in_the_bibliography():
    def first_author_and_year(text):
        name = r"(?:Le )?[A-Z][a-zé]+(?:[A-Z][a-z]+)?"
        return set(re.findall(rf"({name})(?:(?:, {name})* & {name}| et al\.) ((?:19|20)\d\d)\b", text))

    files = [*PAGES, *(ROOT / "sepcore").rglob("*.py"), *(ROOT / "notebooks").glob("*.ipynb")]
    cited = first_author_and_year(
        " ".join(word for file in files for word in file.read_text("utf-8").split())
    )
    assert ("Peharz", "2012") in cited
    assert cited - first_author_and_year("\n".join(papers())) == set()


def test_the_citation_file_has_this_version():
    assert f"\nversion: {sepcore.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
