"""Fixtures for the tests of the Python package."""

import numpy as np
import pytest
from numpy.typing import NDArray

import quantiler
from python_support import CALIBRATION, DIGITS, TEST


@pytest.fixture(scope="session")
def digits() -> quantiler.Program:
    return quantiler.compile(DIGITS, CALIBRATION)


@pytest.fixture
def images() -> NDArray[np.float32]:
    return np.load(TEST)["image"][:24]


@pytest.fixture
def labels() -> NDArray[np.uint8]:
    return np.load(TEST)["labels"][:24]
