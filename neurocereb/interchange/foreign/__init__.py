"""NIR graphs of other frameworks, which say less than is needed to run them: in and out."""
