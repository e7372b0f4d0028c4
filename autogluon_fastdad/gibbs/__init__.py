"""Conditional networks, their fitting, and the Gibbs chains that run on them."""
