"""Pretrained encoders. Nothing is imported or fetched until a vector is needed."""
