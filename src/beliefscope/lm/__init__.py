"""The only importer of transformers: loading, sites, prefix packing, capture and steering."""
