"""The job of cleaning a table: read, infer columns, fit on a bounded sample, judge in chunks, patch the source."""
