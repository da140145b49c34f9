"""The drill that docs/learn/drills.md gives as its example, so that the page is tested too."""

import re

from shop_ops import project

EXAMPLE = re.search(
    r"```yaml\n(.*?)```", (project.ROOT / "docs/learn/drills.md").read_text(), re.S
)[1]


def write_drill(folder, *changes):
    text = EXAMPLE
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    file = folder / "my drill.yaml"
    file.write_text(text)
    return file
