"""Forward passes on token ids: prefix packing, capture and generation."""
