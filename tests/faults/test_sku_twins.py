"""SKUs that differ only in case, which a shop could once be given."""

import asyncio

import asyncpg
import pytest

from tests.catalog_files.test_commands import HEADER, shows
from tests.clients import eventually, shop_command, unique

TABLES = (
    "catalog.products",
    "catalog.prices",
    "pricing.prices",
    "inventory.stock",
    "inventory.adjustments",
)


@pytest.mark.long
async def test_twins_that_are_stored_round_trip_and_no_new_ones_are_made(stack, staff, tmp_path):
    upper, file = unique("TWIN").upper(), tmp_path / "products.csv"
    lower, other = upper.lower(), staff.new_product(200, 2)
    file.write_text(f"{HEADER}{upper},Upper,,1,1\n{lower},Lower,,2,2\n")
    refused = shop_command(stack.home, "import", file, check=False)
    assert f"row 3, sku: '{lower}' is also in row 2, as '{upper}'" in refused.stderr
    for sku in upper, lower:
        file.write_text(f"{HEADER}{sku},{sku},,1,1\n")
        shop_command(stack.home, "import", file)
    assert shows(staff, upper, name=lower)
    assert staff.get(f"/products/{lower}").status_code == 404

    admin = await asyncpg.connect(stack.database_url("postgres"))
    # Such a pair can no longer be made, so another product is renamed in every table.
    async with asyncio.timeout(10):
        while not await admin.fetch("SELECT FROM catalog.prices WHERE sku = $1", other):
            await asyncio.sleep(0.05)
    for table in TABLES:
        await admin.execute(f"UPDATE {table} SET sku = $1 WHERE sku = $2", lower, other)
    await admin.close()
    eventually(lambda: staff.get(f"/products/{lower}").is_success)

    def exported():  # the last page of products may be cached for a second
        shop_command(stack.home, "export", file)
        return f'"{lower}","{other}"' in file.read_text("utf-8")

    eventually(exported)
    file.write_text(file.read_text("utf-8").replace(other, "Edited"), "utf-8")
    shop_command(stack.home, "import", file, "--check")
    shop_command(stack.home, "import", file)
    assert shows(staff, lower, name="Edited", price_minor=200)
    assert shows(staff, upper, name=lower, price_minor=100)
    assert staff.buy({upper: 1, lower: 2})["subtotal_minor"] == 500

    new = unique("TEST")
    rows = HEADER + "".join(f"{new}-{n},Tea,,1,1\n" for n in range(100))
    file.write_text(f"{rows}{upper.title()},Neither,,1,1\n")
    for option in "--set-stock", "--check":
        refused = shop_command(stack.home, "import", file, option, check=False)
        assert f"row 102, sku: '{upper.title()}' could mean {upper} or {lower}" in refused.stderr
    assert staff.get(f"/products/{new}-0").status_code == 404
    file.write_text(f"{rows}{upper},Corrected,,1,1\n")
    shop_command(stack.home, "import", file, "--set-stock")
    assert shows(staff, upper, name="Corrected")
