"""The default model's way with pictures that are large, or differ in size.

Small pictures of one size share a layout, so a mark must be told from what they all show. Photographs share none: an
edge that several have at one place is no accident. That is looked for coarsely, and measured at full size nearby.
"""
