"""The `cogsig` command: parse, call the library, print."""
