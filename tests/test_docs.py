import re

from shop_ops import project


def test_every_link_between_files_leads_somewhere():
    pages = [*project.ROOT.glob("[!.]*/**/*.md"), project.ROOT / "README.md"]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert len(links) > 50
    assert [(p, to) for p, to in links if not (p.parent / to).exists()] == []
