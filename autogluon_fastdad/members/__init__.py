"""Models that only ever teach. They are too large or too slow to serve, and no export reads them."""
