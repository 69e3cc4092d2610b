"""Generative modelling of spin systems, checked against exact answers."""

from ising_nb.closed_forms import SQUARE_TC, TRIANGULAR_TC
from ising_nb.errors import autocorrelation_time
from ising_nb.estimate import Estimate
from ising_nb.exact_methods import exact, exact_lattice, exact_moments, exact_probabilities, exact_samples
from ising_nb.hamiltonian import Hamiltonian
from ising_nb.mean_fields import mean_field, mean_field_moments
from ising_nb.monte_carlo_methods import monte_carlo
from ising_nb.observables import measure
from ising_nb.runtime import ConvergenceError, ReliabilityWarning
from ising_nb.samples import Samples
from ising_nb.spins import all_states
from ising_nb.storage import load, save
from ising_nb.sweeps import sweep
from ising_nb.systems import chain, cubic, edwards_anderson, hopfield, sk, square, triangular
from ising_nb.thermo import Moments, Thermo
from ising_nb.van import VAN
