"""Users' files and public sets, from bytes to checked rows."""
