"""Time the student and the committee on each device, at the size of the CMCL data."""

import numpy as np
import torch
from timing import call

from cogsig_infer.features.spelling import spell
from cogsig_infer.recordings.gaze_table import read_recorded
from cogsig_infer.text.lexicons import shipped_lexicon
from cogsig_kernels.jit import always_compile
from cogsig_train.data.merging import features_of
from cogsig_train.data.unlabelled import spliced
from cogsig_train.learners.network_ensemble import fit_network_ensemble
from cogsig_train.learners.student import TeacherLabels, teach
from cogsig_train.settings import RecipeSettings

if __name__ == "__main__":
    always_compile()
    data = read_recorded("cmcl2021")
    words = spliced(data.words, 300_000, np.random.default_rng(0))
    spelt, entries = spell(words.text, shipped_lexicon("en")), np.zeros(len(words), np.int32)
    lessons = [TeacherLabels(words, spelt, entries, features_of(words, "en")[:, :5])]
    no_vectors = np.zeros((1, 0), np.float32)
    recorded = features_of(data.words, "en"), data.values, np.ones(len(data.words))
    for device in ("cuda", "cpu") if torch.cuda.is_available() else ("cpu",):
        settings = RecipeSettings(device=device, threads=2)
        torch.ones(8, 8, device=device).matmul(torch.ones(8, 8, device=device)).cpu()
        student = call(lambda s=settings: teach(lessons, no_vectors, True, s))
        committee = call(lambda s=settings: fit_network_ensemble(*recorded, s))
        print(f"{device}: student {student:.1f} s, committee {committee:.1f} s", flush=True)
