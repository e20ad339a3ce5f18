"""How far a row lies from every class, and how often the classes' own rows lie that far."""
