"""Result tables in, figures and HTML out."""
