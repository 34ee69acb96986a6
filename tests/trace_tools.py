"""Reading a small trace, and what it plays."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.trace import Trace

LONG = {"channel": "channel", "value": "snr"}


def read(content, **keys):
    """Text, bytes, a frame as Parquet, or an array as .npy."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.csv")
        with path.open("wb") as file:
            if isinstance(content, pd.DataFrame):
                content.to_parquet(file)
            elif isinstance(content, np.ndarray):
                np.save(file, content)
            else:
                file.write(content if isinstance(content, bytes) else content.encode())
        return Trace.model_validate({"file": "t.csv", **keys}, context={"folder": folder})


def refusal(content, **keys):
    with pytest.raises(ValidationError) as caught:
        read(content, **keys)
    return caught.value.errors()[0]["ctx"]["error"]


def played_db(trace, slots=5, slot_s=1.0):
    snr = np.empty((trace.size, slots))
    trace.open(Timing(slot_s), Realisation(0)).fill(snr, None)
    with np.errstate(divide="ignore"):
        return (10 * np.log10(snr)).round(9).tolist()
