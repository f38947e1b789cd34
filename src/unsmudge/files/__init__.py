"""Reading and writing data files, model files and output folders."""
