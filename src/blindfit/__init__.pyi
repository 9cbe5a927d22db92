# The public names. lazy_loader reads this file at run time too.

from . import recipes as recipes
from .errors import BlindfitWarning as BlindfitWarning
from .errors import InputError as InputError
from .estimators import BlindfitClassifier as BlindfitClassifier
from .estimators import BlindfitRegressor as BlindfitRegressor
from .estimators import NetEnsembleClassifier as NetEnsembleClassifier
from .estimators import NetEnsembleRegressor as NetEnsembleRegressor
from .estimators.counting import count as count
from .export import export_onnx as export_onnx
from .features.autoencoder import DenoisingAutoencoder as DenoisingAutoencoder
from .features.encoders import ImageEncoder as ImageEncoder
from .features.encoders import TextEncoder as TextEncoder
from .features.gauss_rank import GaussRank as GaussRank
from .features.scaling import RobustStandardizer as RobustStandardizer
from .features.sparse_filtering import SparseFiltering as SparseFiltering
from .features.whitening import Whitening as Whitening
from .labelling.session import Session as Session
from .loading import load as load
from .model.suggestion import suggest as suggest
from .recipes.sigmoid_net import SigmoidNetClassifier as SigmoidNetClassifier
from .report import write_report as write_report
from .search.candidate import Candidate as Candidate
from .studies import compare as compare
from .studies import tune as tune

__version__: str
