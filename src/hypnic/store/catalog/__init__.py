"""Users, their keys, and the data sets, models and aliases that they may see."""
