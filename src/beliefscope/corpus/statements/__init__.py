"""From the named datasets to one table of statements, in every logical form."""
