"""The experiments: tables and arrays in, tables out."""
