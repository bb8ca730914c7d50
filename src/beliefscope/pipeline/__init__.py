"""What joins the library to a DVC workspace: paths, result files, and work that needs the model."""
