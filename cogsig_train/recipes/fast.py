"""`fast`: trees on cheap features, distilled into a small network."""

from cogsig_infer.recorded import Recorded
from cogsig_infer.student import CHEAP, GRAPH, cheap_inputs
from cogsig_train.frequencies import CREDIT, build_lexicon
from cogsig_train.recipes import Fitted, Settings
from cogsig_train.student import distil
from cogsig_train.trees import fit_trees, predict_trees


def fit(data: Recorded, settings: Settings) -> Fitted:
    lexicon = build_lexicon(settings.language)
    features = cheap_inputs(lexicon.spell(data.words.text), data.words.offsets)["features"]
    trees = fit_trees(features, data.values, settings)
    graph = distil(features, predict_trees(trees, features, settings), settings)
    return Fitted({GRAPH: graph, **lexicon.files()}, [CHEAP], credits=[CREDIT])
