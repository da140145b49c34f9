"""Where docker-compose.yml and deploy/ are: in the checkout, or inside an installed package."""

from pathlib import Path

_PACKAGED = Path(__file__).parent / "project_files"

INSTALLED = _PACKAGED.exists()
ROOT = _PACKAGED if INSTALLED else Path(__file__).parents[2]
REPORTS = (Path.cwd() if INSTALLED else ROOT) / "reports"
OWN_HOME = ROOT / ".shop"  # of a checkout, unless SHOP_HOME is set
