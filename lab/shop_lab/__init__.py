"""Break the shop and measure it: faults, the live view, drills, naive parts and the benchmark."""
