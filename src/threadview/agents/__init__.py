"""Two agents built on threadview's public API, and the models that they run on."""
