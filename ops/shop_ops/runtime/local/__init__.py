"""The local runtime: every part as a plain process. It needs no Docker and no root."""
