"""Table formats. Each is a `Source`: chunks of text in, patches out."""
