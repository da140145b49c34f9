"""Run the shop and keep its data: the `shop` command, runtimes, bootstrap, audit and backup."""
