"""Hilum's model from Python. Research software, not a medical device.

>>> result = hilum.load().predict("study/")
>>> result.set(pleural_fluid="present").diagnoses["effusion"]
"""

from core.errors import HilumError
from hilum.predictor import Film, Predictor, Refused, load
from hilum.result import Explanation, Result

__all__ = ["Explanation", "Film", "HilumError", "Predictor", "Refused", "Result", "load"]
