"""Scores, frames and pictures that explain a fitted predictor."""
