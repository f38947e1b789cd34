"""Finding pictures that are faulty, repeated or off topic."""
