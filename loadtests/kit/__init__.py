"""What the four locust files share. It needs locust and nothing of the shop's."""
