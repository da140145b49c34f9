from tests.browsing import browser, new_page, page  # noqa: F401
