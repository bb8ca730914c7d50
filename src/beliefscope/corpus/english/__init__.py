"""Rules of English: words, clauses, sentences and negation."""
