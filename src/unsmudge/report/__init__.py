"""Shows findings: `report.html`, and the view in a notebook."""
