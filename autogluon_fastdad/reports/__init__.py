"""Frames and pictures that explain a fitted predictor."""
