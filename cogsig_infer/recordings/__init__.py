"""Per-reader recordings of gaze and EEG, turned into word tables."""
