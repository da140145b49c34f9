"""The commands that the lab adds to `shop`, through the `shop.commands` entry point."""
