"""Pretrained transformers as features, and the paper's regressors on top of them."""
