import pytest

import screening as sc


@pytest.fixture(scope="session")
def noisy():
    simulation = sc.simulate(noise_sd=0.1, plate=48, seed=1)
    return simulation, sc.fit(simulation.screen)


@pytest.fixture(scope="session")
def unreplicated():
    return sc.simulate(replicates=1, crossovers=0, seed=2).screen
