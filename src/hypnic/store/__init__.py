"""Everything that Hypnic keeps, in SQL."""
