"""What Python programs call: `clean`, `load`, `Result` and the scikit-learn estimators."""
