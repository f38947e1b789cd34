"""Image formats, and the folders and arrays that hold images."""
