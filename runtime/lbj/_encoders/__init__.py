"""Pretrained encoders, through sentence-transformers. Nothing is imported or fetched until a vector is needed."""
