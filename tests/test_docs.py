"""Every link, anchor and repository path in the Markdown files leads somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = [each for each in ROOT.glob("[!.]*") if each.is_dir()]
PAGES = [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in folder.rglob("*.md"))]
WRITTEN_AT_RUN_TIME = {"reports"}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def links():
    """Each link within the repository, as its page, the file that it leads to, and its anchor."""
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            yield page, page.parent / (path or page.name), anchor


def anchors(page):
    """The anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def quoted_paths():
    """Each path in backticks that starts at a top folder, also within a command.

    A path with a placeholder, such as `services/NAME`, counts up to the placeholder's folder.
    """
    tops = "|".join({folder.name for folder in FOLDERS} - WRITTEN_AT_RUN_TIME)
    path = re.compile(rf"(?<![^ ])(?:{tops})/(?:(?![A-Z]+\b)[\w.*-]+/?)*")
    for page in PAGES:
        for quoted in re.findall(r"`([^`]+)`", prose(page)):
            yield from ((page, each) for each in path.findall(quoted))


def test_every_link_leads_to_a_file():
    found = list(links())
    assert len(found) > 50
    assert [(page, target) for page, target, _ in found if not target.exists()] == []


def test_every_anchor_names_a_heading():
    found = [(page, to, anchor) for page, to, anchor in links() if anchor and to.suffix == ".md"]
    assert len(found) > 10
    assert [(page, anchor) for page, to, anchor in found if anchor not in anchors(to)] == []


def test_every_quoted_path_exists():
    found = list(quoted_paths())
    assert len(found) > 10
    assert [(page, path) for page, path in found if not any(ROOT.glob(path))] == []


def test_the_readme_lists_every_page_of_the_manual():
    listed = {target for page, target, _ in links() if page == ROOT / "README.md"}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()
