"""The stages. A script in stages/ and `audit` call the same functions."""
