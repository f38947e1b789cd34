"""The default image model: dirty = (1 - opacity) · clean + opacity · colour, for a few recurring marks.

Images here are (images, height, width, channels), on a scale from 0 to 1.
"""
