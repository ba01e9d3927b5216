"""`python -m cogsig_train.pretrained NAME FOLDER`: export a language model for surprisal."""

import sys

from cogsig_infer.errors import CogsigError
from cogsig_train.pretrained.cache import export_language_model

if len(sys.argv) != 3:
    sys.exit(__doc__)
try:
    export_language_model(*sys.argv[1:])
except CogsigError as error:
    sys.stdout.buffer.write(f"{error}\n".encode())  # Apart from the libraries' own messages.
    sys.exit(1)
