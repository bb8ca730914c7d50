"""What users take away: the detector, the answer checker and the edits. Their formats, and their use."""
