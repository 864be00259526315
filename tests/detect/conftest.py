import numpy as np
import pytest

from idsd.training.recipe import train_model
from tests.labelled import labelled_table


@pytest.fixture(scope="session")
def trained():
    return train_model(labelled_table())


@pytest.fixture(scope="session")
def mixed_rows():
    """Each column is shuffled apart, so the rows lie between the classes."""
    return np.random.default_rng(0).permuted(labelled_table(1000, seed=1).attributes, axis=0)
