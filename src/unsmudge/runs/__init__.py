"""What people decide about findings: how it is stored, read from an edited file, and applied."""
