"""The gateway and every service in one process: the same code and schemas, without the network."""
