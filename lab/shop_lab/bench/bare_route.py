"""The first baseline: a FastAPI route that does nothing. Run as `python -m ... PORT`."""

import sys

import uvicorn
from fastapi import FastAPI

app = FastAPI(
    telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
)


@app.get("/ready")
async def ready() -> dict[str, bool]:
    return {"ok": True}


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), log_level="error", timeout_keep_alive=120)
