"""Conversations: labelled transcripts, and harmless requests."""
