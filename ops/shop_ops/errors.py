class ShopError(Exception):
    """Something that the user can put right. The command prints the message and no traceback."""
