"""Generative modelling of spin systems, checked against exact answers."""

from ising_nb.physics.averages import average
from ising_nb.classifier.model import Classifier
from ising_nb.solvers.closed_forms import SQUARE_TC, TRIANGULAR_TC
from ising_nb.analysis.compare import Comparison, compare
from ising_nb.classifier.confusion import Confusion, best_confusion
from ising_nb.files.coupling_files import read_couplings
from ising_nb.cvae.model import CVAE
from ising_nb.errors import autocorrelation_time
from ising_nb.estimate import Estimate
from ising_nb.solvers.exact import exact, exact_lattice, exact_moments, exact_probabilities, exact_samples
from ising_nb.physics.hamiltonian import Hamiltonian
from ising_nb.analysis.inverse import CouplingErrors, infer_couplings
from ising_nb.analysis.moment_checks import MomentCheck
from ising_nb.solvers.mean_field import mean_field, mean_field_moments
from ising_nb.learning.models import History
from ising_nb.learning.model_scores import cross_entropy, exact_kl, pseudo_log_likelihood, reconstruction_error
from ising_nb.mcmc.annealed_sampling import Bracket
from ising_nb.mcmc.monte_carlo import monte_carlo
from ising_nb.learning.neighbour_kl import neighbour_kl
from ising_nb.physics.observables import measure
from ising_nb.physics.overlap import Overlap, overlap
from ising_nb.rbm.model import RBM
from ising_nb.core.runtime import ConvergenceError, ReliabilityWarning
from ising_nb.files.sample_files import read_samples
from ising_nb.physics.samples import Samples
from ising_nb.physics.spins import all_states
from ising_nb.core.storage import load, save
from ising_nb.core.sweeps import sweep
from ising_nb.physics.systems import chain, cubic, edwards_anderson, honeycomb, hopfield, kagome, sk, square, triangular
from ising_nb.thermo import Moments, Thermo
from ising_nb.van.model import VAN
from ising_nb.physics.structure_factor import StructureFactor, structure_factor
from ising_nb.mcmc.dynamics import evolve
from ising_nb.mcmc.trajectories import Trajectory
from ising_nb.analysis.reweighting import reweight
from ising_nb.analysis.scaling import Scaling, finite_size_scaling
from ising_nb.analysis.ground_states import GroundState, ground_state

__version__ = "0.7.0"
__all__ = [
    "Bracket",
    "CVAE",
    "Classifier",
    "Comparison",
    "Confusion",
    "ConvergenceError",
    "CouplingErrors",
    "Estimate",
    "GroundState",
    "Hamiltonian",
    "History",
    "MomentCheck",
    "Moments",
    "Overlap",
    "RBM",
    "ReliabilityWarning",
    "SQUARE_TC",
    "Samples",
    "Scaling",
    "StructureFactor",
    "TRIANGULAR_TC",
    "Thermo",
    "Trajectory",
    "VAN",
    "all_states",
    "autocorrelation_time",
    "average",
    "best_confusion",
    "chain",
    "compare",
    "cross_entropy",
    "cubic",
    "edwards_anderson",
    "evolve",
    "exact",
    "exact_kl",
    "exact_lattice",
    "exact_moments",
    "exact_probabilities",
    "exact_samples",
    "finite_size_scaling",
    "ground_state",
    "honeycomb",
    "hopfield",
    "infer_couplings",
    "kagome",
    "load",
    "mean_field",
    "mean_field_moments",
    "measure",
    "monte_carlo",
    "neighbour_kl",
    "overlap",
    "pseudo_log_likelihood",
    "read_couplings",
    "read_samples",
    "reconstruction_error",
    "reweight",
    "save",
    "sk",
    "square",
    "structure_factor",
    "sweep",
    "triangular",
]
