"""`unsmudge review`: a local page for deciding on findings and labelling examples."""
