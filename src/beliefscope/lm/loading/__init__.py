"""From a model's name to its pinned identity, its tokenizer and its weights."""
