"""The peer for single predictions: a bare FastAPI route that calls LightGBM through pandas."""

import os
from typing import Any

import lightgbm
import pandas as pd
from fastapi import FastAPI

booster = lightgbm.Booster(model_file=os.environ["MODEL_FILE"])
features = booster.feature_name()
app = FastAPI()


@app.post("/predict")
async def predict(body: dict[str, Any]) -> dict[str, Any]:
    frame = pd.DataFrame(body["records"], columns=features, dtype=float)
    return {"probability": booster.predict(frame, num_threads=1).tolist()}
