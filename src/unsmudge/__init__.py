"""Find and repair the wrong cells, rows and pixels in dirty data."""
