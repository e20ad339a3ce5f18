"""The first stage of a model: columns as people have them, turned into features."""
