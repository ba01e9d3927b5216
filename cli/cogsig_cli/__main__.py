"""`python -m cogsig_cli`, the same as `cogsig`."""

from cogsig_cli.main import main

main()
