"""Scoring with transformers and other costly features. The bundled models never load this."""
