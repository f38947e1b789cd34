"""Tables in databases: read once into a private copy, and repaired by SQL that the user runs."""
